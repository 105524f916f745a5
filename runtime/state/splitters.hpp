#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/columns/encoding.hpp"
#include "runtime/columns/selection.hpp"

namespace cleave::state {

/// Divides sort keys into ranges. A splitter is a key, or the first `max_bytes` of a longer one.
class Splitters {
 public:
  static constexpr std::size_t max_bytes = 512;

  /// They ascend.
  explicit Splitters(std::span<const std::string> splitters);

  /// For each key, how many splitters are below it. One that equals the key may count or not.
  [[nodiscard]] columns::RowList rank(const columns::EncodedRows& keys, std::size_t rows) const;
  /// The rank of every key whose first 8 bytes, as a number, lie in this range, if those decide it.
  [[nodiscard]] std::optional<std::uint32_t> shared_rank(std::uint64_t lowest, std::uint64_t highest) const;

 private:
  /// The same eight bytes of every splitter.
  struct Level {
    std::vector<std::uint64_t> words;
    std::vector<std::uint32_t> ends;  ///< For each, the end of the splitters that agree with it so far.
  };
  /// A key that agrees in the earlier levels with the splitters `first..end`, and so is not placed among them yet.
  struct Search {
    std::uint64_t word;
    std::uint32_t row;
    std::uint32_t first;
    std::uint32_t end;
  };

  void make_guide();
  [[nodiscard]] std::size_t cell_of(std::uint64_t word) const;
  static void pass_lower(const Level& level, std::span<Search> searches);

  std::uint32_t count_;
  std::vector<Level> levels_;
  /// The span of the first words is cut into equal cells, and this is the first splitter in or after each. Most cells
  /// have none, so that most keys need no search.
  std::vector<std::uint32_t> guide_;
  int cell_bits_ = 0;
};

}  // namespace cleave::state
