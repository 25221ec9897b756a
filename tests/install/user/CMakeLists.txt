# A user's project. It takes Plait from PLAIT_URL if that is set, else from an installation.
cmake_minimum_required(VERSION 3.20)
project(User C)

if(PLAIT_URL)
  include(FetchContent)
  FetchContent_Declare(Plait GIT_REPOSITORY ${PLAIT_URL} GIT_TAG ${PLAIT_TAG})
  FetchContent_MakeAvailable(Plait)
else()
  find_package(Plait 0.1 REQUIRED)
endif()

add_executable(user spmv.c)
target_link_libraries(user PRIVATE Plait::plait)
