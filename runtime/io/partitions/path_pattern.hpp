#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/io/address.hpp"

namespace cleave::io {

/// What becomes of an earlier run's files that a run does not replace: the option `others`.
enum class Others : std::uint8_t { Refuse, Keep, Remove };

/// The path of an output that is partitioned by value, such as `out/day={day}/rows.csv`: a folder, and the names below
/// that, in which columns stand in braces. No column that is left in the files is named in braces, so with those as
/// its fields the same address is that of one plain file.
class PathPattern {
 public:
  /// Nothing unless the path has one of the fields in braces. Throws a ProgramError if it cannot be written.
  static std::optional<PathPattern> of(const Address& address, const std::vector<ir::Field>& fields);

  /// It is empty or ends in a slash.
  [[nodiscard]] const std::string& folder() const { return folder_; }
  /// The rest of the path.
  [[nodiscard]] const std::string& below() const { return below_; }
  /// The columns that are in the path, and those that are in the files.
  [[nodiscard]] const std::vector<std::size_t>& keys() const { return keys_; }
  [[nodiscard]] const std::vector<std::size_t>& kept() const { return kept_; }
  [[nodiscard]] const std::vector<ir::Field>& kept_fields() const { return kept_fields_; }
  /// In a live job, the column that is in neither: see planner/ir/period.hpp.
  [[nodiscard]] std::optional<std::size_t> period() const { return period_; }

  /// Appends the path of the row's file below the folder. Whatever the values are, it has `depth` names, and none of
  /// them is empty or hidden on their account.
  void append_path(std::string& path, const columns::Batch& batch, std::size_t row) const;

  [[nodiscard]] std::size_t depth() const { return globs_.size(); }
  /// Whether some row could have this name at that level below the folder, from 0.
  [[nodiscard]] bool fits(std::size_t level, const std::string& name) const;
  /// Whether some row could have this path below the folder.
  [[nodiscard]] bool fits(std::string_view path) const;
  /// Whether each value follows a `=`, so that a path which fits does not do so by chance.
  [[nodiscard]] bool is_labelled() const;
  [[nodiscard]] Others others() const { return others_; }

 private:
  /// A column, and the text before it.
  struct Slot {
    std::string lead;
    std::size_t column = 0;
    bool starts_name = false;
    char fence = 0;  ///< What parts it from the next column in its name.
  };

  PathPattern() = default;
  void settle_slots(const Address& address, const std::vector<ir::Field>& fields);
  void make_globs();

  std::string folder_;
  std::string below_;
  std::vector<Slot> slots_;
  std::string tail_;
  std::vector<std::string> globs_;  ///< For each level.
  std::vector<std::size_t> keys_;
  std::vector<std::size_t> kept_;
  std::vector<ir::Field> kept_fields_;
  std::optional<std::size_t> period_;
  Others others_ = Others::Refuse;
};

/// If the path has a word in braces that is none of the fields: a sentence that says so, and lists them.
std::optional<std::string> unknown_in_braces(std::string_view path, const std::vector<ir::Field>& fields);

}  // namespace cleave::io
