// What libFuzzer calls, for the target that CLEAVE_FUZZ_TARGET names.

#include <cstdint>
#include <fstream>

#include "tests/fuzz/target.hpp"

/// Puts the seeds into the folder `corpus`.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  int number = 0;
  for (const std::string& seed : cleave::fuzz::CLEAVE_FUZZ_TARGET().seeds()) {
    std::ofstream("corpus/seed-" + std::to_string(number++)) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  cleave::fuzz::CLEAVE_FUZZ_TARGET().run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
