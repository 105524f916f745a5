#pragma once

#include <simdjson.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/data/batch.hpp"
#include "runtime/io/layout.hpp"
#include "runtime/io/quick.hpp"

namespace cleave::io {

/// Reads JSON objects that differ from an earlier one only in their values, as those of one writer do. It compares the
/// text between the values and parses nothing else. It gives exactly what the general reader would, or leaves the row
/// to it: for an unusual number, and for whatever is wrong.
class JsonPattern {
 public:
  /// From a valid object, and the member of it that each field took.
  void learn(std::string_view object, const std::vector<graph::Field>& fields,
             std::span<const std::optional<std::size_t>> places);

  /// The object must be UTF-8, inside a window. After a refusal some cells of the row are written, but none is null.
  bool read(std::string_view object, const Layout& layout, data::Arena& texts, const data::Batch& batch,
            std::size_t row);

 private:
  class Cursor;
  struct Member {
    std::string lead;  ///< What stands between the value before and its own.
    std::optional<std::size_t> field;
    quick::TimeReader times{};
  };

  std::vector<Member> members_;  ///< None, until a pattern is known.
  std::string tail_;
  simdjson::dom::parser parser_;     ///< For strings with escapes, and nested values that no field takes.
  std::vector<std::size_t> absent_;  ///< Fields that no member has.
  std::vector<std::size_t> nulls_;   ///< Of the row in hand.
};

}  // namespace cleave::io
