# Installation, with CMake's package files and pkg-config's, and the packages that CPack makes. An installed tree
# may be moved: nothing in it holds the prefix.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Plait)
file(RELATIVE_PATH prefix_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH lib_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH include_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# Installs a shared library with its pkg-config file. Its headers lie in `subfolder` of the include folder.
function(plait_install_library pc_library pc_description subfolder)
  string(REPLACE _ - pc_name ${pc_library})
  set(pc_includes ${include_from_prefix}${subfolder})
  if(NOT pc_library STREQUAL plait)
    set(pc_requires plait)
  endif()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/plait.pc.in ${PROJECT_BINARY_DIR}/${pc_name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${pc_name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  install(TARGETS ${pc_library} EXPORT Plait)
endfunction()

plait_install_library(plait "${PROJECT_DESCRIPTION}" "")
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT Plait NAMESPACE Plait:: FILE PlaitConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/PlaitConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/PlaitConfigVersion.cmake DESTINATION ${package_folder})

if(top_level)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_NAME plait)
  set(CPACK_PACKAGE_CONTACT "The Plait authors")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION math)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libopenblas0, ocl-icd-libopencl1")
  include(CPack)
endif()
