add_executable(property main.c draw.c dense.c sparse.c convert.c)
target_link_libraries(property PRIVATE test_support plait)

# Each run has its own seeds. A GPU's time goes into compiling kernels, so it takes few cases, and of one type on OpenCL.
set(seed 1)
foreach(isa ${isas})
  plait_test(property.${isa} LABELS cpu ${isa} ENVIRONMENT PLAIT_ISA=${isa} PLAIT_TEST_SEED=${seed} COMMAND property)
  math(EXPR seed "${seed} + 1000000")
endforeach()
foreach(device ${PLAIT_TEST_DEVICES})
  if(device STREQUAL opencl)
    plait_test(property.${device} LABELS ${device} ENVIRONMENT PLAIT_DEVICE=${device} PLAIT_TEST_CASES=8 COMMAND property *.d)
  else()
    plait_test(property.${device} LABELS ${device} ENVIRONMENT PLAIT_DEVICE=${device} PLAIT_TEST_CASES=1000 COMMAND property)
  endif()
endforeach()
foreach(device cpu cuda hip)
  plait_test(large_property.${device} LABELS large
             ENVIRONMENT PLAIT_DEVICE=${device} PLAIT_TEST_SEED=${seed} PLAIT_TEST_CASES=50000 COMMAND property)
  plait_test(large_property.uncached.${device} LABELS large
             ENVIRONMENT PLAIT_DEVICE=${device} PLAIT_TEST_WORK=3000000 PLAIT_TEST_CASES=100 COMMAND property)
endforeach()
