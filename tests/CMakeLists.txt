find_package(GTest REQUIRED)

# cleave_test(FOLDER DEPENDENCY...) makes FOLDER_tests of every source in tests/FOLDER.
function(cleave_test folder)
  cleave_sources(sources tests/${folder})
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE GTest::gmock_main ${ARGN})
  target_compile_definitions(${folder}_tests PRIVATE CLEAVE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(${folder}_tests PRIVATE -O0)
  add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache TIMEOUT 900)
endfunction()

cleave_test(language cleave_language)
cleave_test(kernels cleave_kernels cleave_language cleave_reference)
cleave_test(codegen cleave_planner cleave_operators)
cleave_test(transport cleave_transport)
cleave_test(data cleave_data)
cleave_test(io cleave_io)
cleave_test(checkpoint cleave_checkpoint)
cleave_test(operators cleave_operators)
cleave_test(reference cleave_reference cleave_language)
cleave_test(jobs cleave_api cleave_explain)
cleave_test(bench cleave_bench)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME cli COMMAND Python3::Interpreter -B -m unittest discover -s ${PROJECT_SOURCE_DIR}/tests/cli)
set_tests_properties(cli PROPERTIES
  ENVIRONMENT "CLEAVE_BINARY=$<TARGET_FILE:cleave>;XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache")

add_test(NAME schedulers COMMAND Python3::Interpreter -B -m unittest discover -v -s ${PROJECT_SOURCE_DIR}/tests/schedulers)
set_tests_properties(schedulers PROPERTIES TIMEOUT 600 SKIP_REGULAR_EXPRESSION "Ran 0 tests.*OK .skipped"
  ENVIRONMENT "CLEAVE_BINARY=$<TARGET_FILE:cleave>;XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache")

add_test(NAME nodes COMMAND Python3::Interpreter -B -m unittest discover -v -s ${PROJECT_SOURCE_DIR}/tests/nodes)
set_tests_properties(nodes PROPERTIES TIMEOUT 900 SKIP_REGULAR_EXPRESSION "Ran 0 tests.*OK .skipped"
  ENVIRONMENT "CLEAVE_BINARY=$<TARGET_FILE:cleave>;XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache")
