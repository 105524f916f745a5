#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "planner/calendar/zone.hpp"
#include "runtime/columns/arena.hpp"
#include "runtime/columns/batch.hpp"
#include "runtime/io/formats/parquet/schema.hpp"

namespace cleave::io::parquet {

/// A value that does not fit its field.
struct Misfit {
  std::size_t index = 0;
  std::string reason;  ///< What follows the field's name in a message: ": 7.5 is not of type i64; ...".
};
/// In order.
using Misfits = std::vector<Misfit>;

/// Whether a leaf can give values of this type at all.
bool converts(const LeafType& from, ir::Scalar to);

/// Turns the decoded values of a leaf, each of `LeafType::width` bytes and not aligned, into cells. It may look
/// past them, into a page's padding.
class Conversion {
 public:
  /// False if any of the values does not fit.
  using Kernel = std::function<bool(const std::byte* values, std::size_t count, std::byte* cells, columns::Arena&)>;

  /// The types must be such that it `converts`. The zone is that of local times; null is UTC.
  Conversion(const LeafType& from, ir::Scalar to, const calendar::Zone* zone = nullptr);

  [[nodiscard]] const LeafType& from() const { return from_; }
  [[nodiscard]] ir::Scalar to() const { return to_; }
  /// The cells are the very bytes of the values, provided that texts are UTF-8.
  [[nodiscard]] bool is_identity() const { return is_identity_; }
  /// Every value that the leaf's type allows fits.
  [[nodiscard]] bool is_total() const { return is_total_; }

  /// Adds the misfits, counted from `first_index`, whose cells are zeros. Texts point into the values or the arena.
  void run(const std::byte* values, std::size_t count, std::byte* cells, columns::Arena& texts, Misfits& misfits,
           std::size_t first_index = 0) const;

  /// Converts a bound from statistics to one cell. False if it is malformed or does not fit.
  bool convert_bound(std::string_view bound, std::byte* cell, columns::Arena& texts) const;

 private:
  LeafType from_;
  ir::Scalar to_;
  bool is_identity_;
  bool is_total_;
  Kernel kernel_;
};

}  // namespace cleave::io::parquet
