#include "runtime/io/header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "runtime/data/spelling.hpp"
#include "runtime/io/collector.hpp"
#include "runtime/io/records.hpp"

namespace cleave::io {
namespace {

/// The header starts within so many bytes, and is no longer than four times that.
constexpr std::size_t searched_bytes = std::size_t{1} << 20;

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
  const std::vector<std::string> repeats = number_repeats(names);
  std::unordered_map<std::string, std::vector<std::size_t>> numbered;
  for (std::size_t cell = 0; cell < names.size(); ++cell) {
    if (!repeats[cell].empty()) numbered[fold_name(repeats[cell])].push_back(cell);
  }
  Match match;
  std::vector<const graph::Field*> owners(names.size());
  for (const graph::Field& field : fields) {
    const std::string loose = fold_name(field.name);
    const auto& named = exact[field.name].empty() ? folded[loose] : exact[field.name];
    const auto& cells = named.empty() ? numbered[loose] : named;
    if (cells.empty()) {
      match.missing.push_back("`" + field.name + "`");
      continue;
    }
    if (cells.size() > 1) {
      const bool repeated = names[cells[0]] == names[cells[1]] && !repeats[cells[0]].empty();
      match.ambiguity =
          fmt::format("columns {} and {} both name the field `{}`; {}rename one of them", cells[0] + 1, cells[1] + 1,
                      field.name, repeated ? fmt::format("declare `{0}_1` or `{0}_2`, or ", field.name) : "");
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

/// Splits the next record at or after `at` that is not blank. False if none ends within the searched bytes.
bool peek_row(Feed& feed, std::size_t at, const Layout& layout, Record& record) try {
  while (true) {
    const std::string_view text = feed.text().substr(0, searched_bytes);
    const bool all = feed.final() && text.size() < searched_bytes;
    if (all && at == text.size()) return false;
    split_record(text, at, all, layout, record);
    if (record.kind == Record::Kind::Incomplete) {
      if (text.size() == searched_bytes) return false;
      feed.more();
    } else if (record.kind == Record::Kind::Empty || data::trim_blanks(text.substr(at, record.end - at)).empty()) {
      at = record.end;
    } else {
      return record.kind == Record::Kind::Cells;
    }
  }
} catch (const Ended&) {
  return false;
}

/// The number of cells up to the last that is not empty.
std::size_t filled_cells(const Record& record) {
  std::size_t count = record.count;
  while (count > 0 && record.cells[count - 1].begin == record.cells[count - 1].end) --count;
  return count;
}

std::string explain_missing(const std::vector<std::string>& missing, std::string_view line) {
  std::string_view cure = "rename the field or the column, name the separator with `sep=`, or give `header=no`";
  if (line.starts_with('{')) cure = "for a JSON object on each line add `format=jsonl`";
  if (line.starts_with('[')) cure = "for a JSON array add `format=json`";
  if (!is_utf8(line) || line.find('\0') != std::string_view::npos) {
    cure = "it is not UTF-8 text, so name the file's encoding, as in `encoding=windows-1252` or `encoding=utf-16le`";
  }
  return fmt::format("the header has no column for {}: the nearest line is {}; {}", fmt::join(missing, ", "),
                     data::describe_text(data::trim_blanks(line)), cure);
}

}  // namespace

std::string fold_name(std::string_view name) { return fold(data::trim_blanks(name), " _"); }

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
    numbered[cell] = fmt::format("{}_{}", data::trim_blanks(names[cell]), ++count.met);
  }
  return numbered;
}

std::vector<std::string> names_in(std::string_view text, const Record& record) {
  std::vector<std::string> names;
  for (const Record::Cell& cell : record.cells) {
    std::string& name = names.emplace_back(text.substr(cell.begin, cell.end - cell.begin));
    if (cell.quoted) name.resize(unescape(name.data(), name.size()));
  }
  return names;
}

bool is_padded(std::string_view line, char separator) {
  line = data::trim_blanks(line);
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
        layout.padded = is_padded(first_line(feed.text()), separator);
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
        fail_at(name, feed.line(), "some lines end in a carriage return alone; convert them, as with `tr '\\r' '\\n'`");
      }
      Match match = match_names(names_in(feed.text(), record), fields);
      if (match.missing.empty() && record.kind == Record::Kind::Cells) {
        if (!match.ambiguity.empty()) fail_at(name, feed.line(), "the header is ambiguous: " + match.ambiguity);
        layout.cells = record.count;
        layout.field_cells = std::move(match.field_cells);
        feed.consume(record.end);
        return allow_trailing_separators(feed, filled_cells(record), layout);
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

void allow_trailing_separators(Feed& feed, std::size_t named_cells, Layout& layout) {
  for (const std::size_t cell : layout.field_cells) named_cells = std::max(named_cells, cell + 1);
  Record row{.most_cells = SIZE_MAX};
  const auto differs_by_separators = [&](std::size_t at) {
    return peek_row(feed, at, layout, row) && row.count != layout.cells && row.count >= named_cells &&
           filled_cells(row) <= layout.cells;
  };
  if (!differs_by_separators(0)) return;
  const std::size_t cells = row.count;
  if (!differs_by_separators(row.end) || row.count != cells) return;
  layout.spare_cells = cells - std::min(cells, layout.cells);
  layout.cells = cells;
}

std::optional<std::string> take_header(std::string_view line, const std::vector<graph::Field>& fields,
                                       bool any_separator, Layout& layout) {
  Layout tried = layout;
  Record record{.most_cells = SIZE_MAX};
  std::vector<std::string> missing;
  for (const char separator : separators_to_try(layout, any_separator)) {
    tried.separator = separator;
    tried.padded = is_padded(line, separator);
    split_record(line, 0, true, tried, record);
    Match match = match_names(names_in(line, record), fields);
    if (!match.missing.empty()) {
      if (missing.empty() || match.missing.size() < missing.size()) missing = std::move(match.missing);
      continue;
    }
    if (record.kind != Record::Kind::Cells) return "is no header: a quote is not closed where its cell ends";
    if (!match.ambiguity.empty()) return "is an ambiguous header: " + match.ambiguity;
    layout = std::move(tried);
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
