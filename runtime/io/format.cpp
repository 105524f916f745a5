#include "runtime/io/format.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "planner/ir/error.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/io/fields/element_columns.hpp"
#include "runtime/io/partitions/runs.hpp"
#include "runtime/io/replies.hpp"

namespace cleave::io {
namespace {

using Names = std::vector<std::string_view>;

bool lists(const auto& names, std::string_view name) { return std::ranges::find(names, name) != names.end(); }

Names general_source_options() {
  return {"format", "encoding", "bad",  "comment", "null",  "time",  "zone",  "live",
          "late",   "skip",     "file", "idle",    "clock", "stamp", "client"};
}

/// `general` are the options that no one format owns, and `owned` gives those that a format does.
void check_option_names(const Format& format, const Address& address, Names general, Names FormatInfo::* owned) {
  if (address.target().empty()) address.refuse("the path is empty; name a file, or `-`");
  for (const auto& [name, value] : address.options()) {
    if (lists(general, name) || lists(format.info().*owned, name)) continue;
    if (owned == &FormatInfo::source_options && is_column_run(value)) continue;
    for (const Format* const other : all_formats()) {
      if (lists(other->info().*owned, name)) {
        address.refuse(fmt::format("the option `{}` is for the format {} only", name, other->name()));
      }
      std::ranges::copy_if(other->info().*owned, std::back_inserter(general),
                           [&](std::string_view option) { return !lists(general, option); });
    }
    address.refuse(fmt::format("no option is named `{}` here; there are {}", name, fmt::join(general, ", ")));
  }
}

const FileFormat* find_file_format(Names FormatInfo::* list, std::string_view name) {
  for (const FileFormat* const format : file_formats()) {
    if (lists(format->info().*list, name)) return format;
  }
  return nullptr;
}

}  // namespace

std::vector<const FileFormat*> file_formats() {
  std::vector<const FileFormat*> formats;
  for (const Format* const format : all_formats()) {
    if (const auto* const of_files = dynamic_cast<const FileFormat*>(format)) formats.push_back(of_files);
  }
  return formats;
}

const FileFormat& choose_file_format(const Address& address, std::string_view path) {
  const std::optional<std::string> named = address.option("format");
  const FileFormat* format = named ? nullptr : find_file_format(&FormatInfo::extensions, extension_of(path));
  if (format == nullptr) format = find_file_format(&FormatInfo::names, named.value_or("csv"));
  if (format != nullptr) return *format;
  Names names;
  std::ranges::transform(file_formats(), std::back_inserter(names), &Format::name);
  address.refuse(fmt::format("no format is named `{}`; there are {} and {}", named.value_or(""),
                             fmt::join(names.begin(), names.end() - 1, ", "), names.back()));
}

std::vector<const FileFormat*> formats_of_files(const Address& address, const std::vector<std::string>& paths) {
  std::vector<const FileFormat*> formats;
  for (const std::string& path : paths) {
    const FileFormat* const format = &choose_file_format(address, path);
    if (std::ranges::count(formats, format) == 0) formats.push_back(format);
  }
  return formats;
}

bool names_format(std::string_view path) {
  return find_file_format(&FormatInfo::extensions, extension_of(path)) != nullptr;
}

const Format& format_of(const Address& address, std::string_view path) {
  return connector_of(address.target()).choose_format(address, path);
}

const Format& format_of(const Layout& layout) {
  const auto found = std::ranges::find(all_formats(), layout.format, &Format::name);
  if (found != all_formats().end()) return **found;
  throw RunError("error: another version of Cleave journalled this input; resume with that version");
}

void check_source_options(const Format& format, const Address& address, std::string_view path,
                          std::span<const FileFormat* const> beside) {
  Names allowed = general_source_options();
  bool any_text = false;
  for (const Format* const other : beside) {
    any_text = any_text || other->info().is_text;
    std::ranges::copy_if(other->info().source_options, std::back_inserter(allowed),
                         [&](std::string_view option) { return !lists(allowed, option); });
  }
  check_option_names(format, address, std::move(allowed), &FormatInfo::source_options);
  for (const std::string name : {"encoding", "comment", "null", "time", "skip"}) {
    // An encoding is converted before any format sees a file.
    if (!format.info().is_text && address.option(name) && (!any_text || name == "encoding")) {
      address.refuse("the option `" + name + "` is for text formats only");
    }
  }
  std::ignore = address.choice("bad", "skip", "stop", false);
  format.check_source(address, path);
}

void check_column_runs(const Format& format, const Address& address, const std::vector<ir::Field>& fields) {
  const ColumnRuns runs = column_runs(address, fields);
  for (const auto& [name, value] : address.options()) {
    if (lists(general_source_options(), name) || lists(format.info().source_options, name)) continue;
    if (runs.contains(name) || !is_column_run(value)) continue;
    address.refuse(
        fmt::format("`{0}={1}` names the columns of an array, but the input has no array `{0}`", name, value));
  }
}

std::unique_ptr<Encoder> make_encoder(const std::string& address, const std::vector<ir::Field>& fields) {
  const Address parsed(address);
  if (auto pattern = PathPattern::of(parsed, fields)) return make_run_encoder(address, std::move(*pattern));
  const Format& format = format_of(parsed, parsed.target());
  if (takes_replies(parsed)) {
    check_option_names(format, parsed, {"format", "to"}, &FormatInfo::sink_options);
    return make_reply_encoder(format, parsed, fields);
  }
  if (parsed.option("to")) parsed.refuse("`to=` is for replies, which go to the `tcp://` address of an input");
  format.check_fields(parsed, fields);
  // Each file of a partitioned output has the whole output's address.
  Names general{"format"};
  if (parsed.target().find('{') != std::string::npos) general.emplace_back("others");
  check_option_names(format, parsed, std::move(general), &FormatInfo::sink_options);
  return format.encoder(parsed, fields);
}

bool encodes_batches(const std::string& address) {
  const Address parsed(address);
  return format_of(parsed, parsed.target()).info().encodes_batches;
}

}  // namespace cleave::io
