#include "runtime/io/narrowing.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/columns/arena.hpp"
#include "runtime/columns/wide_vectors.hpp"
#include "transport/network.hpp"

// Cells travel in groups. A group is a tag, a base, and a difference of a few whole bytes for each cell: from the base,
// or from the cell before it if the cells ascend. A group that would gain nothing is a tag and its cells.
namespace cleave::io {
namespace {

/// Few enough that one outlier, such as the step from one split's positions to the next, widens little else.
constexpr std::size_t group_cells = 128;
/// In a tag, beside the number of bytes of each difference.
constexpr unsigned ascends = 0x10;

/// Whole words are stored and loaded, and overlap, so there is room for one more than a group has.
template <class Word>
using GroupBytes = std::array<char, (group_cells + 1) * sizeof(Word)>;

std::size_t bytes_for(std::uint64_t bits) { return (static_cast<std::size_t>(std::bit_width(bits)) + 7) / 8; }

/// The bits of all the differences from the first cell, with their signs, and those of all the steps between cells.
template <class Word>
std::pair<Word, Word> difference_bits(const Word* cells, std::size_t count) {
  return columns::with_wide_vectors([=] {
    Word spread = 0;
    Word steps = 0;
    for (std::size_t index = 1; index < count; ++index) {
      const auto difference = static_cast<Word>(cells[index] - cells[0]);
      spread |= static_cast<Word>(difference ^ static_cast<Word>(difference << 1));
      steps |= static_cast<Word>(cells[index] - cells[index - 1]);
    }
    return std::pair(spread, steps);
  });
}

template <class Word>
void put_group(std::string& bytes, const Word* cells, std::size_t count) {
  const auto [spread, steps] = difference_bits(cells, count);
  const bool by_steps = bytes_for(steps) < bytes_for(spread);
  const std::size_t width = bytes_for(by_steps ? steps : spread);
  bytes.push_back(static_cast<char>(width | (by_steps ? ascends : 0)));
  if (width == sizeof(Word)) {
    bytes.append(reinterpret_cast<const char*>(cells), count * width);
    return;
  }
  const auto base = static_cast<Word>(by_steps || width == 0 ? cells[0] : cells[0] - (Word{1} << (8 * width - 1)));
  bytes.append(reinterpret_cast<const char*>(&base), sizeof base);
  if (width == 0) return;
  GroupBytes<Word> group;
  const auto store = [&](std::size_t index, Word from) {
    const auto difference = static_cast<Word>(cells[index] - from);
    std::memcpy(group.data() + index * width, &difference, sizeof difference);
  };
  store(0, base);
  if (by_steps) {
#pragma GCC unroll 4
    for (std::size_t index = 1; index < count; ++index) store(index, cells[index - 1]);
  } else {
#pragma GCC unroll 4
    for (std::size_t index = 1; index < count; ++index) store(index, base);
  }
  bytes.append(group.data(), count * width);
}

void copy_front(std::string_view& bytes, void* to, std::size_t size) {
  if (size > bytes.size()) throw transport::NetworkError("a batch is shorter than its rows need");
  std::memcpy(to, bytes.data(), size);
  bytes.remove_prefix(size);
}

template <class Word>
void take_group(std::string_view& bytes, Word* cells, std::size_t count) {
  std::uint8_t tag = 0;
  copy_front(bytes, &tag, 1);
  const std::size_t width = tag & ~ascends;
  if (width > sizeof(Word)) throw transport::NetworkError("a batch has cells that are wider than their type");
  if (width == sizeof(Word)) return copy_front(bytes, cells, count * width);
  Word base = 0;
  copy_front(bytes, &base, sizeof base);
  if (width == 0) {
    std::fill_n(cells, count, base);
    return;
  }
  GroupBytes<Word> group;
  copy_front(bytes, group.data(), count * width);
  std::memset(group.data() + count * width, 0, sizeof(Word));
  const auto mask = static_cast<Word>((Word{1} << 8 * width) - 1);
  const auto load = [&](std::size_t index) {
    Word difference = 0;
    std::memcpy(&difference, group.data() + index * width, sizeof difference);
    return static_cast<Word>(difference & mask);
  };
  if ((tag & ascends) != 0) {
#pragma GCC unroll 4
    for (std::size_t index = 0; index < count; ++index) cells[index] = base += load(index);
  } else {
#pragma GCC unroll 4
    for (std::size_t index = 0; index < count; ++index) cells[index] = static_cast<Word>(base + load(index));
  }
}

/// Calls `visit` with the cells of each group, as words of their width.
template <class Byte, class Visit>
void for_each_group(Byte* cells, std::size_t width, std::size_t count, Visit visit) {
  const auto as = [&]<class Word>(Word) {
    auto* const words = reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const Word, Word>*>(cells);
    for (std::size_t first = 0; first < count; first += group_cells) {
      visit(words + first, std::min(group_cells, count - first));
    }
  };
  if (width == sizeof(std::uint8_t)) return as(std::uint8_t{});
  if (width == sizeof(std::uint32_t)) return as(std::uint32_t{});
  ensure(width == sizeof(std::uint64_t), "only cells of 1, 4 or 8 bytes are narrowed");
  as(std::uint64_t{});
}

}  // namespace

void put_narrowed(std::string& bytes, const std::byte* cells, std::size_t width, std::size_t count) {
  for_each_group(cells, width, count, [&](const auto* group, std::size_t size) { put_group(bytes, group, size); });
}

std::shared_ptr<std::byte> take_narrowed(std::string_view& bytes, std::size_t width, std::size_t count) {
  // Every group has a tag and at least one cell, which bounds what a short message can make its reader allocate.
  if (count / group_cells > bytes.size() / (1 + width)) {
    throw transport::NetworkError("a batch is shorter than its rows need");
  }
  std::shared_ptr<std::byte> cells = columns::allocate(count * width);
  for_each_group(cells.get(), width, count, [&](auto* group, std::size_t size) { take_group(bytes, group, size); });
  return cells;
}

}  // namespace cleave::io
