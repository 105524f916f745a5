#include "runtime/io/header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "runtime/data/spelling.hpp"
#include "runtime/io/records.hpp"

namespace cleave::io {
namespace {

/// The header starts within so many bytes, and is no longer than four times that.
constexpr std::size_t searched_bytes = std::size_t{1} << 20;

std::string fold_name(std::string_view name) { return fold(data::trim_blanks(name), " _"); }

std::vector<std::string> names_in(std::string_view text, const Record& record) {
  std::vector<std::string> names;
  for (const Record::Cell& cell : record.cells) {
    std::string& name = names.emplace_back(text.substr(cell.begin, cell.end - cell.begin));
    if (cell.quoted) name.resize(unescape(name.data(), name.size()));
  }
  return names;
}

/// How well one line serves as the header.
struct Match {
  std::vector<std::size_t> field_cells;
  std::vector<std::string> missing;
  std::string ambiguity;
};

Match match_names(const std::vector<std::string>& names, const std::vector<graph::Field>& fields) {
  std::unordered_map<std::string_view, std::vector<std::size_t>> exact;
  std::unordered_map<std::string, std::vector<std::size_t>> folded;
  for (const graph::Field& field : fields) exact[field.name];
  for (std::size_t cell = 0; cell < names.size(); ++cell) {
    const auto named = exact.find(names[cell]);
    (named != exact.end() ? named->second : folded[fold_name(names[cell])]).push_back(cell);
  }
  Match match;
  std::vector<const graph::Field*> owners(names.size());
  for (const graph::Field& field : fields) {
    const auto& cells = exact[field.name].empty() ? folded[fold_name(field.name)] : exact[field.name];
    if (cells.empty()) {
      match.missing.push_back("`" + field.name + "`");
      continue;
    }
    if (cells.size() > 1) {
      match.ambiguity = fmt::format("columns {} and {} both name the field `{}`; rename one of them", cells[0] + 1,
                                    cells[1] + 1, field.name);
    } else if (const graph::Field* const owner = std::exchange(owners[cells[0]], &field)) {
      match.ambiguity = fmt::format("column {} could be the field `{}` or `{}`; spell it exactly", cells[0] + 1,
                                    owner->name, field.name);
    }
    match.field_cells.push_back(cells[0]);
  }
  return match;
}

/// In order of preference, since a header of one column fits them all.
std::string separators_to_try(const Layout& layout, bool any_separator) {
  std::string separators(1, layout.separator);
  if (!any_separator) return separators;
  for (const char other : {',', ';', '\t', '|'}) {
    if (other != layout.separator) separators += other;
  }
  if (layout.decimal == ',') separators.erase(separators.find(','), 1) += ',';
  return separators;
}

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

bool has_bare_return(std::string_view line) {
  bool quoted = false;
  for (const char letter : data::trim_blanks(line)) {
    if (letter == '"') quoted = !quoted;
    if (letter == '\r' && !quoted) return true;
  }
  return false;
}

std::string explain_missing(const std::vector<std::string>& missing, std::string_view line) {
  std::string_view cure = "rename the field or the column, name the separator with `sep=`, or give `header=no`";
  if (line.find('\0') != std::string_view::npos) cure = "if the file is UTF-16, add `encoding=utf-16`";
  return fmt::format("the header has no column for {}: the nearest line is {}; {}", fmt::join(missing, ", "),
                     data::describe_text(data::trim_blanks(line)), cure);
}

}  // namespace

void read_header(Feed& feed, const std::string& name, const std::vector<graph::Field>& fields, bool any_separator,
                 Layout& layout) {
  const std::string separators = separators_to_try(layout, any_separator);
  Record record{.most_cells = SIZE_MAX};
  std::size_t fewest_missing = SIZE_MAX;
  std::int64_t nearest_line = 0;
  std::string complaint;
  while (!(feed.final() && feed.text().empty()) && (complaint.empty() || feed.offset() < searched_bytes)) {
    for (const char separator : separators) {
      layout.separator = separator;
      while (true) {
        const bool all = feed.final() || feed.text().size() > 4 * searched_bytes;
        split_record(feed.text(), 0, all, layout, record);
        if (record.kind != Record::Kind::Incomplete) break;
        try {
          feed.more();
        } catch (const Ended&) {
          if (complaint.empty()) throw;
          fail_at(name, nearest_line, complaint);
        }
      }
      const std::string_view line = first_line(feed.text());
      if (record.kind == Record::Kind::Empty || data::trim_blanks(line).empty()) break;
      if (has_bare_return(line)) {
        fail_at(name, feed.line(), "lines end in a carriage return alone; convert them, as with `tr '\\r' '\\n'`");
      }
      Match match = match_names(names_in(feed.text(), record), fields);
      if (match.missing.empty() && record.kind == Record::Kind::Cells) {
        if (!match.ambiguity.empty()) fail_at(name, feed.line(), "the header is ambiguous: " + match.ambiguity);
        layout.cells = record.count;
        layout.field_cells = std::move(match.field_cells);
        feed.consume(record.end);
        return;
      }
      if (match.missing.size() < fewest_missing) {
        fewest_missing = match.missing.size();
        nearest_line = feed.line();
        complaint = match.missing.empty() ? "a quote in the header is not closed where its cell ends"
                                          : explain_missing(match.missing, line);
      }
    }
    feed.consume(std::min(first_line(feed.text()).size() + 1, feed.text().size()));
  }
  if (!complaint.empty()) fail_at(name, nearest_line, complaint);
}

std::optional<std::string> take_header(std::string_view line, const std::vector<graph::Field>& fields,
                                       bool any_separator, Layout& layout) {
  Layout tried = layout;
  Record record{.most_cells = SIZE_MAX};
  std::vector<std::string> missing;
  for (const char separator : separators_to_try(layout, any_separator)) {
    tried.separator = separator;
    split_record(line, 0, true, tried, record);
    Match match = match_names(names_in(line, record), fields);
    if (!match.missing.empty()) {
      if (missing.empty() || match.missing.size() < missing.size()) missing = std::move(match.missing);
      continue;
    }
    if (record.kind != Record::Kind::Cells) return "is no header: a quote is not closed where its cell ends";
    if (!match.ambiguity.empty()) return "is an ambiguous header: " + match.ambiguity;
    layout.separator = separator;
    layout.cells = record.count;
    layout.field_cells = std::move(match.field_cells);
    return {};
  }
  return fmt::format(
      "is no header, having no column for {}; each client must start with one, unless the address has `header=no` or "
      "`format=jsonl`",
      fmt::join(missing, ", "));
}

}  // namespace cleave::io
