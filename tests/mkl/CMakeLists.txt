# Between them, the variants cover each element type and both integer widths.
foreach(variant d32 z64 s64 c32)
  string(SUBSTRING ${variant} 0 1 letter)
  string(SUBSTRING ${variant} 1 2 bits)
  add_executable(mkl_${variant} main.c library.c apply.c algebra.c handles.c dense.c)
  target_compile_definitions(mkl_${variant} PRIVATE LETTER=${letter} INT_BITS=${bits} DROP_IN="$<TARGET_FILE:plait_mkl>")
  target_include_directories(mkl_${variant} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(mkl_${variant} PRIVATE test_support plait)
  add_dependencies(mkl_${variant} plait_mkl)
  plait_test(mkl.${variant} LABELS cpu neon COMMAND mkl_${variant})
endforeach()

# A program written for MKL, built with each integer width.
foreach(interface LP64 ILP64)
  add_executable(example_mkl_${interface} ${PROJECT_SOURCE_DIR}/examples/mkl/solve.c)
  target_compile_definitions(example_mkl_${interface} PRIVATE MKL_${interface})
  target_link_libraries(example_mkl_${interface} PRIVATE Plait::mkl)
  plait_test(example_mkl.${interface} LABELS cpu neon COMMAND example_mkl_${interface})
endforeach()
