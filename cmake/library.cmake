# Cleave::cleave, the shared library behind include/cleave. It is linked from the objects of the program.
add_library(cleave_shared SHARED $<TARGET_OBJECTS:cleave_api>)
add_library(Cleave::cleave ALIAS cleave_shared)
target_link_libraries(cleave_shared PRIVATE cleave_api)

set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_link_options(cleave_shared PRIVATE LINKER:--version-script=${exports})
set_target_properties(cleave_shared PROPERTIES OUTPUT_NAME cleave EXPORT_NAME cleave LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

target_compile_features(cleave_shared INTERFACE cxx_std_20)
target_include_directories(cleave_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

# A job's workers run the program.
add_dependencies(cleave_shared cleave)
target_compile_definitions(cleave_shared INTERFACE $<BUILD_INTERFACE:CLEAVE_WORKER_BINARY="$<TARGET_FILE:cleave>">)
