# The `plait` command. It uses the public API and nothing else.
file(GLOB sources CONFIGURE_DEPENDS *.c migrate/*.c)
add_executable(plait_command ${sources})
target_link_libraries(plait_command PRIVATE plait_bench plait ZLIB::ZLIB m)
target_include_directories(plait_command PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(plait_command PROPERTIES OUTPUT_NAME plait INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
install(TARGETS plait_command)
