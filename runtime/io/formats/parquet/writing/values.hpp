#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "runtime/io/formats/parquet/metadata.hpp"
#include "runtime/io/formats/parquet/writing/dictionary.hpp"

namespace cleave::io::parquet::writing {

/// The values of a column chunk, with the encoding that suits them. It goes by the values and the level alone.
template <class Cell>
class ChunkValues {
 public:
  ChunkValues(std::span<const Cell> values, Physical physical, int level);

  [[nodiscard]] Encoding encoding() const { return encoding_; }
  /// Each value is among these: the entries of the dictionary, if there is one.
  [[nodiscard]] std::span<const Cell> entries() const { return dictionary_ ? dictionary_->entries : values_; }
  /// Appends some of the values, as a data page has them.
  void put(std::string& out, std::size_t first, std::size_t count) const;

 private:
  void choose_for_integers();
  [[nodiscard]] bool pays(Encoding other, int level);

  std::span<const Cell> values_;
  Physical physical_;
  Encoding encoding_ = Encoding::Plain;
  std::optional<Dictionary<Cell>> dictionary_;
};

}  // namespace cleave::io::parquet::writing
