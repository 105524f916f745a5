#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/address.hpp"
#include "runtime/io/fields/supplement.hpp"

namespace cleave::io {

/// What a field becomes if a file lacks it.
enum class Fallback : std::uint8_t {
  None,    ///< An error.
  Null,    ///< It is optional, and the file is one of a folder or a glob.
  Folder,  ///< The value of a `name=value` folder above the file.
};

/// The fields of an input as the format of one file sees them. A format says which of them the file lacks, and from
/// then on it and its decoder deal only with the others. The Parser fills in the rest.
class FileFields {
 public:
  /// `path` is as it was listed. Without `allows_nulls`, no fallback is `Null`.
  FileFields(const Address& address, const std::vector<ir::Field>& fields, const std::string& path, bool allows_nulls);
  /// With no folders.
  FileFields(std::vector<ir::Field> fields, bool allows_nulls);

  /// The input's fields, without those of `file=`, `client=` and `stamp=` and those that were left out. There may be
  /// none.
  [[nodiscard]] const std::vector<ir::Field>& list() const { return list_; }
  /// This and the next take places in `list`.
  [[nodiscard]] Fallback fallback(std::size_t field) const;
  /// Once a format has seen a file's header, and before it sets the layout: the fields that the file lacks, if any, in
  /// ascending order. Each must have a fallback.
  void leave_out(const std::vector<std::size_t>& lacking);
  /// For a file whose values have no names: the fields that folders name, unless those are all.
  [[nodiscard]] std::vector<std::size_t> named_by_folders() const;

  /// The places among the input's fields of those that are null throughout. Nothing until `leave_out` was called.
  [[nodiscard]] std::optional<std::vector<std::size_t>> null_fields() const;
  /// What the file's rows are to be filled in with.
  [[nodiscard]] const Supplement& supplement() const { return supplement_; }

 private:
  bool allows_nulls_ = false;
  bool settled_ = false;
  std::vector<ir::Field> list_;
  std::vector<std::size_t> places_;                 ///< Of each in `list_`, among the input's fields.
  std::vector<std::optional<FieldValue>> offered_;  ///< For each of the input's fields.
  Supplement supplement_;
};

/// The fields that the file at this path must hold if its values have no names.
std::vector<ir::Field> fields_held_by(const Address& address, const std::vector<ir::Field>& fields,
                                      const std::string& path);

/// What the path of a file gives to the input's fields, as a text that differs if their values may. Empty if nothing.
std::string describe_path_values(const Address& address, const std::vector<ir::Field>& fields, const std::string& path);

/// The place of the field that `file=` names, if the address has that option. Throws a ProgramError unless it is a
/// `str`.
std::optional<std::size_t> path_field_of(const Address& address, const std::vector<ir::Field>& fields);

}  // namespace cleave::io
