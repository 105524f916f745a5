#include "runtime/io/source.hpp"

#include <fmt/format.h>

#include "planner/ir/error.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/broker.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/io/connectors/file/glob.hpp"
#include "runtime/io/fields/file_fields.hpp"
#include "runtime/io/live/clocked_source.hpp"
#include "runtime/io/replies.hpp"

namespace cleave::io {
namespace {

std::optional<StoredSize> stored_size(const std::string& text) try {
  const Address address(text);
  const Storage* const storage = storage_of(address.target());
  return storage != nullptr ? storage->measure(address) : std::nullopt;
} catch (const ProgramError&) {
  return {};
} catch (const RunError&) {
  return {};
}

}  // namespace

void check_source(const std::string& text, const std::vector<ir::Field>& fields) {
  const Address address(text);
  const Format& format = format_of(address, address.target());
  check_client_field(address, fields);
  check_time_options(address, fields);
  const bool in_files = storage_of(address.target()) != nullptr;
  // What a folder's or a glob's files must hold, and perhaps their formats, are known only once they are listed.
  const bool several = in_files && may_name_several(address.target());
  const bool any_format = several && !address.option("format") && !names_format(address.target());
  const std::vector<ir::Field> held = fields_held_by(address, fields, address.target());
  if (!several) format.check_fields(address, held);
  check_source_options(format, address, address.target(),
                       any_format ? file_formats() : std::vector<const FileFormat*>());
  check_column_runs(format, address, fields);
  std::ignore = address.live();
  std::ignore = address.choice("late", "skip", "stop", false);
  check_encoding(address);
}

std::unique_ptr<Source> open_source(const std::string& address, const std::vector<ir::Field>& fields,
                                    std::optional<std::size_t> rows, Wake wake, std::optional<Cursor> from,
                                    Splitting splitting, ir::Condition wanted) {
  const SourceRequest request{Address(address), fields, rows, std::move(from), splitting, false, std::move(wanted)};
  check_source(address, fields);
  std::unique_ptr<Source> source = connector_of(request.address.target()).open_source(request, wake);
  if (!TimeOptions(request.address).follows_clock()) return source;
  return make_clocked_source(std::move(source), request, std::move(wake));
}

std::optional<std::string> prove_file(const std::string& path, const std::string& version) {
  if (broker_of(path) != nullptr) return version;
  const Storage* const storage = storage_of(path);
  return storage != nullptr ? storage->prove(path, version) : std::nullopt;
}

std::optional<std::uint64_t> source_bytes(const std::string& address) {
  const auto files = stored_size(address);
  if (!files || files->packed) return {};
  return files->bytes;
}

bool is_repeatable(const std::string& address) { return stored_size(address).has_value(); }

bool is_live(const std::string& address) try { return Address(address).live(); } catch (const ProgramError&) {
  return false;
}

std::string late_reason(const ir::Field& field, std::int64_t time, std::int64_t newest, std::int64_t allowance) {
  const auto spell = [&](ir::Scalar scalar, std::int64_t value) {
    std::string text;
    columns::format_scalar(text, ir::is_integer(field.type.scalar) ? ir::Scalar::I64 : scalar, &value);
    return text;
  };
  // No row need have had `newest`: the clock or an upgrade may have set it.
  return fmt::format(
      "the row is late: its `{}` is {}, and the watermark, with its allowance of {}, has reached {}; allow more in the "
      "`watermark`, or drop such rows with `late=skip`",
      field.name, spell(ir::Scalar::Time, time), spell(ir::Scalar::Duration, allowance),
      spell(ir::Scalar::Time, newest - allowance));
}

}  // namespace cleave::io
