#include "runtime/io/formats/parquet/hybrid.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/formats/parquet/pages.hpp"
#include "runtime/io/formats/parquet/thrift.hpp"

namespace cleave::io::parquet {
namespace {

TEST(Hybrid, ReadsAndSkipsNumbersOfEveryWidth) {
  std::mt19937 random(1);
  for (unsigned width = 1; width <= 32; ++width) {
    std::vector<std::uint32_t> numbers(200);
    std::string bytes;
    thrift::write_varint(bytes, numbers.size() / 8 << 1 | 1);
    std::size_t bit = bytes.size() * 8;
    bytes.resize(bytes.size() + numbers.size() / 8 * width);
    for (std::uint32_t& number : numbers) {
      number = random() >> (32 - width);
      for (unsigned place = 0; place < width; ++place, ++bit) bytes[bit / 8] |= (number >> place & 1) << bit % 8;
    }
    thrift::write_varint(bytes, 70 << 1);
    bytes.append(reinterpret_cast<const char*>(numbers.data()), (width + 7) / 8);
    numbers.resize(270, numbers.front());
    bytes.append(page_padding, '\xff');

    Hybrid runs({bytes.data(), bytes.size() - page_padding}, width);
    for (auto next = numbers.begin(); next != numbers.end();) {
      std::vector<std::uint32_t> read(std::min<std::size_t>(random() % 50, numbers.end() - next));
      if (random() % 4 == 0) {
        runs.skip(read.size());
      } else {
        runs.read(read.data(), read.size());
        EXPECT_TRUE(std::equal(read.begin(), read.end(), next)) << width;
      }
      next += std::ssize(read);
    }
    EXPECT_THROW(runs.skip(1), Unreadable);
  }
}

TEST(Hybrid, ReadsTheOldestLevelsFromTheHighestBitDown) {
  std::vector<std::uint8_t> levels(8);
  Hybrid::bit_packed("\x05\x39\x77", 3).read(levels.data(), levels.size());
  EXPECT_EQ(levels, (std::vector<std::uint8_t>{0, 1, 2, 3, 4, 5, 6, 7}));
}

}  // namespace
}  // namespace cleave::io::parquet
