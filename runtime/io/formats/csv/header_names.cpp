#include "runtime/io/formats/csv/header_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "runtime/columns/value_text.hpp"

namespace cleave::io {

std::string fold_name(std::string_view name) { return fold(columns::trim_blanks(name), " _"); }

std::vector<std::string> number_repeats(const std::vector<std::string>& names) {
  struct Count {
    std::size_t all = 0;
    std::size_t met = 0;
  };
  std::unordered_map<std::string_view, Count> counts;
  for (const std::string& name : names) ++counts[name].all;
  std::vector<std::string> numbered(names.size());
  for (std::size_t cell = 0; cell < names.size(); ++cell) {
    Count& count = counts[names[cell]];
    if (count.all == 1 || fold_name(names[cell]).empty()) continue;
    numbered[cell] = fmt::format("{}_{}", columns::trim_blanks(names[cell]), ++count.met);
  }
  return numbered;
}

std::vector<std::string> names_in(std::string_view text, const Record& record, const CsvLayout& layout) {
  std::vector<std::string> names;
  names.reserve(record.cells.size());
  for (const Record::Cell& cell : record.cells) names.push_back(cell_text(text, cell, layout));
  return names;
}

bool is_padded(std::string_view line, char separator) {
  line = columns::trim_blanks(line);
  bool quoted = false;
  bool any = false;
  for (std::size_t at = 0; separator != ' ' && at + 1 < line.size(); ++at) {
    if (line[at] == '"') quoted = !quoted;
    if (line[at] != separator || quoted) continue;
    if (line[at + 1] != ' ') return false;
    any = true;
  }
  return any;
}

NameMatch match_names(const std::vector<std::string>& names, const std::vector<ir::Field>& fields,
                      const ColumnRuns& runs) {
  std::unordered_map<std::string_view, std::vector<std::size_t>> exact;
  std::unordered_map<std::string, std::vector<std::size_t>> folded;
  for (const ir::Field& field : fields) exact[field.name];
  for (std::size_t cell = 0; cell < names.size(); ++cell) {
    const auto named = exact.find(names[cell]);
    (named != exact.end() ? named->second : folded[fold_name(names[cell])]).push_back(cell);
  }
  const std::vector<std::string> repeats = number_repeats(names);
  std::unordered_map<std::string, std::vector<std::size_t>> numbered;
  for (std::size_t cell = 0; cell < names.size(); ++cell) {
    if (!repeats[cell].empty()) numbered[fold_name(repeats[cell])].push_back(cell);
  }
  NameMatch match;
  std::vector<const ir::Field*> owners(names.size());
  for (const ir::Field& field : fields) {
    const std::string loose = fold_name(field.name);
    const auto& named = exact[field.name].empty() ? folded[loose] : exact[field.name];
    const auto& cells = named.empty() ? numbered[loose] : named;
    const bool is_wide = field.type.is_array() && (cells.empty() || runs.contains(field.name));
    ElementColumns elements = is_wide ? find_element_columns(names, field, fields, runs) : ElementColumns();
    if (is_wide ? elements.columns.empty() && elements.fault.empty() : cells.empty()) {
      match.missing.push_back("`" + field.name + "`");
      match.lacking.push_back(&field - fields.data());
      continue;
    }
    const std::vector<std::size_t>& element_cells = match.element_cells.emplace_back(std::move(elements.columns));
    if (is_wide) {
      if (!elements.fault.empty()) match.ambiguity = std::move(elements.fault);
      match.field_cells.push_back(element_cells.empty() ? 0 : std::ranges::max(element_cells));
      continue;
    }
    if (cells.size() > 1) {
      const bool repeated = names[cells[0]] == names[cells[1]] && !repeats[cells[0]].empty();
      match.ambiguity =
          fmt::format("columns {} and {} both name the field `{}`; {}rename one of them", cells[0] + 1, cells[1] + 1,
                      field.name, repeated ? fmt::format("declare `{0}_1` or `{0}_2`, or ", field.name) : "");
    } else if (const ir::Field* const owner = std::exchange(owners[cells[0]], &field)) {
      match.ambiguity = fmt::format("column {} could be the field `{}` or `{}`; spell it exactly", cells[0] + 1,
                                    owner->name, field.name);
    }
    match.field_cells.push_back(cells[0]);
  }
  return match;
}

}  // namespace cleave::io
