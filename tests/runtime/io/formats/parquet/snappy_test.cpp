#include "runtime/io/formats/parquet/snappy.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "runtime/io/formats/parquet/thrift.hpp"

namespace cleave::io::parquet {
namespace {

/// A block of every kind of element, and what it unpacks to.
struct SnappyBlock {
  std::string elements;
  std::string text;

  void add_number(std::size_t number, std::size_t bytes) {
    for (; bytes > 0; --bytes, number >>= 8) elements += static_cast<char>(number);
  }

  void add_literal(std::mt19937& random) {
    const std::size_t length = 1 + random() % (random() % 8 == 0 ? 250 : 20);
    const std::size_t extra = length > 60 ? 1 + random() % 4 : 0;
    add_number((extra != 0 ? 59 + extra : length - 1) << 2, 1);
    add_number(length - 1, extra);
    for (std::size_t byte = 0; byte < length; ++byte) text += static_cast<char>(random());
    elements += text.substr(text.size() - length);
  }

  void add_copy(std::size_t kind, std::size_t offset, std::size_t length) {
    add_number(kind == 1 ? offset >> 8 << 5 | (length - 4) << 2 | 1 : (length - 1) << 2 | kind, 1);
    add_number(offset, kind == 3 ? 4 : kind);
    for (; length > 0; --length) text += offset != 0 && offset <= text.size() ? text[text.size() - offset] : '?';
  }

  /// The buffers have no room to spare, so that a sanitizer sees any step outside them.
  [[nodiscard]] bool unpacks(std::size_t cut = 0) const {
    std::string block;
    thrift::write_varint(block, text.size());
    block += elements;
    const std::vector<char> packed(block.begin(), block.end() - static_cast<std::ptrdiff_t>(cut));
    std::vector<char> to(text.size());
    if (!unpack_snappy({packed.data(), packed.size()}, to)) return false;
    EXPECT_EQ(std::string(to.begin(), to.end()), text);
    return true;
  }
};

TEST(Snappy, UnpacksEveryKindOfElementAndRefusesCutBlocks) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    SnappyBlock block;
    block.add_literal(random);
    for (int element = 0; element < round; ++element) {
      const std::size_t kind = random() % 4;
      const std::size_t offset = 1 + random() % std::min<std::size_t>(block.text.size(), random() % 2 == 0 ? 20 : 2047);
      kind == 0 ? block.add_literal(random)
                : block.add_copy(kind, offset, kind == 1 ? 4 + random() % 8 : 1 + random() % 64);
    }
    EXPECT_TRUE(block.unpacks());
    EXPECT_FALSE(block.unpacks(1 + random() % block.elements.size()));
  }
}

TEST(Snappy, RefusesCopiesFromOutsideTheText) {
  std::mt19937 random(2);
  for (const int literals_after : {0, 100}) {
    for (const bool too_far : {false, true}) {
      SnappyBlock block;
      block.add_literal(random);
      block.add_copy(2, too_far ? block.text.size() + 1 : 0, 5);
      for (int literal = 0; literal < literals_after; ++literal) block.add_literal(random);
      EXPECT_FALSE(block.unpacks());
    }
  }
}

}  // namespace
}  // namespace cleave::io::parquet
