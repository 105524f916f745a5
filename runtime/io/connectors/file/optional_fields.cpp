#include "runtime/io/connectors/file/optional_fields.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>

#include "planner/ir/error.hpp"
#include "runtime/io/split_writer.hpp"

namespace cleave::io {
namespace {

using FieldPlaces = std::vector<std::size_t>;

/// Nothing for a file without a header, or one that can be read only once.
std::optional<FieldPlaces> null_fields_of(const Storage& storage, const SourceRequest& request, const std::string& path,
                                          SplitQueue& queue) try {
  if (!storage.find(request.address, path)) return {};
  OpenFile file = storage.open(request.address, path, queue.end(), queue.stop());
  SplitWriter writer(request, path, file, {}, queue, SplitWriter::Goal::Header);
  try {
    choose_file_format(request.address, path).split(writer);
  } catch (const SplitWriter::Declined&) {
    return writer.fields.null_fields();
  }
  return writer.fields.null_fields();
} catch (const RunError&) {
  // It may have them all, and its own fault is reported in its turn.
  return FieldPlaces();
}

}  // namespace

void require_optional_fields(const Storage& storage, const SourceRequest& request,
                             const std::vector<std::string>& files, SplitQueue& queue) {
  const auto is_optional = [](const ir::Field& field) { return field.type.optional; };
  if (files.front() == request.address.target() || std::ranges::none_of(request.fields, is_optional)) return;
  std::optional<FieldPlaces> unmet;
  for (std::size_t turn = 0; turn < files.size(); ++turn) {
    // From both ends, since a column is most often added or dropped once and for all.
    const std::string& path = files[turn % 2 == 0 ? turn / 2 : files.size() - 1 - turn / 2];
    const std::optional<FieldPlaces> lacking = null_fields_of(storage, request, path, queue);
    if (!lacking) continue;
    if (!unmet) unmet = lacking;
    std::erase_if(*unmet, [&](std::size_t field) { return !std::ranges::binary_search(*lacking, field); });
    if (unmet->empty()) return;
  }
  if (!unmet) return;
  std::vector<std::string> names;
  for (const std::size_t field : *unmet) names.push_back("`" + request.fields[field].name + "`");
  throw RunError(
      fmt::format("{}: error: no file has a column for {}, nor a `name=value` folder; `cleave schema` lists the fields "
                  "that there are",
                  request.address.target(), fmt::join(names, ", ")));
}

}  // namespace cleave::io
