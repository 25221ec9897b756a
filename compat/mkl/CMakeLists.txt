# libplait_mkl: MKL's Sparse BLAS over Plait's public API.
add_library(plait_mkl SHARED algebra.c apply.c blocks.c handle.c hints.c operand.c status.c unsupported.c)
add_library(Plait::mkl ALIAS plait_mkl)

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

target_link_libraries(plait_mkl PRIVATE plait Threads::Threads m)
target_include_directories(plait_mkl INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/plait-mkl>)
# A thread that ends calls back into the library to free its queue.
target_link_options(plait_mkl PRIVATE LINKER:-z,nodelete)
set_target_properties(plait_mkl PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                           EXPORT_NAME mkl INSTALL_RPATH $ORIGIN)
plait_install_library(plait_mkl "MKL's Sparse BLAS interface, served by Plait" /plait-mkl)
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/plait-mkl)
