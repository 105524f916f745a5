#include "runtime/io/formats/parquet/writing/values.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>
#include <utility>
#include <vector>

#include "runtime/io/formats/parquet/codecs.hpp"
#include "runtime/io/formats/parquet/writing/plain.hpp"
#include "runtime/io/formats/parquet/writing/runs.hpp"

namespace cleave::io::parquet::writing {
namespace {

/// A dictionary pays if its entries occur so often on average.
constexpr std::size_t least_uses = 3;

unsigned index_width(std::size_t entries) { return std::max(static_cast<unsigned>(std::bit_width(entries - 1)), 1U); }

void put_lengths_and_texts(std::string& out, std::span<const columns::Text> texts) {
  std::vector<std::int32_t> lengths(texts.size());
  std::size_t bytes = 0;
  for (std::size_t at = 0; at < texts.size(); ++at) {
    lengths[at] = static_cast<std::int32_t>(texts[at].size);
    bytes += texts[at].size;
  }
  put_deltas(out, lengths);
  const std::size_t start = out.size();
  out.resize(start + bytes + columns::Text::inline_limit);
  char* next = out.data() + start;
  for (const columns::Text& text : texts) {
    text.is_inline() ? std::memcpy(next, text.bytes, sizeof text.bytes)
                     : std::memcpy(next, text.view().data(), text.size);
    next += text.size;
  }
  out.resize(start + bytes);
}

template <class Float>
void put_byte_streams(std::string& out, std::span<const Float> values) {
  const std::size_t start = out.size();
  out.resize(start + values.size_bytes());
  char* const streams = out.data() + start;
  const char* const bytes = reinterpret_cast<const char*>(values.data());
  for (std::size_t at = 0; at < values.size(); ++at) {
    for (std::size_t byte = 0; byte < sizeof(Float); ++byte) {
      streams[byte * values.size() + at] = bytes[at * sizeof(Float) + byte];
    }
  }
}

}  // namespace

template <class Cell>
ChunkValues<Cell>::ChunkValues(std::span<const Cell> values, Physical physical, int level)
    : values_(values), physical_(physical) {
  if constexpr (!std::is_same_v<Cell, std::uint8_t>) {
    if (values.empty()) return;
    if (physical == Physical::Int32 || physical == Physical::Int64) {
      choose_for_integers();
    } else {
      dictionary_ = make_dictionary(values, values.size() / least_uses);
    }
    if (dictionary_) {
      encoding_ = Encoding::RleDictionary;
    } else if (physical == Physical::ByteArray) {
      encoding_ = Encoding::DeltaLengthByteArray;
    } else if (std::is_floating_point_v<Cell> && pays(Encoding::ByteStreamSplit, level)) {
      encoding_ = Encoding::ByteStreamSplit;
    } else if (encoding_ == Encoding::DeltaBinaryPacked && !pays(encoding_, level)) {
      encoding_ = Encoding::Plain;
    }
  }
}

/// A dictionary must have few enough entries for its indices to be shorter than the differences.
template <class Cell>
void ChunkValues<Cell>::choose_for_integers() {
  if constexpr (std::is_same_v<Cell, std::int32_t> || std::is_same_v<Cell, std::int64_t>) {
    // An index is about one bit shorter than a difference of the same values. Past this, the entries cost more.
    constexpr double dense_bits = 12;
    const double bits = delta_bits(values_);
    const double most =
        std::min(std::exp2(bits - (bits > dense_bits ? 3 : 0.5)), static_cast<double>(values_.size()) / least_uses);
    if (most >= 1) dictionary_ = make_dictionary(values_, static_cast<std::size_t>(most));
    encoding_ = Encoding::DeltaBinaryPacked;
  }
}

/// Whether the first values compress better in this encoding than in PLAIN.
template <class Cell>
bool ChunkValues<Cell>::pays(Encoding other, int level) {
  constexpr std::size_t sample = 1024;
  const auto size_in = [&](Encoding encoding) {
    const Encoding chosen = std::exchange(encoding_, encoding);
    std::string bytes;
    std::string packed;
    put(bytes, 0, std::min(sample, values_.size()));
    encoding_ = chosen;
    compress_zstd(bytes, level, packed);
    return packed.size();
  };
  return size_in(other) < size_in(Encoding::Plain);
}

template <class Cell>
void ChunkValues<Cell>::put(std::string& out, std::size_t first, std::size_t count) const {
  const std::span<const Cell> some = values_.subspan(first, count);
  if (dictionary_) {
    const unsigned width = index_width(dictionary_->entries.size());
    out += static_cast<char>(width);
    put_hybrid(out, std::span(dictionary_->indices).subspan(first, count), width);
  } else if (encoding_ == Encoding::Plain) {
    put_plain(out, some, physical_);
  } else if constexpr (std::is_same_v<Cell, columns::Text>) {
    put_lengths_and_texts(out, some);
  } else if constexpr (std::is_floating_point_v<Cell>) {
    put_byte_streams(out, some);
  } else if constexpr (!std::is_same_v<Cell, std::uint8_t>) {
    put_deltas(out, some);
  }
}

template class ChunkValues<std::uint8_t>;
template class ChunkValues<std::int32_t>;
template class ChunkValues<std::int64_t>;
template class ChunkValues<float>;
template class ChunkValues<double>;
template class ChunkValues<columns::Text>;

}  // namespace cleave::io::parquet::writing
