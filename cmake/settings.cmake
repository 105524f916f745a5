# How every target is compiled.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
endif()

# Parsing the standard headers is most of the cost of compiling or linting a source, so a folder's sources share it.
# Their private names must therefore differ. Larger units take less time in all, and smaller ones less after an edit.
set(CLEAVE_UNIT_SOURCES 64 CACHE STRING "How many sources are compiled as one unit")
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE ${CLEAVE_UNIT_SOURCES})

add_library(cleave_settings INTERFACE)
target_include_directories(cleave_settings INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/generated)
# Fused multiply-adds would change the bits of a result.
target_compile_options(cleave_settings INTERFACE -Wall -Wextra -Werror=switch -Wno-missing-field-initializers -ffp-contract=off)
# GCC 12 sees overlapping copies where a literal is added to a string, and is wrong.
target_compile_options(cleave_settings INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# GCC would spend a tenth of its time in collecting garbage. Now it starts to at about 1 GB.
target_compile_options(cleave_settings INTERFACE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=524288>)
if(CLEAVE_SANITIZE)
  target_compile_options(cleave_settings INTERFACE -fsanitize=${CLEAVE_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(cleave_settings INTERFACE -fsanitize=${CLEAVE_SANITIZE})
endif()

# UBSan's checks of each use of a pointer double the time of a build, and ASan finds a null or dangling one anyway. So
# only these targets, which lay out rows in memory, have them. The fuzzers have them everywhere.
function(cleave_check_pointers)
  foreach(target ${ARGN})
    set_target_properties(${target} PROPERTIES CLEAVE_CHECKS_POINTERS ON)
  endforeach()
endfunction()
if(CLEAVE_SANITIZE AND NOT CLEAVE_SANITIZE MATCHES fuzzer)
  target_compile_options(cleave_settings INTERFACE
    $<$<NOT:$<BOOL:$<TARGET_PROPERTY:CLEAVE_CHECKS_POINTERS>>>:-fno-sanitize=null,vptr,alignment>)
endif()

# For targets that never touch a row, where optimising would only slow the build. GCC 12 sees uninitialised vectors in
# their designated initialisers, and is wrong.
function(cleave_compile_lightly)
  foreach(target ${ARGN})
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-Og> $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  endforeach()
endfunction()
