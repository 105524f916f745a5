#include "runtime/io/formats/parquet/matching.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_map>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/csv/header_names.hpp"
#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/formats/parquet/field_reader.hpp"

namespace cleave::io::parquet {

std::string list_some(const std::vector<std::string>& names) {
  constexpr std::size_t most_named = 20;
  std::vector<std::string> some;
  for (const std::string& name : names) {
    if (some.size() < most_named) some.push_back(columns::describe_text(name));
  }
  if (names.size() > most_named) some.push_back(fmt::format("and {} more", names.size() - most_named));
  return fmt::to_string(fmt::join(some, ", "));
}

NamedNodes::NamedNodes(const Schema& schema) {
  // Level by level, so that a column with a dot in its name hides what a struct holds under that path.
  std::unordered_map<std::string, std::size_t> depths;
  std::vector<std::size_t> level = schema.nodes.front().children;
  for (std::size_t depth = 0; !level.empty(); ++depth) {
    std::vector<std::size_t> below;
    for (const std::size_t number : level) {
      const Node& node = schema.nodes[number];
      std::string path = schema.path_of(node);
      if (!node.is_repeated() && !node.is_list() && !node.is_map()) {
        below.insert(below.end(), node.children.begin(), node.children.end());
      }
      if (depths.try_emplace(path, depth).first->second != depth) continue;
      nodes.push_back(number);
      names.push_back(std::move(path));
    }
    level = std::move(below);
  }
}

void match_fields(const Schema& schema, const Address& address, FileFields& fields, FileLayout& layout) {
  const NamedNodes named(schema);
  const NameMatch match = match_names(named.names, fields.list(), column_runs(address, fields.list()));
  std::vector<std::string> missing;
  for (std::size_t at = 0; at < match.lacking.size(); ++at) {
    if (fields.fallback(match.lacking[at]) == Fallback::None) missing.push_back(match.missing[at]);
  }
  if (!missing.empty()) {
    throw Unreadable(
        fmt::format("the file has no column for {}: it has {}; rename the field, or have `cleave schema` "
                    "declare every column",
                    fmt::join(missing, ", "), list_some(named.names)));
  }
  if (!match.ambiguity.empty()) throw Unreadable("the names of its columns are ambiguous: " + match.ambiguity);
  fields.leave_out(match.lacking);

  for (std::size_t number = 0; number < fields.list().size(); ++number) {
    const ir::Field& field = fields.list()[number];
    const std::vector<std::size_t>& elements = match.element_cells[number];
    const ir::Type taken = elements.empty() ? field.type : ir::Type{field.type.scalar};
    for (const std::size_t column : elements.empty() ? std::vector{match.field_cells[number]} : elements) {
      layout.nodes.push_back(named.nodes[column]);
      const std::string cause = mismatch(schema, schema.nodes[named.nodes[column]], taken);
      if (cause.empty()) continue;
      throw Unreadable(fmt::format("column `{}` cannot be read as `{}: {}`: {}", named.names[column], field.name,
                                   to_string(field.type), cause));
    }
    layout.node_ends.push_back(layout.nodes.size());
  }
}

}  // namespace cleave::io::parquet
