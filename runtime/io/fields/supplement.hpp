#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "runtime/io/collector.hpp"
#include "runtime/io/layout.hpp"
#include "runtime/io/text/text_layout.hpp"

// The fields that a file does not hold, and that have one value in all of its rows.
namespace cleave::io {

/// Where such a value is from. Journals store these numbers.
enum class Origin : std::uint8_t {
  Absent = 0,
  Folder = 1,
  NullFolder = 2,
  Path = 3,
  Sender = 4,  ///< The number of the split's sender.
  Stamp = 5,   ///< The time of the split's arrival, until its rows are confirmed and each gets its own.
};

struct FieldValue {
  std::size_t field = 0;  ///< Its place among the input's.
  Origin origin = Origin::Absent;
  std::string text;
};

struct Supplement {
  TextLayout spelling{};
  std::vector<FieldValue> values{};  ///< In the order of their fields.

  /// Adds it to a split's layout, under a tag that no format has.
  void put_into(Layout& layout) const;
  /// Removes it from there.
  static Supplement take_from(Layout& layout);
};

/// Stands between an input's fields and the decoder of a file that holds only some of them.
class Supplier {
 public:
  Supplier(const Projection& input, const Supplement& supplement);

  /// The fields that the decoder is to read.
  [[nodiscard]] const Projection& stored() const { return stored_; }
  /// Adds the other columns to what it has read from the position `base` on.
  void complete(ParsedSplit& parsed, const Arrival& arrival, std::int64_t base, bool skips_bad_rows) const;
  /// After that, for the text of several splits, which have so many lines: gives each row its own split's arrival.
  void tell_apart(ParsedSplit& parsed, std::int64_t base, std::span<const Split> splits,
                  std::span<const std::int64_t> lines) const;

 private:
  /// With its tests of the supplied fields decided.
  [[nodiscard]] ir::Condition for_stored(const ir::Condition& condition) const;
  void reject_rows(ParsedSplit& parsed, std::int64_t base, bool skips_bad_rows) const;

  Projection stored_;
  std::vector<std::size_t> places_;                    ///< Of those, among the input's fields.
  std::vector<std::optional<columns::Column>> cells_;  ///< For each of the input's fields that is not stored.
  std::vector<std::size_t> absent_;
  std::vector<std::pair<ir::Field, FieldValue>> by_arrival_;  ///< Those whose value differs from split to split.
  std::string fault_;                                         ///< Unless it is empty, every row is bad.
};

}  // namespace cleave::io
