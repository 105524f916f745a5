#include "runtime/io/text/lines.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

namespace cleave::io {
namespace {

TEST(Lines, BreaksAreCountedAtAnyLengthAndDensity) {
  for (const std::size_t every : {1, 3, 67}) {
    std::string text;
    for (std::size_t size = 0; size < 9000; ++size) {
      if (size < 200 || size % 61 == 0) {
        ASSERT_EQ(count_line_breaks(text), std::ranges::count(text, '\n')) << size;
      }
      text += size % every == 0 ? '\n' : '\x8a';
    }
  }
}

}  // namespace
}  // namespace cleave::io
