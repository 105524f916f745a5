# A project that takes Cleave with FetchContent, and builds the embedding example. scripts/test-package builds it.
cmake_minimum_required(VERSION 3.25)
project(Fetching LANGUAGES CXX)

set(settings BUILD_SHARED_LIBS CMAKE_BUILD_TYPE CMAKE_CXX_FLAGS CMAKE_CXX_STANDARD CMAKE_EXPORT_COMPILE_COMMANDS
  CMAKE_INSTALL_LIBDIR CMAKE_POSITION_INDEPENDENT_CODE CMAKE_UNITY_BUILD CPACK_BINARY_DEB)
foreach(setting ${settings})
  set(before_${setting} "${${setting}}")
endforeach()

# The folders lie as they do in a checkout, so that ccache knows the objects. Cloning removes the inner one.
include(FetchContent)
FetchContent_Declare(Cleave GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT}
  SOURCE_DIR ${PROJECT_BINARY_DIR}/cleave BINARY_DIR ${PROJECT_BINARY_DIR}/cleave/build
  PATCH_COMMAND ${CMAKE_COMMAND} -E make_directory build OVERRIDE_FIND_PACKAGE)
FetchContent_MakeAvailable(Cleave)

foreach(setting ${settings})
  if(NOT "${${setting}}" STREQUAL "${before_${setting}}")
    message(SEND_ERROR "Cleave changed ${setting} to `${${setting}}`")
  endif()
endforeach()
if(TARGET jobs_tests)
  message(SEND_ERROR "Cleave brought its tests")
endif()

add_subdirectory(${cleave_SOURCE_DIR}/examples/embedding embedding)
