#include "runtime/io/schema/merging.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/fields/folder_values.hpp"
#include "runtime/io/formats/csv/header_names.hpp"

namespace cleave::schema {
namespace {

void allow_null(Column& column) {
  if (column.fixed) column.fixed->optional = true;
  column.profile.see_null();
}

/// The verdict is final, since the column's profile is of another layout than the merged survey's.
void fix_type(Column& column, const io::TextLayout& layout) {
  if (column.fixed) return;
  Verdict verdict = column.profile.judge(layout);
  column.fixed = std::move(verdict.type);
  column.note = std::move(verdict.note);
  column.profile = {};
}

class Merger {
 public:
  explicit Merger(const Survey& first) : layout_(first.layout), naming_(first.naming) {}

  void add(Part& part) {
    const std::size_t first_file = paths_.size();
    paths_.insert(paths_.end(), part.paths.begin(), part.paths.end());
    for (Column& column : part.survey.columns) {
      const std::vector<std::size_t> holders = std::move(column.holders);
      Entry* entry = find(column.name.empty() ? column.label : column.name);
      if (entry != nullptr && entry->held.size() <= first_file) {
        join(*entry, column, part);
      } else {
        const bool declared = column.fixed.has_value();
        const bool has_values = declared || column.profile.has_values();
        if (first_file != 0) fix_type(column, part.survey.layout);
        entry = &append({std::move(column), declared, has_values});
      }
      entry->held.resize(first_file, false);
      entry->held.resize(paths_.size(), holders.empty());
      for (const std::size_t file : holders) entry->held[first_file + file] = true;
    }
  }

  std::vector<Column> finish(const std::string& target) && {
    for (std::size_t file = 0; file < paths_.size(); ++file) {
      if (paths_[file] != target) see_folders(file);
    }
    std::vector<Column> columns;
    columns.reserve(entries_.size());
    for (Entry& entry : entries_) {
      if (std::cmp_less(std::ranges::count(entry.held, true), paths_.size())) allow_null(entry.column);
      if (entry.of_folders) fix_type(entry.column, folder_layout());
      columns.push_back(std::move(entry.column));
    }
    return columns;
  }

 private:
  struct Entry {
    Column column;
    bool declared = false;  ///< Some file has a type for it, and is not read as another.
    bool has_values = true;
    bool of_folders = false;   ///< No file has it.
    std::vector<bool> held{};  ///< For each file, whether that or a folder above it has the column.
  };

  Entry* find(const std::string& name) {
    if (const auto exact = by_name_.find(name); exact != by_name_.end()) return &entries_[exact->second];
    const auto loose = by_folded_name_.find(io::fold_name(name));
    return loose == by_folded_name_.end() ? nullptr : &entries_[loose->second];
  }

  Entry& append(Entry entry) {
    const std::string& name = entry.column.name.empty() ? entry.column.label : entry.column.name;
    by_name_.emplace(name, entries_.size());
    by_folded_name_.emplace(io::fold_name(name), entries_.size());
    return entries_.emplace_back(std::move(entry));
  }

  void join(Entry& entry, Column& other, const Part& part) {
    const bool declared = other.fixed.has_value();
    if (!declared && !other.profile.has_values()) return allow_null(entry.column);
    fix_type(entry.column, layout_);
    fix_type(other, part.survey.layout);
    ir::Type& type = *entry.column.fixed;
    const bool optional = type.optional || other.fixed->optional;
    std::optional<ir::Type> common = entry.has_values ? common_type(type, *other.fixed) : other.fixed;
    if (!common && (declared || entry.declared)) {
      throw RunError(fmt::format(
          "{}: error: `{}` is {} here, but {} in the files before; ask for the schema of each kind of file apart",
          part.paths.front(), other.label, to_string(*other.fixed), to_string(type)));
    }
    if (!common || !entry.has_values) entry.column.note = common ? other.note : "its files differ in its type";
    type = common.value_or(ir::Type{ir::Scalar::Str});
    type.optional = optional;
    entry.declared = entry.declared || declared;
    entry.has_values = true;
  }

  [[nodiscard]] io::TextLayout folder_layout() const {
    io::TextLayout layout = layout_;
    layout.tabular = true;
    return layout;
  }

  void see_folders(std::size_t file) {
    const std::vector<io::FolderValue> folders = io::folder_values(paths_[file]);
    for (const io::FolderValue& folder : folders) {
      if (find(folder.name) != nullptr) continue;
      append({.column = {folder.name, naming_.is_writable(folder.name) ? folder.name : ""}, .of_folders = true});
    }
    for (auto folder = folders.rbegin(); folder != folders.rend(); ++folder) {
      Entry& entry = *find(folder->name);
      entry.held.resize(paths_.size(), false);
      if (entry.held[file]) continue;
      entry.held[file] = true;
      if (!folder->value) {
        allow_null(entry.column);
      } else if (!entry.column.fixed) {
        entry.column.profile.see_text(folder_layout(), *folder->value);
      }
    }
  }

  io::TextLayout layout_;
  Naming naming_;
  std::vector<std::string> paths_;
  std::vector<Entry> entries_;
  std::map<std::string, std::size_t> by_name_;
  std::map<std::string, std::size_t> by_folded_name_;
};

}  // namespace

std::optional<ir::Type> common_type(const ir::Type& one, const ir::Type& other) {
  const auto [low, high] = std::minmax(one.scalar, other.scalar);
  const auto is_exact = [](ir::Scalar scalar) { return is_integer(scalar) || is_decimal(scalar); };
  const auto is_numeric = [](ir::Scalar scalar) { return is_number(scalar) || is_decimal(scalar); };
  if (one.shape != other.shape || (low != high && !(is_numeric(low) && is_numeric(high)))) return {};
  // Among the exact types, the later has more digits after the point, or more before it.
  const bool has_both = low == high || (is_exact(low) && is_exact(high));
  return ir::Type{has_both ? high : ir::Scalar::F64, one.shape, one.optional || other.optional};
}

Survey merge_parts(std::vector<Part> parts) {
  Merger merger(parts.front().survey);
  for (Part& part : parts) merger.add(part);
  Survey survey = std::move(parts.front().survey);
  for (const Part& part : std::span(parts).subspan(1)) {
    survey.notes.insert(survey.notes.end(), part.survey.notes.begin(), part.survey.notes.end());
  }
  survey.columns = std::move(merger).finish(io::Address(survey.address).target());
  return survey;
}

}  // namespace cleave::schema
