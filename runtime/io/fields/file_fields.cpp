#include "runtime/io/fields/file_fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/io/fields/folder_values.hpp"
#include "runtime/io/formats/csv/header_names.hpp"

namespace cleave::io {
namespace {

/// The innermost folder with the field's very name, or else with one that matches as a header's cell would.
const FolderValue* folder_for(const ir::Field& field, const std::vector<FolderValue>& folders) {
  if (folders.empty()) return nullptr;
  const auto exact = std::ranges::find(folders.rbegin(), folders.rend(), field.name, &FolderValue::name);
  if (exact != folders.rend()) return &*exact;
  const std::string folded = fold_name(field.name);
  const auto loose = std::ranges::find(folders.rbegin(), folders.rend(), folded,
                                       [](const FolderValue& folder) { return fold_name(folder.name); });
  return loose == folders.rend() ? nullptr : &*loose;
}

std::optional<Origin> arrival_origin(const Address& address, const ir::Field& field) {
  if (address.option("client") == field.name) return Origin::Sender;
  if (address.option("stamp") == field.name) return Origin::Stamp;
  return {};
}

}  // namespace

FileFields::FileFields(const Address& address, const std::vector<ir::Field>& fields, const std::string& path,
                       bool allows_nulls)
    : allows_nulls_(allows_nulls && path != address.target()),
      offered_(fields.size()),
      supplement_{text_layout_of(address)} {
  const std::vector<FolderValue> folders = folder_values(path);
  const std::optional<std::size_t> path_field = path_field_of(address, fields);
  list_.reserve(fields.size());
  for (std::size_t place = 0; place < fields.size(); ++place) {
    if (place == path_field) {
      offered_[place] = supplement_.values.emplace_back(FieldValue{place, Origin::Path, name_of_input(path)});
      continue;
    }
    if (const std::optional<Origin> origin = arrival_origin(address, fields[place])) {
      offered_[place] = supplement_.values.emplace_back(FieldValue{place, *origin, ""});
      continue;
    }
    list_.push_back(fields[place]);
    places_.push_back(place);
    if (const FolderValue* const folder = folder_for(list_.back(), folders)) {
      offered_[place] = {place, folder->value ? Origin::Folder : Origin::NullFolder, folder->value.value_or("")};
    }
  }
}

FileFields::FileFields(std::vector<ir::Field> fields, bool allows_nulls)
    : allows_nulls_(allows_nulls), list_(std::move(fields)), places_(list_.size()), offered_(list_.size()) {
  std::iota(places_.begin(), places_.end(), 0);
}

Fallback FileFields::fallback(std::size_t field) const {
  if (offered_[places_[field]]) return Fallback::Folder;
  return allows_nulls_ && list_[field].type.optional ? Fallback::Null : Fallback::None;
}

void FileFields::leave_out(const std::vector<std::size_t>& lacking) {
  settled_ = true;
  for (auto field = lacking.rbegin(); field != lacking.rend(); ++field) {
    ensure(fallback(*field) != Fallback::None, "a field that is left out has a fallback");
    const std::size_t place = places_[*field];
    supplement_.values.push_back(offered_[place].value_or(FieldValue{place, Origin::Absent, ""}));
    list_.erase(list_.begin() + static_cast<std::ptrdiff_t>(*field));
    places_.erase(places_.begin() + static_cast<std::ptrdiff_t>(*field));
  }
  std::ranges::sort(supplement_.values, {}, &FieldValue::field);
}

std::vector<std::size_t> FileFields::named_by_folders() const {
  std::vector<std::size_t> named;
  for (std::size_t field = 0; field < list_.size(); ++field) {
    if (fallback(field) == Fallback::Folder) named.push_back(field);
  }
  if (named.size() == list_.size()) named.clear();
  return named;
}

std::optional<std::vector<std::size_t>> FileFields::null_fields() const {
  if (!settled_) return {};
  std::vector<std::size_t> fields;
  for (const FieldValue& value : supplement_.values) {
    if (value.origin == Origin::Absent) fields.push_back(value.field);
  }
  return fields;
}

std::vector<ir::Field> fields_held_by(const Address& address, const std::vector<ir::Field>& fields,
                                      const std::string& path) {
  FileFields held(address, fields, path, false);
  held.leave_out(held.named_by_folders());
  return held.list();
}

std::string describe_path_values(const Address& address, const std::vector<ir::Field>& fields,
                                 const std::string& path) {
  if (address.option("file")) return path;
  const std::vector<FolderValue> folders = folder_values(path);
  std::string text;
  for (const ir::Field& field : fields) {
    if (const FolderValue* const folder = folder_for(field, folders)) {
      text += fmt::format("{}={}/", field.name, folder->value.value_or(std::string(null_folder_value)));
    }
  }
  return text;
}

std::optional<std::size_t> path_field_of(const Address& address, const std::vector<ir::Field>& fields) {
  const std::optional<std::string> name = address.option("file");
  if (!name) return {};
  if (storage_of(address.target()) == nullptr) address.refuse("the option `file` is for files and pipes only");
  const auto field = std::ranges::find(fields, *name, &ir::Field::name);
  if (field == fields.end() || field->type.scalar != ir::Scalar::Str) {
    address.refuse(
        fmt::format("`file={0}` needs a field for each file's path; declare `{0}: str` in the input", *name));
  }
  return field - fields.begin();
}

}  // namespace cleave::io
