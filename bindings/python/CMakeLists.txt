# The Python package. The build assembles it in python/ of the build folder, which can go on PYTHONPATH. The
# extension keeps to the stable ABI of Python 3.11, so one build serves every later Python.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

set(package ${PROJECT_BINARY_DIR}/python/plait)
file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(plait_python MODULE ${sources})
target_link_libraries(plait_python PRIVATE plait Python::Module Threads::Threads)
# A small call is mostly calls into Python, which this makes direct.
target_compile_options(plait_python PRIVATE -fno-plt)
set_target_properties(plait_python PROPERTIES OUTPUT_NAME _core PREFIX "" SUFFIX .abi3.so
                                              LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/plait plait/*.py plait/*.pyi plait/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/plait/${module} ${package}/${module} SYMBOLIC)
endforeach()

# `cmake --install --component python` gives a folder plait/ that holds all it needs. A wheel cannot hold
# links, so the library goes in under the one name that the loader asks for.
set(in_package DESTINATION plait COMPONENT python EXCLUDE_FROM_ALL)
list(TRANSFORM modules PREPEND plait/)
install(FILES ${modules} ${in_package})
install(TARGETS plait_python LIBRARY ${in_package})
install(PROGRAMS $<TARGET_FILE:plait> RENAME $<TARGET_SONAME_FILE_NAME:plait> ${in_package})
