# The drop-ins. Each is a library over the public API, with the headers that stand in for a vendor's.

function(plait_drop_in name description)
  set(library plait_${name})
  add_library(Plait::${name} ALIAS ${library})
  target_link_libraries(${library} PRIVATE plait Threads::Threads m)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/plait-${name}>)
  # A thread that ends calls back into the library to free its queue, so it stays loaded.
  target_link_options(${library} PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
  set_target_properties(${library} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                              EXPORT_NAME ${name} INSTALL_RPATH $ORIGIN)
  plait_install_library(${library} "${description}" /plait-${name})
  install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/plait-${name})
endfunction()

add_subdirectory(mkl)
add_subdirectory(cusparse)
