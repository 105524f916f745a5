cmake_minimum_required(VERSION 3.25)
project(Cleave VERSION 0.1.0 DESCRIPTION "Dataflow engine that shards and compiles jobs" LANGUAGES CXX)

option(CLEAVE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
set(CLEAVE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

# Generated C files open with these.
cleave_embed(planner/plan/abi.h)
cleave_embed(planner/codegen/prelude.h)
cleave_embed(planner/codegen/lanes/prelude.h)
cleave_embed(planner/codegen/functions/bitwise.h)
cleave_embed(planner/codegen/functions/calendar.h)
cleave_embed(planner/codegen/functions/decimal.h)
cleave_embed(planner/codegen/functions/random.h)

cleave_embed(planner/frontend/std/linalg.clv)
cleave_embed(planner/frontend/std/signal.clv)

cleave_embed(runtime/launch/status/status_page.html)

cleave_embed(cli/cleave.1.in)
cleave_embed(cli/shells/cleave.bash)
cleave_embed(cli/shells/cleave.fish)
cleave_embed(cli/shells/cleave.zsh)

include(cmake/layers.cmake)
include(cmake/registry.cmake)

cleave_registry(cleave_io formats Format)
cleave_registry(cleave_io connectors Connector)

target_link_libraries(cleave_ir PUBLIC fmt::fmt ${CMAKE_DL_LIBS})
target_link_libraries(cleave_frontend PUBLIC PkgConfig::re2)
target_link_libraries(cleave_kernels PUBLIC PkgConfig::isl)
target_link_libraries(cleave_deploy PRIVATE ${yaml_archive})
target_link_libraries(cleave_transport PUBLIC PkgConfig::zmq fmt::fmt Threads::Threads)
target_link_libraries(cleave_columns PUBLIC ${utf8proc_archive} PkgConfig::re2 PkgConfig::sodium)
target_link_libraries(cleave_io PUBLIC ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_link_libraries(cleave_compiled PUBLIC PkgConfig::re2 PkgConfig::sleef TBB::tbb ${CMAKE_DL_LIBS})
target_link_libraries(cleave_reference PUBLIC PkgConfig::ffi PkgConfig::re2 PkgConfig::sleef ${CMAKE_DL_LIBS})
target_compile_definitions(cleave_launch PRIVATE CLEAVE_VERSION="${PROJECT_VERSION}")

# The parsers use the syntax tree's names where the checker uses the graph's.
set_source_files_properties(planner/frontend/parser.cpp planner/frontend/expression_parser.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# GCC 12 misreads the inline storage of Boost's small_vector.
target_compile_options(cleave_reference PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)

# Hosts compare builds by it.
target_link_options(cleave PRIVATE LINKER:--build-id)
target_compile_definitions(cleave PRIVATE CLEAVE_VERSION="${PROJECT_VERSION}")

cleave_compile_lightly(cleave cleave_api cleave_bench cleave_codegen cleave_deploy cleave_explain cleave_frontend
  cleave_ir cleave_kernels cleave_launch cleave_lowering cleave_passes cleave_planner)
cleave_check_pointers(cleave_aggregates cleave_columns cleave_operators cleave_state cleave_transport)

# Each row of the library passes through these.
set_source_files_properties(api/library_job.cpp api/library_rows.cpp
  PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O2>;-fno-semantic-interposition")

include(cmake/library.cmake)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
  include(cmake/python.cmake)

  # Scripts compile these programs themselves. The targets show them to scripts/lint.
  foreach(helper csr_pagerank event_feed paced_client sensors graphs/baseline graphs/make_graph store/clients)
    cmake_path(GET helper FILENAME name)
    add_executable(${name} EXCLUDE_FROM_ALL scripts/benchmarks/${helper}.cpp)
    target_link_libraries(${name} PRIVATE cleave_settings)
  endforeach()
  add_executable(library_push EXCLUDE_FROM_ALL scripts/benchmarks/library_push.cpp)
  target_link_libraries(library_push PRIVATE Cleave::cleave)
  add_executable(embedding EXCLUDE_FROM_ALL examples/embedding/main.cpp)
  target_link_libraries(embedding PRIVATE Cleave::cleave)
  add_library(store_test OBJECT EXCLUDE_FROM_ALL examples/testing/store_test.cpp)
  target_link_libraries(store_test PRIVATE Cleave::cleave)
  target_compile_definitions(store_test PRIVATE STORE_PROGRAM="${PROJECT_SOURCE_DIR}/examples/testing/store.clv")
endif()

if(CLEAVE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
