# libplait_mkl: MKL's Sparse BLAS over Plait's public API.
add_library(plait_mkl SHARED algebra.c apply.c blocks.c handle.c hints.c operand.c status.c unsupported.c)

# Adds entry points compiled with the definitions that variant.h reads.
function(add_entries variant sources)
  add_library(mkl_entries_${variant} OBJECT ${sources})
  target_compile_definitions(mkl_entries_${variant} PRIVATE ${ARGN})
  target_include_directories(mkl_entries_${variant} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_sources(plait_mkl PRIVATE $<TARGET_OBJECTS:mkl_entries_${variant}>)
endfunction()

foreach(bits 32 64)
  add_entries(${bits} plain_entries.c INT_BITS=${bits})
  foreach(letter s d c z)
    add_entries(${letter}${bits} "typed_entries.c;dense_entries.c" INT_BITS=${bits} LETTER=${letter})
  endforeach()
endforeach()

plait_drop_in(mkl "MKL's Sparse BLAS interface, served by Plait")
