# Each test_*.py of the Python package is one test, which pytest runs on the build folder. Those of PyTorch report a
# skip in an environment without it, such as the one that `make test` sets up.
if(NOT PLAIT_PYTHON)
  return()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)

file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bindings/python/tests/test_*.py)
foreach(file ${files})
  string(REGEX REPLACE ".*/test_(.*)\\.py" "python.\\1" name ${file})
  plait_test(${name} LABELS python ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python PLAIT_TEST_DATA=${PLAIT_TEST_DATA}
             COMMAND ${Python_EXECUTABLE} -m pytest --quiet -rs ${file})
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
endforeach()
