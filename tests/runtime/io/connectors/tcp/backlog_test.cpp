#include "runtime/io/connectors/tcp/backlog.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>

namespace cleave::io {
namespace {

TEST(Backlog, KeepsTheOrderThroughMemoryAndFile) {
  std::mt19937 random(7);
  Backlog backlog;
  std::string expected;
  std::size_t taken = 0;
  const auto take = [&](std::size_t most) {
    const std::string_view bytes = backlog.front().substr(0, most);
    ASSERT_EQ(bytes.empty(), taken == expected.size());
    ASSERT_TRUE(bytes == std::string_view(expected).substr(taken, bytes.size()));
    backlog.drop_front(bytes.size());
    taken += bytes.size();
    ASSERT_EQ(backlog.size(), expected.size() - taken);
  };
  for (int wave = 0; wave < 3; ++wave) {
    while (backlog.size() < 2 * Backlog::memory_bytes) {
      const std::string bytes = std::to_string(random()) + std::string(random() % 100'000, 'x');
      backlog.append(bytes);
      expected += bytes;
      take(1 + random() % 50'000);
    }
    while (taken < expected.size() && !HasFatalFailure()) take(1 + random() % 500'000);
  }
  EXPECT_EQ(backlog.front(), "");
}

}  // namespace
}  // namespace cleave::io
