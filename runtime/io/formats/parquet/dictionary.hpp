#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/io/filters/row_filter.hpp"
#include "runtime/io/formats/parquet/conversion.hpp"
#include "runtime/io/formats/parquet/pages.hpp"
#include "runtime/io/formats/parquet/values.hpp"

namespace cleave::io::parquet {

/// The dictionary of a chunk, converted and checked once for all its rows. Throws Unreadable.
class ChunkDictionary {
 public:
  /// The conversion must outlast it.
  ChunkDictionary(PageReader& pages, const Conversion& conversion, Allowance& allowance);

  [[nodiscard]] bool all_fit() const { return misfits_.empty(); }
  /// The values at these indices, which it checks. They must all fit.
  [[nodiscard]] FieldValues values_at(columns::Rows indices);
  /// As `Conversion::run`, for the values at these indices.
  void gather(std::span<const std::uint32_t> indices, std::byte* cells, Misfits& misfits,
              std::size_t first_index) const;
  /// Of the long texts, if there are any.
  [[nodiscard]] const columns::Owner& owner() const { return owner_; }

 private:
  void check(columns::Rows indices) const;

  const Conversion& conversion_;
  PageBytes page_;
  std::size_t size_ = 0;
  std::unique_ptr<ValueDecoder> decoder_;
  const std::byte* values_ = nullptr;
  PageBytes converted_;
  const std::byte* cells_ = nullptr;
  columns::Owner owner_;
  columns::Column lasting_;    ///< A copy of the cells that may outlast it, once one is needed.
  std::vector<bool> misfits_;  ///< Empty if all values fit.
};

}  // namespace cleave::io::parquet
