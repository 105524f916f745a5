#include "cli/verify/extra_columns.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>

#include "cli/schema/names.hpp"
#include "runtime/io/bell.hpp"
#include "runtime/io/formats/csv/header_names.hpp"
#include "runtime/io/schema/survey.hpp"

namespace cleave::cli {
namespace {

/// A column without a name, such as the index that pandas writes, states nothing about an output.
void add_cells(const io::CsvLayout& layout, std::set<std::string>& extra) {
  io::Record header{.max_cells = SIZE_MAX};
  io::split_record(layout.header_line, 0, true, layout, header);
  std::vector<std::string> names = io::names_in(layout.header_line, header, layout);
  for (const auto* const cells : {&layout.field_cells, &layout.element_cells}) {
    for (const std::size_t cell : *cells) {
      if (cell < names.size()) names[cell].clear();
    }
  }
  for (const std::string& name : names) {
    if (!io::fold_name(name).empty()) extra.insert(name);
  }
}

/// A field takes the key of its name, and with it all the keys within that.
void add_keys(const std::string& address, const std::vector<ir::Field>& fields, std::set<std::string>& extra) {
  std::set<std::string> taken;
  for (const ir::Field& field : fields) taken.insert(io::fold_name(field.name));
  const auto is_taken = [&](std::string path) {
    while (!taken.contains(path) && path.find('.') != std::string::npos) path.erase(path.rfind('.'));
    return taken.contains(path);
  };
  std::vector<std::string> labels;
  for (schema::Column& column : schema::survey_files(address, schema::program_naming()).columns) {
    labels.push_back(std::move(column.label));
  }
  const io::ColumnRuns runs = io::column_runs(io::Address(address), fields);
  for (const std::vector<std::size_t>& elements : io::match_names(labels, fields, runs).element_cells) {
    for (const std::size_t element : elements) taken.insert(io::fold_name(labels[element]));
  }
  for (const std::string& label : labels) {
    const std::string path = io::fold_name(label);
    // The survey lists an object whole if it is ever null or empty, although fields may reach into it.
    const auto within = taken.lower_bound(path + '.');
    if (!is_taken(path) && (within == taken.end() || !within->starts_with(path + '.'))) extra.insert(label);
  }
}

}  // namespace

std::vector<std::string> extra_columns(const std::string& address, const std::vector<ir::Field>& fields) {
  io::Bell bell;
  const std::unique_ptr<io::Source> source = io::open_source(address, fields, std::nullopt, bell.wake());
  std::set<std::string> extra;
  bool has_keys = false;
  while (const std::optional<io::Split> split = bell.next(*source)) {
    if (!split->first_line) continue;
    const io::Layout layout = io::decode_layout(split->layout);
    if (layout.format == "csv") add_cells(layout.as<io::CsvLayout>(), extra);
    has_keys = has_keys || layout.format.starts_with("json");
  }
  if (has_keys) add_keys(address, fields, extra);
  return {extra.begin(), extra.end()};
}

}  // namespace cleave::cli
