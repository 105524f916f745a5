find_package(GTest REQUIRED)

add_library(test_main STATIC main.cpp)
target_link_libraries(test_main PUBLIC cleave_settings GTest::gmock)
target_compile_options(test_main PRIVATE -O0)

# cleave_test(FOLDER DEPENDENCY...) makes NAME_tests of the sources under tests/FOLDER, whose last part is NAME. They test
# the same folder of the project.
function(cleave_test path)
  cmake_path(GET path FILENAME folder)
  cleave_sources(sources tests/${path} tests/fuzz/entry)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_main ${ARGN})
  target_compile_definitions(${folder}_tests PRIVATE CLEAVE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(${folder}_tests PRIVATE -O0)
  add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache TIMEOUT 1200)
endfunction()

cleave_test(planner/ir cleave_frontend)
cleave_test(planner/frontend cleave_frontend)
cleave_test(planner/kernels cleave_kernels cleave_frontend cleave_reference)
cleave_test(planner/codegen cleave_planner cleave_operators cleave_reference)
cleave_test(planner/lowering cleave_planner)
cleave_test(transport cleave_transport)
cleave_test(runtime/columns cleave_columns)
cleave_test(runtime/io cleave_io)
cleave_test(runtime/checkpoint cleave_checkpoint)
cleave_test(runtime/state cleave_state)
cleave_test(runtime/spill cleave_spill)
cleave_test(runtime/aggregates cleave_aggregates)
cleave_test(runtime/operators cleave_operators)
cleave_test(runtime/reference cleave_reference cleave_frontend)
cleave_test(runtime/worker cleave_worker)
cleave_test(runtime/coordinator cleave_coordinator)
cleave_test(jobs cleave_bench)
cleave_test(cli/bench cleave_bench)
cleave_test(api cleave_api)
target_compile_definitions(api_tests PRIVATE CLEAVE_WORKER_BINARY="$<TARGET_FILE:cleave>")
add_dependencies(api_tests cleave)
cleave_test(fuzz cleave_frontend cleave_launch)

# cleave_fuzzer(TARGET SOURCE DEPENDENCY...) makes fuzz_TARGET, for scripts/fuzz.
function(cleave_fuzzer target source)
  add_executable(fuzz_${target} fuzz/entry/entry.cpp fuzz/${source})
  target_link_libraries(fuzz_${target} PRIVATE -fsanitize=fuzzer ${ARGN})
  target_compile_definitions(fuzz_${target} PRIVATE CLEAVE_FUZZ_TARGET=${target} CLEAVE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endfunction()

if(CLEAVE_SANITIZE MATCHES fuzzer)
  # All of cleave_worker would bring the operators, and double the build.
  add_library(worker_codecs ../runtime/worker/host_groups.cpp ../runtime/worker/mailbox.cpp
    ../runtime/worker/parcel.cpp ../runtime/worker/snapshot.cpp ../runtime/worker/checkpoints/state_file.cpp)
  target_link_libraries(worker_codecs PUBLIC cleave_io cleave_state)
  cleave_fuzzer(programs programs.cpp cleave_frontend)
  cleave_fuzzer(csv sources.cpp cleave_io)
  cleave_fuzzer(json sources.cpp cleave_io)
  cleave_fuzzer(npy sources.cpp cleave_io)
  cleave_fuzzer(parquet parquet.cpp cleave_io)
  cleave_fuzzer(messages messages.cpp cleave_io)
  cleave_fuzzer(answers answers.cpp cleave_io)
  cleave_fuzzer(frames frames.cpp worker_codecs)
  cleave_fuzzer(routes routes.cpp cleave_transport)
  cleave_fuzzer(checkpoints checkpoints.cpp worker_codecs cleave_checkpoint)
  cleave_fuzzer(texts texts.cpp cleave_columns)
  cleave_fuzzer(faults faults.cpp cleave_ir)
  target_sources(fuzz_faults PRIVATE ../runtime/launch/faults/fault.cpp)
else()
  # This shows the fuzzers' entry point to scripts/lint.
  add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL fuzz/entry/entry.cpp)
  target_link_libraries(fuzz_entry PRIVATE cleave_settings)
  target_compile_definitions(fuzz_entry PRIVATE CLEAVE_FUZZ_TARGET=csv)
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)

# cleave_python_tests(FOLDER) makes the test FOLDER/NAME of each tests/FOLDER/test_NAME.py.
function(cleave_python_tests folder)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${folder}/test_*.py)
  if(NOT files)
    message(FATAL_ERROR "tests/${folder} has no test_*.py")
  endif()
  foreach(file ${files})
    string(REGEX REPLACE "/test_(.*)[.]py" "/\\1" name ${file})
    add_test(NAME ${name} COMMAND Python3::Interpreter -B
      ${CMAKE_CURRENT_SOURCE_DIR}/main.py ${CMAKE_CURRENT_SOURCE_DIR}/${file})
    set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77
      ENVIRONMENT "CLEAVE_BINARY=$<TARGET_FILE:cleave>;XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/cache")
  endforeach()
endfunction()

cleave_python_tests(cli)
cleave_python_tests(nodes)
cleave_python_tests(schedulers)
cleave_python_tests(strictness)

add_executable(strictness_sample strictness/sample.cpp)
target_link_libraries(strictness_sample PRIVATE test_main)

# The longest test starts first, so that the others run beside it.
set_tests_properties(jobs PROPERTIES COST 1000)
