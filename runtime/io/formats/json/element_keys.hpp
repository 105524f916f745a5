#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/io/fields/element_columns.hpp"
#include "runtime/io/formats/json/layout.hpp"
#include "runtime/io/formats/json/scanner.hpp"

namespace cleave::io {

/// Finds the members of a JSON row that are the elements of an array field, as in a wide table. Rows may have their
/// keys in any order, so a run `FIELD=FIRST..LAST` is turned into keys once, by the first row that has it.
class ElementKeys {
 public:
  /// The fields must outlive it. `runs` are those that the layout has yet to get keys for.
  ElementKeys(const std::vector<ir::Field>& fields, const JsonLayout& layout, ColumnRuns runs = {});

  [[nodiscard]] bool has_run(std::size_t field) const;
  /// Its columns are places among the members. Valid until the next call.
  const ElementColumns& find(std::size_t field, std::span<const JsonMember> members);
  /// Notes the keys that `find` has just given for a field's run.
  void settle_run(std::size_t field, JsonLayout& layout);

 private:
  void take_keys(std::span<const JsonMember> members);
  [[nodiscard]] ElementColumns find_settled(const ir::Field& field, const std::vector<std::string>& keys) const;

  const std::vector<ir::Field>& fields_;
  ColumnRuns runs_;
  std::map<std::string, std::vector<std::string>> settled_;
  std::vector<std::string> spelled_;                  ///< The keys of the last row, with their escapes.
  std::vector<std::string> names_;                    ///< Without them.
  std::vector<std::optional<ElementColumns>> found_;  ///< For each field, among those.
};

}  // namespace cleave::io
