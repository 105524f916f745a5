#include "runtime/io/formats/csv/dialect.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/csv/header.hpp"
#include "runtime/io/formats/csv/records.hpp"
#include "runtime/io/schema/profile.hpp"

namespace cleave::schema {
namespace {

constexpr std::size_t sampled_rows = 1000;

struct SampleRow {
  std::size_t offset = 0;
  std::vector<std::string> cells;  ///< None if its quotes are wrong.
  bool hashed = false;             ///< It starts with `#`.
};
using SampleRows = std::span<const SampleRow>;

/// The start of a file, as one separator splits it.
struct Sample {
  io::CsvLayout layout;
  std::vector<SampleRow> rows;
  std::size_t width = 1;     ///< The commonest number of cells above one, if any row has more.
  std::size_t agreeing = 0;  ///< The rows of that width.
};

bool is_empty_from(const SampleRow& row, std::size_t column) {
  return row.cells.size() <= column || std::ranges::all_of(std::span(row.cells).subspan(column), &std::string::empty);
}

Profile profile_of(const io::CsvLayout& layout, SampleRows rows, std::size_t width, std::size_t column) {
  Profile profile;
  for (const SampleRow& row : rows) {
    if (row.cells.size() == width) profile.see_text(layout, row.cells[column]);
  }
  return profile;
}

/// Whether the row ends in two or more years that follow one another, as the header of a table by year does.
bool ends_in_years(const SampleRow& row) {
  if (row.cells.size() < 3) return false;
  const std::int64_t last = columns::parse_i64(row.cells.back()).value_or(0);
  return last > 1900 && last < 2100 && columns::parse_i64(row.cells.end()[-2]) == last - 1 &&
         !columns::parse_f64(row.cells.front());
}

enum class FirstRow : std::uint8_t { Header, LikelyHeader, Data };

/// A header shows by a cell that is unlike the typed column below it.
FirstRow judge_first_row(const io::CsvLayout& layout, SampleRows rows) {
  const std::size_t width = rows.front().cells.size();
  bool like_data = false;
  for (std::size_t column = 0; column < width; ++column) {
    const Profile first = profile_of(layout, rows.first(1), width, column);
    const Profile rest = profile_of(layout, rows.subspan(1), width, column);
    if (first.has_values() && rest.is_typed() && !first.is_like(rest)) return FirstRow::Header;
    like_data = like_data || first.is_like(rest) || (rows.size() == 1 && first.is_typed());
  }
  return like_data && !ends_in_years(rows.front()) ? FirstRow::Data : FirstRow::LikelyHeader;
}

/// Gives a header the width of its rows, if only separators at the ends of the lines set them apart.
void align_header(Sample& sample) {
  const auto first =
      std::ranges::find(sample.rows, sample.width, [](const SampleRow& row) { return row.cells.size(); });
  if (sample.agreeing < 2 || first == sample.rows.begin()) return;
  std::vector<std::string>& header = first[-1].cells;
  const std::size_t shared = std::min(header.size(), sample.width);
  if (shared < 2 || header[shared - 1].empty()) return;
  if (!std::all_of(first - 1, sample.rows.end(), [&](const SampleRow& row) { return is_empty_from(row, shared); }))
    return;
  header.resize(sample.width);
  ++sample.agreeing;
}

/// A statement may start with more lines such as `Account,0001` than its table has rows.
void prefer_table_below_facts(Sample& sample) {
  if (sample.rows.empty() || sample.width != 2) return;
  const std::size_t width = sample.rows.back().cells.size();
  const auto table = std::ranges::find_if(sample.rows, [](const SampleRow& row) { return row.cells.size() > 2; });
  const auto fits = [&](const SampleRow& row) { return row.cells.size() == width && !is_empty_from(row, 2); };
  if (sample.rows.end() - table < 2 || std::cmp_greater(table - sample.rows.begin(), max_titles) ||
      !std::all_of(table, sample.rows.end(), fits) ||
      judge_first_row(sample.layout, SampleRows(table, sample.rows.end())) != FirstRow::Header) {
    return;
  }
  sample.width = width;
  sample.agreeing = sample.rows.end() - table;
}

Sample split_sample(std::string_view text, bool final, const io::CsvLayout& layout) {
  Sample sample{layout};
  io::Record record{.max_cells = SIZE_MAX};
  std::map<std::size_t, std::size_t> widths;
  for (std::size_t at = 0; at < text.size() && sample.rows.size() < sampled_rows; at = record.end) {
    sample.layout.padded = layout.header && io::is_padded(text.substr(at, text.find('\n', at) - at), layout.separator);
    io::split_record(text, at, final, sample.layout, record);
    if (record.kind == io::Record::Kind::Incomplete) break;
    if (record.kind == io::Record::Kind::Empty || columns::trim_blanks(text.substr(at, record.end - at)).empty())
      continue;
    SampleRow& row = sample.rows.emplace_back(SampleRow{.offset = at, .hashed = text[at] == '#'});
    if (record.kind != io::Record::Kind::Cells) continue;
    row.cells = io::names_in(text, record);
    if (record.count > 1 && ++widths[record.count] > sample.agreeing) {
      sample.width = record.count;
      sample.agreeing = widths[record.count];
    }
  }
  if (layout.header) {
    prefer_table_below_facts(sample);
    align_header(sample);
  }
  return sample;
}

/// Lines that start with `#` are comments if one does not fit the table, and none looks like a row inside it. Among
/// such comments, a row that starts with `# ` has been commented out.
Sample take_sample(std::string_view text, bool final, io::CsvLayout layout, char separator) {
  layout.separator = separator;
  Sample plain = split_sample(text, final, layout);
  if (!layout.comment.empty() || std::ranges::none_of(plain.rows, &SampleRow::hashed)) return plain;
  layout.comment.assign(1, '#');
  Sample commented = split_sample(text, final, layout);
  if (commented.rows.empty()) return plain;
  bool misfit = false;
  bool misfit_inside = false;
  bool row_inside = false;
  for (const SampleRow& row : plain.rows) {
    if (!row.hashed) continue;
    const bool spaced = text.substr(row.offset).starts_with("# ");
    const bool fits = row.cells.size() == commented.width && !(spaced && (commented.width == 1 || separator == ' '));
    const bool inside = row.offset > commented.rows.front().offset;
    if (fits && inside && !spaced) return plain;
    misfit = misfit || !fits;
    misfit_inside = misfit_inside || (inside && !fits);
    row_inside = row_inside || (inside && fits);
  }
  return (row_inside ? misfit_inside : misfit) ? commented : plain;
}

std::size_t filled_cells(const SampleRow& row) {
  return std::ranges::count_if(row.cells, [](const std::string& cell) { return !columns::trim_blanks(cell).empty(); });
}

/// Passes over the titles that a spreadsheet has padded to the table's width, if a header follows them.
SampleRows skip_padded_titles(const io::CsvLayout& layout, SampleRows rows) {
  const std::size_t width = rows.front().cells.size();
  std::size_t most = 0;
  for (const SampleRow& row : rows) most = std::max(most, filled_cells(row));
  const auto has_value = [&](const SampleRow& row) {
    for (std::size_t column = 0; column < width; ++column) {
      if (profile_of(layout, {&row, 1}, width, column).is_typed()) return true;
    }
    return false;
  };
  const auto is_title = [&](const SampleRow& row) {
    if (row.cells.size() != width) return true;
    const std::size_t filled = filled_cells(row);
    return row.cells.back().empty() && filled < most && (2 * filled <= most || has_value(row));
  };
  const SampleRows rest(std::ranges::find_if_not(rows, is_title), rows.end());
  if (rest.empty() || rest.size() == rows.size()) return rows;
  const FirstRow first = judge_first_row(layout, rest);
  return first == FirstRow::Header || (first == FirstRow::LikelyHeader && filled_cells(rows.front()) == 1) ? rest
                                                                                                           : rows;
}

/// `rows` are the end of the sample's.
Dialect dialect_from(const Sample& sample, SampleRows rows, const io::Address& address) {
  const bool given = address.option("header").has_value();
  const FirstRow first = judge_first_row(sample.layout, rows);
  const bool header = given ? sample.layout.header : first != FirstRow::Data;
  std::vector<std::string> cells = rows.front().cells;
  const auto lacks_last = [&](const SampleRow& row) { return is_empty_from(row, cells.size() - 1); };
  while (header && cells.size() > 1 && std::ranges::all_of(rows, lacks_last)) cells.pop_back();
  return {.separator = sample.layout.separator,
          .comment = sample.layout.comment,
          .header = header,
          .header_in_doubt = !given && first != FirstRow::Header,
          .cells = std::move(cells),
          .offset = rows.front().offset,
          .titles = sample.rows.size() - rows.size()};
}

/// Nothing unless nearly all rows below the titles have the same number of cells, and more than one.
std::optional<Dialect> regular_table(const Sample& sample, const io::Address& address, bool named) {
  if (sample.agreeing < std::clamp<std::size_t>(sample.rows.size(), 1, 2)) return {};
  const auto fits = [&](const SampleRow& row) { return row.cells.size() == sample.width; };
  SampleRows rows(std::ranges::find_if(sample.rows, fits), sample.rows.end());
  const std::size_t titles = sample.rows.size() - rows.size();
  if (rows.size() - sample.agreeing > std::max<std::size_t>(rows.size() / 4, 1)) return {};
  if (sample.layout.separator == ' ' && !named) {
    // Any text has blanks, so they separate only where every row agrees and some column holds numbers.
    const auto is_number = [](const std::string& cell) { return columns::parse_f64(cell).has_value(); };
    if (sample.agreeing != sample.rows.size() || std::ranges::none_of(rows.back().cells, is_number)) return {};
  }
  if (sample.layout.header) rows = skip_padded_titles(sample.layout, rows);
  Dialect dialect = dialect_from(sample, rows, address);
  // Only a header lets the reader pass over titles.
  if (dialect.titles != 0 && !dialect.header && address.option("bad") != "skip") return {};
  if (dialect.header_in_doubt && titles >= sample.agreeing) return {};
  return dialect;
}

}  // namespace

std::optional<Dialect> find_dialect(std::string_view text, bool final, const io::Address& address,
                                    std::string_view path, const io::CsvLayout& layout,
                                    std::optional<char> named_separator) {
  // Of two that split the rows equally well, the rarer in ordinary text wins: in `a;1,5` the comma is a decimal mark.
  const std::string separators = named_separator ? std::string(1, *named_separator) : "\t;|, ";
  std::optional<Dialect> best;
  std::size_t max_agreeing = 0;
  std::optional<Sample> narrow;
  for (const char separator : separators) {
    if (separator == ' ' && best) break;
    Sample sample = take_sample(text, final, layout, separator);
    if (auto table = sample.agreeing > max_agreeing ? regular_table(sample, address, named_separator.has_value())
                                                    : std::nullopt) {
      best = std::move(table);
      max_agreeing = sample.agreeing;
    }
    const auto single = [](const SampleRow& row) { return row.cells.size() == 1; };
    if (!sample.rows.empty() && std::ranges::all_of(sample.rows, single) &&
        (!narrow || separator == layout.separator)) {
      narrow = std::move(sample);
    }
  }
  if (best) return best;

  // What is said to be CSV is a table from its first row on, so that reading it names the row that does not fit.
  const std::string name = io::fold(path);
  const bool said = address.option("format") || named_separator || address.option("header") ||
                    address.option("decimal") || name.find(".csv") != std::string::npos ||
                    name.find(".tsv") != std::string::npos;
  const std::string usual_first =
      named_separator ? separators : layout.separator + separators.substr(0, separators.find(' '));
  std::optional<Dialect> first_row;
  for (const char separator : said ? usual_first : "") {
    const Sample sample = take_sample(text, final, layout, separator);
    if (sample.rows.empty() || sample.rows.front().cells.size() <= (first_row ? first_row->cells.size() : 0)) continue;
    first_row = dialect_from(sample, sample.rows, address);
  }
  if (!narrow || (first_row && first_row->cells.size() > 1)) return first_row;
  if (!said &&
      !profile_of(layout, SampleRows(narrow->rows).subspan(narrow->rows.size() > 1 ? 1 : 0), 1, 0).is_typed()) {
    return {};
  }
  return dialect_from(*narrow, narrow->rows, address);
}

}  // namespace cleave::schema
