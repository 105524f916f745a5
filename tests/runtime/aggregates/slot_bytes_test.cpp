#include "runtime/aggregates/slot_bytes.hpp"

#include <gtest/gtest.h>

#include <cstddef>
#include <random>
#include <string>
#include <vector>

namespace cleave::aggregates {
namespace {

TEST(SlotBytes, KeepTheirBytesAsTheyGrowAndShrink) {
  std::mt19937_64 random(1);
  SlotBytes strings;
  std::vector<std::string> expected;
  for (int step = 0; step < 5000; ++step) {
    if (step % 100 == 0) {
      expected.emplace_back();
      strings.grow_to(expected.size());
    }
    const std::size_t slot = random() % expected.size();
    const std::size_t size = random() % (step % 50 == 0 ? 9000 : 200);
    ASSERT_EQ(strings[slot], expected[slot]);
    char* const start = strings.resize(slot, size);
    for (std::size_t at = expected[slot].size(); at < size; ++at) {
      start[at] = static_cast<char>(random());
      expected[slot] += start[at];
    }
    expected[slot].resize(size);
  }
  for (std::size_t slot = 0; slot < expected.size(); ++slot) EXPECT_EQ(strings[slot], expected[slot]);
}

}  // namespace
}  // namespace cleave::aggregates
