# The Python package. A wheel's build installs it. Any other lays it out in python/ of the build folder, for the tests,
# if the prefix CLEAVE_PEERS has a Python with nanobind.
if(NOT SKBUILD)
  set(CLEAVE_PEERS ${PROJECT_SOURCE_DIR}/build/peers CACHE PATH "A conda prefix with Python, nanobind and the tests' peers")
  if(DEFINED ENV{CLEAVE_PEERS})
    set_property(CACHE CLEAVE_PEERS PROPERTY VALUE $ENV{CLEAVE_PEERS})
  endif()
  if(CLEAVE_SANITIZE OR NOT EXISTS ${CLEAVE_PEERS}/bin/python)
    return()
  endif()
  set(Python_EXECUTABLE ${CLEAVE_PEERS}/bin/python)
endif()

execute_process(COMMAND ${Python_EXECUTABLE} -B -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT nanobind_DIR AND NOT SKBUILD)
  return()
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

cleave_sources(sources python/binding)
nanobind_add_module(cleave_python NB_SUPPRESS_WARNINGS NOMINSIZE PROTECT_STACK ${sources})
target_link_libraries(cleave_python PRIVATE cleave_api)
target_compile_definitions(cleave_python PRIVATE CLEAVE_VERSION="${PROJECT_VERSION}")
# It has the library inside, and exports none of it, so no other libcleave in the process can take its place.
target_link_options(cleave_python PRIVATE LINKER:--exclude-libs,ALL)
set(package ${PROJECT_BINARY_DIR}/python/cleave)
set_target_properties(cleave_python PROPERTIES OUTPUT_NAME _engine LIBRARY_OUTPUT_DIRECTORY ${package})
# A job's workers run the program.
add_dependencies(cleave_python cleave)
# scripts/lint checks whatever has a compile command.
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

if(SKBUILD)
  install(TARGETS cleave_python DESTINATION cleave COMPONENT python)
  install(TARGETS cleave DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  return()
endif()

# As `pip install --target` would lay it out.
file(MAKE_DIRECTORY ${package} ${PROJECT_BINARY_DIR}/python/bin)
file(CREATE_LINK ../../cleave ${PROJECT_BINARY_DIR}/python/bin/cleave SYMBOLIC)
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/cleave
  python/cleave/*.py python/cleave/*.pyi python/cleave/py.typed)
foreach(file ${files})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/cleave/${file} ${package}/${file} SYMBOLIC)
endforeach()
