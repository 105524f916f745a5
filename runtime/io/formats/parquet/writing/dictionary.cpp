#include "runtime/io/formats/parquet/writing/dictionary.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <string_view>

#include "runtime/columns/text.hpp"

namespace cleave::io::parquet::writing {
namespace {

using columns::Text;

template <class Cell>
std::uint64_t word_at(const Cell& cell, std::size_t offset = 0) {
  std::uint64_t word = 0;
  std::memcpy(&word, reinterpret_cast<const char*>(&cell) + offset, std::min(sizeof word, sizeof cell));
  return word;
}

std::uint64_t mix_word(std::uint64_t word) {
  const __uint128_t product = static_cast<__uint128_t>(word) * 0x9E3779B97F4A7C15U;
  return (static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64)) * 0xD6E8FEB86659FD93U;
}

template <class Number>
std::uint64_t hash_entry(Number value) {
  return mix_word(word_at(value));
}

std::uint64_t hash_entry(const Text& text) {
  return text.is_inline() ? mix_word(mix_word(word_at(text)) ^ word_at(text, 8))
                          : std::hash<std::string_view>()(text.view());
}

template <class Number>
bool is_same_entry(Number one, Number other) {
  return word_at(one) == word_at(other);
}

bool is_same_entry(const Text& one, const Text& other) {
  return word_at(one) == word_at(other) &&
         (word_at(one, 8) == word_at(other, 8) || (!one.is_inline() && one.view() == other.view()));
}

/// Open addressing. A slot has the index of an entry plus 1.
template <class Cell>
class EntryTable {
 public:
  explicit EntryTable(std::vector<Cell>& entries) : entries_(entries) {}

  std::uint32_t index_of(const Cell& value) {
    std::uint32_t& slot = find(value);
    if (slot != 0) return slot - 1;
    entries_.push_back(value);
    slot = static_cast<std::uint32_t>(entries_.size());
    if (entries_.size() * slots_for_entry > slots_.size()) grow();
    return static_cast<std::uint32_t>(entries_.size() - 1);
  }

  [[nodiscard]] bool has(const Cell& value) { return find(value) != 0; }

 private:
  /// A collision costs a wrong branch, so most slots are empty.
  static constexpr std::size_t slots_for_entry = 4;

  std::uint32_t& find(const Cell& value) {
    std::size_t at = hash_entry(value) >> (64 - bits_);
    while (slots_[at] != 0 && !is_same_entry(entries_[slots_[at] - 1], value)) at = (at + 1) & (slots_.size() - 1);
    return slots_[at];
  }

  void grow() {
    bits_ += 2;
    slots_.assign(std::size_t{1} << bits_, 0);
    for (std::uint32_t index = 0; index < entries_.size(); ++index) find(entries_[index]) = index + 1;
  }

  std::vector<Cell>& entries_;
  unsigned bits_ = 12;
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(std::size_t{1} << bits_);
};

/// Whether the values seem to have far more than `most` entries, when the table has the first `seen`. If they have only
/// `most`, then one value in `most / seen` is among those. Values in runs repeat at once, and those in a cycle only
/// later.
template <class Cell>
bool has_too_many(std::span<const Cell> values, std::size_t seen, std::size_t entries, EntryTable<Cell>& table,
                  std::size_t most) {
  constexpr std::size_t probes = 1024;
  if (seen > most || 4 * most * (seen - entries) >= seen * seen) return false;
  std::size_t hits = 0;
  for (std::size_t probe = 0; probe < probes; ++probe) {
    hits += table.has(values[seen + mix_word(probe) % (values.size() - seen)]) ? 1 : 0;
  }
  return 2 * most * hits < probes * seen;
}

}  // namespace

template <class Cell>
std::optional<Dictionary<Cell>> make_dictionary(std::span<const Cell> values, std::size_t most) {
  constexpr std::size_t stretch = 2048;
  Dictionary<Cell> dictionary;
  EntryTable<Cell> table(dictionary.entries);
  dictionary.indices.reserve(values.size());
  for (std::size_t first = 0; first < values.size(); first += stretch) {
    const std::size_t end = std::min(first + stretch, values.size());
    dictionary.indices.resize(end);
    for (std::size_t at = first; at < end; ++at) dictionary.indices[at] = table.index_of(values[at]);
    const std::size_t entries = dictionary.entries.size();
    if (entries > most) return std::nullopt;
    const bool takes_stock = end < values.size() && std::has_single_bit(end);
    if (takes_stock && has_too_many(values, end, entries, table, most)) return std::nullopt;
  }
  return dictionary;
}

template std::optional<Dictionary<std::int32_t>> make_dictionary(std::span<const std::int32_t>, std::size_t);
template std::optional<Dictionary<std::int64_t>> make_dictionary(std::span<const std::int64_t>, std::size_t);
template std::optional<Dictionary<float>> make_dictionary(std::span<const float>, std::size_t);
template std::optional<Dictionary<double>> make_dictionary(std::span<const double>, std::size_t);
template std::optional<Dictionary<Text>> make_dictionary(std::span<const Text>, std::size_t);

}  // namespace cleave::io::parquet::writing
