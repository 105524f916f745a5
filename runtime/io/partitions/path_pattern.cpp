#include "runtime/io/partitions/path_pattern.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "planner/ir/period.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/fields/folder_values.hpp"

namespace cleave::io {
namespace {

struct Braces {
  std::size_t begin;
  std::size_t end;
  std::string_view inside;
  std::optional<std::size_t> column;
};

std::vector<Braces> braces_in(std::string_view path, const std::vector<ir::Field>& fields) {
  std::vector<Braces> found;
  for (std::size_t at = 0, close = 0; (close = path.find('}', at)) != std::string_view::npos; at = close + 1) {
    const std::size_t open = path.rfind('{', close);
    if (open == std::string_view::npos || open < at) continue;
    Braces& braces = found.emplace_back(Braces{open, close + 1, path.substr(open + 1, close - open - 1), {}});
    const auto field = std::ranges::find(fields, braces.inside, &ir::Field::name);
    if (field != fields.end()) braces.column = field - fields.begin();
  }
  return found;
}

bool looks_like_column(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text.front())) == 0 &&
         std::ranges::all_of(text, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; });
}

bool hive_escapes(char letter) {
  return static_cast<unsigned char>(letter) < ' ' ||
         std::string_view("\"#%'*/:=?\\\x7f{[]^").find(letter) != std::string_view::npos;
}

/// A midnight is its date alone.
std::string spell_key(const columns::Column& column, std::size_t row) {
  constexpr std::string_view midnight = "T00:00:00Z";
  std::string text;
  columns::format_cell(text, column, row);
  if (column.type.scalar == ir::Scalar::Time && text.ends_with(midnight)) text.resize(text.size() - midnight.size());
  return text;
}

}  // namespace

std::optional<PathPattern> PathPattern::of(const Address& address, const std::vector<ir::Field>& fields) {
  const std::string& path = address.target();
  std::vector<Braces> named = braces_in(path, fields);
  std::erase_if(named, [](const Braces& braces) { return !braces.column; });
  if (named.empty() || address.is_socket()) return {};
  PathPattern pattern;
  std::size_t at = path.rfind('/', named.front().begin) + 1;
  pattern.folder_ = path.substr(0, at);
  pattern.below_ = path.substr(at);
  if (const auto unknown = unknown_in_braces(pattern.below_, fields)) address.refuse(*unknown);
  for (const Braces& braces : named) {
    pattern.slots_.push_back({path.substr(at, braces.begin - at), *braces.column});
    at = braces.end;
  }
  pattern.tail_ = path.substr(at);
  pattern.settle_slots(address, fields);
  pattern.make_globs();
  if (address.option("others")) {
    pattern.others_ = address.choice("others", "remove", "keep", false) ? Others::Remove : Others::Keep;
  }
  if (path.ends_with('/')) address.refuse(fmt::format("name the file in each folder too, as in '{}rows.csv'", path));
  for (const std::string& glob : pattern.globs_) {
    if (glob.empty() || glob == "." || glob == "..")
      address.refuse("no `.`, `..` or `//` may follow a column in braces");
  }
  pattern.period_ = ir::period_among(fields);
  for (std::size_t column = 0; column < pattern.period_.value_or(fields.size()); ++column) {
    const bool is_key = std::ranges::count(pattern.slots_, column, &Slot::column) != 0;
    (is_key ? pattern.keys_ : pattern.kept_).push_back(column);
    if (!is_key) pattern.kept_fields_.push_back(fields[column]);
  }
  if (pattern.kept_.empty()) {
    address.refuse("every column is in the path, which leaves none for the files; add one, or copy one with `set`");
  }
  return pattern;
}

void PathPattern::settle_slots(const Address& address, const std::vector<ir::Field>& fields) {
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    Slot& slot = slots_[index];
    const ir::Field& field = fields[slot.column];
    if (field.type.is_array()) address.refuse(fmt::format("`{}` is an array, which cannot name a file", field.name));
    const bool is_last = index + 1 == slots_.size();
    const std::string& after = is_last ? tail_ : slots_[index + 1].lead;
    if (!is_last && after.empty()) {
      address.refuse(fmt::format("`{}` and `{}` would run together in a name; put a `_` between them", field.name,
                                 fields[slots_[index + 1].column].name));
    }
    slot.starts_name = slot.lead.empty() || slot.lead.ends_with('/');
    const bool shares_name = !is_last && after.find('/') == std::string::npos;
    // A date always has its two hyphens, so they can be told from one that follows it.
    if (shares_name && (field.type.scalar == ir::Scalar::Str || after.front() != '-')) slot.fence = after.front();
  }
}

void PathPattern::make_globs() {
  globs_.emplace_back();
  const auto add_literal = [&](std::string_view text) {
    for (const char letter : text) {
      if (letter == '/') {
        globs_.emplace_back();
        continue;
      }
      if (std::string_view("*?[\\").find(letter) != std::string_view::npos) globs_.back() += '\\';
      globs_.back() += letter;
    }
  };
  for (const Slot& slot : slots_) {
    add_literal(slot.lead);
    globs_.back() += '*';
  }
  add_literal(tail_);
}

void PathPattern::append_path(std::string& path, const columns::Batch& batch, std::size_t row) const {
  for (const Slot& slot : slots_) {
    path += slot.lead;
    const columns::Column& column = batch.columns[slot.column];
    // No value is spelled as these are, since its `%` would be escaped.
    if (column.is_null(row)) {
      path += slot.starts_name ? "%null" : null_folder_value;
      continue;
    }
    const std::string text = spell_key(column, row);
    if (text.empty() && slot.starts_name) path += "%empty";
    const bool escapes_first = text == null_folder_value || (slot.starts_name && text.find_first_of("._") == 0);
    for (std::size_t at = 0; at < text.size(); ++at) {
      if (hive_escapes(text[at]) || text[at] == slot.fence || (at == 0 && escapes_first)) {
        path += fmt::format("%{:02X}", static_cast<unsigned char>(text[at]));
      } else {
        path += text[at];
      }
    }
  }
  path += tail_;
}

bool PathPattern::fits(std::size_t level, const std::string& name) const {
  return level < globs_.size() && ::fnmatch(globs_[level].c_str(), name.c_str(), FNM_PERIOD) == 0;
}

bool PathPattern::fits(std::string_view path) const {
  std::size_t level = 0;
  for (const std::filesystem::path& name : std::filesystem::path(path)) {
    if (!fits(level++, name)) return false;
  }
  return level == depth();
}

bool PathPattern::is_labelled() const {
  return std::ranges::all_of(slots_, [](const Slot& slot) { return slot.lead.ends_with('='); });
}

std::optional<std::string> unknown_in_braces(std::string_view path, const std::vector<ir::Field>& fields) {
  for (const Braces& braces : braces_in(path, fields)) {
    if (braces.column || !looks_like_column(braces.inside)) continue;
    std::vector<std::string_view> names(fields.size());
    std::ranges::transform(fields, names.begin(), &ir::Field::name);
    return fmt::format("`{{{}}}` is no column of this output, which has `{}`", braces.inside, fmt::join(names, "`, `"));
  }
  return {};
}

}  // namespace cleave::io
