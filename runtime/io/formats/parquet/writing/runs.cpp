#include "runtime/io/formats/parquet/writing/runs.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "runtime/io/formats/parquet/thrift.hpp"

namespace cleave::io::parquet::writing {
namespace {

/// Packs the values from the lowest bit up, and pads them with zeros to `places` values, a multiple of 8.
template <class Value>
void put_packed(std::string& out, std::span<const Value> values, std::size_t places, unsigned width) {
  const std::size_t start = out.size();
  const std::size_t size = places / 8 * width;
  out.resize(start + size + sizeof(std::uint64_t));
  char* next = out.data() + start;
  std::uint64_t word = 0;
  unsigned used = 0;
  for (const std::uint64_t value : values) {
    word |= value << used;
    used += width;
    if (used < 64) continue;
    std::memcpy(next, &word, sizeof word);
    next += sizeof word;
    used -= 64;
    word = used == 0 ? 0 : value >> (width - used);
  }
  std::memcpy(next, &word, sizeof word);
  out.resize(start + size);
}

/// Packed values come in groups of 8, so a repeat starts at the edge of one.
template <class Value>
void put_hybrid_runs(std::string& out, std::span<const Value> values, unsigned width) {
  constexpr std::size_t group = 8;
  // A shorter repeat would save less than the two headers that it costs.
  const std::size_t least_repeat = std::max<std::size_t>(group, 32 / std::max(width, 1U));
  std::size_t unwritten = 0;
  const auto pack_up_to = [&](std::size_t end) {
    if (end == unwritten) return;
    const std::size_t groups = (end - unwritten + group - 1) / group;
    thrift::write_varint(out, groups << 1 | 1);
    put_packed(out, values.subspan(unwritten, end - unwritten), groups * group, width);
  };
  for (std::size_t at = 0; at + least_repeat <= values.size();) {
    const Value value = values[at];
    Value differences = 0;
    for (std::size_t next = 1; next < group; ++next) differences |= values[at + next] ^ value;
    std::size_t end = at + group;
    while (differences == 0 && end < values.size() && values[end] == value) ++end;
    if (differences != 0 || end - at < least_repeat) {
      at += group;
      continue;
    }
    pack_up_to(at);
    thrift::write_varint(out, (end - at) << 1);
    out.append(reinterpret_cast<const char*>(&value), (width + 7) / 8);
    unwritten = at = end;
  }
  pack_up_to(values.size());
}

/// The differences between up to 129 neighbours, less the least of them. They wrap around, as a reader's sums do.
template <class Integer>
struct DeltaBlock {
  using Bits = std::make_unsigned_t<Integer>;
  static constexpr std::size_t places = 128;
  static constexpr std::size_t miniblocks = 4;
  static constexpr std::size_t miniblock_places = places / miniblocks;

  explicit DeltaBlock(std::span<const Integer> values) : count(std::min(values.size() - 1, places)) {
    for (std::size_t at = 0; at < count; ++at) {
      deltas[at] = static_cast<Bits>(values[at + 1]) - static_cast<Bits>(values[at]);
    }
    least = static_cast<Integer>(deltas[0]);
    for (std::size_t at = 0; at < count; ++at) least = std::min(least, static_cast<Integer>(deltas[at]));
    for (std::size_t index = 0; index * miniblock_places < count; ++index) {
      Bits all = 0;
      for (Bits& delta : miniblock(index)) all |= delta -= static_cast<Bits>(least);
      widths[index] = static_cast<std::uint8_t>(std::bit_width(all));
    }
  }

  std::span<Bits> miniblock(std::size_t index) {
    const std::size_t first = index * miniblock_places;
    return {deltas.data() + first, std::min(count - first, miniblock_places)};
  }

  std::size_t count;
  Integer least = 0;
  std::array<std::uint8_t, miniblocks> widths{};
  std::array<Bits, places> deltas{};
};

template <class Integer>
void put_delta_blocks(std::string& out, std::span<const Integer> values) {
  using Block = DeltaBlock<Integer>;
  thrift::write_varint(out, Block::places);
  thrift::write_varint(out, Block::miniblocks);
  thrift::write_varint(out, values.size());
  thrift::write_integer(out, values.empty() ? 0 : values.front());
  for (std::size_t first = 0; first + 1 < values.size(); first += Block::places) {
    Block block(values.subspan(first));
    thrift::write_integer(out, block.least);
    out.append(block.widths.begin(), block.widths.end());
    for (std::size_t index = 0; index * Block::miniblock_places < block.count; ++index) {
      if (block.widths[index] == 0) continue;
      put_packed<typename Block::Bits>(out, block.miniblock(index), Block::miniblock_places, block.widths[index]);
    }
  }
}

template <class Integer>
double sample_delta_bits(std::span<const Integer> values) {
  using Block = DeltaBlock<Integer>;
  constexpr std::size_t samples = 32;
  const std::size_t stride = std::max(values.size() / samples, Block::places);
  std::size_t bits = 0;
  std::size_t blocks = 0;
  for (std::size_t first = 0; first + 1 < values.size(); first += stride, ++blocks) {
    bits += std::ranges::max(Block(values.subspan(first)).widths);
  }
  return static_cast<double>(bits) / static_cast<double>(std::max<std::size_t>(blocks, 1));
}

}  // namespace

void put_hybrid(std::string& out, std::span<const std::uint8_t> values, unsigned width) {
  put_hybrid_runs(out, values, width);
}

void put_hybrid(std::string& out, std::span<const std::uint32_t> values, unsigned width) {
  put_hybrid_runs(out, values, width);
}

void put_deltas(std::string& out, std::span<const std::int32_t> values) { put_delta_blocks(out, values); }
void put_deltas(std::string& out, std::span<const std::int64_t> values) { put_delta_blocks(out, values); }

double delta_bits(std::span<const std::int32_t> values) { return sample_delta_bits(values); }
double delta_bits(std::span<const std::int64_t> values) { return sample_delta_bits(values); }

}  // namespace cleave::io::parquet::writing
