#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/io/text/quick.hpp"
#include "runtime/io/text/text_layout.hpp"

namespace cleave::io {

/// Reads JSON objects that differ from an earlier one only in their values, as those of one writer do. It compares the
/// text between the values and parses nothing else. It gives exactly what the general reader would, or leaves the row
/// to it: for an unusual number, and for whatever is wrong.
class JsonPattern {
 public:
  /// From a valid object, those of its values that may vary, in order, and the value that each field took, if any,
  /// or else the value that each of its `elements` took.
  void learn(std::string_view object, std::span<const std::string_view> free, std::span<const std::string_view> taken,
             std::span<const std::vector<std::string_view>> elements);
  void forget() { members_.clear(); }

  /// The object must be UTF-8, inside a window. After a refusal some cells of the row are written, but none is null.
  bool read(std::string_view object, const TextLayout& layout, columns::Arena& texts, const columns::Batch& batch,
            std::size_t row);

 private:
  class Cursor;
  struct Member {
    std::string lead;  ///< What stands between the value before and its own.
    std::optional<std::size_t> field;
    std::optional<std::size_t> element{};  ///< Of an array that has a member for each.
    quick::TimeReader times{};
  };

  std::vector<Member> members_;  ///< None, until a pattern is known.
  std::string tail_;
  std::string decoded_;              ///< The last string that had escapes.
  std::vector<std::size_t> absent_;  ///< Fields that no member has.
  std::vector<std::size_t> nulls_;   ///< Of the row in hand.
};

}  // namespace cleave::io
