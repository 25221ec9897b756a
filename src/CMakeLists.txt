# libplait. Every .c file in these folders is part of it.

# What all of the library's files are compiled with. ISO C forbids fused multiply-adds unless asked.
add_library(plait_internal INTERFACE)
target_include_directories(plait_internal INTERFACE ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(plait_internal INTERFACE -ffp-contract=fast -fno-math-errno -fno-semantic-interposition)
if(PLAIT_COVERAGE)
  target_compile_options(plait_internal INTERFACE -Og --coverage -fprofile-update=atomic)
endif()
set(plait_dependencies OpenMP::OpenMP_C Threads::Threads ZLIB::ZLIB m ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS core/*.c ops/*.c api/*.c io/*.c cpu/*.c gpu/*.c gpu/runtime/*.c)
add_library(plait_objects OBJECT ${sources})
target_link_libraries(plait_objects PRIVATE plait_internal ${plait_dependencies})
set(plait_object_files $<TARGET_OBJECTS:plait_objects>)

include(${PROJECT_SOURCE_DIR}/cmake/CpuKernels.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/GpuKernels.cmake)

add_library(plait SHARED ${plait_object_files})
add_library(Plait::plait ALIAS plait)
target_link_libraries(plait PRIVATE ${plait_dependencies})
target_include_directories(plait PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# OpenMP's threads and the drivers outlive a dlclose, so the library stays loaded.
target_link_options(plait PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
set_target_properties(plait PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# The same objects with their hidden symbols, for the tests of internals.
add_library(plait_static STATIC EXCLUDE_FROM_ALL ${plait_object_files})
target_link_libraries(plait_static PUBLIC plait_internal ${plait_dependencies})
