#include "runtime/io/partitions/protection.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "runtime/io/connectors/file/partition_folder.hpp"

namespace cleave::io {
namespace {

/// None if they cannot be listed, which their source will report.
std::vector<std::string> listed_inputs(const Storage& storage, const Address& address) try {
  return storage.list(address);
} catch (const RunError&) {
  return {};
}

}  // namespace

void protect_inputs_from_partitions(const std::vector<std::string>& sources, const SinkRequest& request) {
  const std::optional<PathPattern> pattern = pattern_of(request);
  const Storage* const storage = storage_of(request.address);
  if (!pattern || storage == nullptr) return;
  const Address sink(request.address);
  const bool remote = storage->info().remote;
  const std::string folder = remote ? pattern->folder() : (partition_root(sink, *pattern) / "").native();
  for (const std::string& source : sources) {
    const Address address(source);
    if (storage_of(source) != storage || address.target() == "-") continue;
    for (const std::string& file : listed_inputs(*storage, address)) {
      std::error_code ignored;
      const std::string path = remote ? file : std::filesystem::canonical(file, ignored).native();
      if (!path.starts_with(folder) || !pattern->fits(path.substr(folder.size()))) continue;
      const bool is_own = remote ? pattern->is_labelled() : is_own_partition(*pattern, path);
      if (!is_own && file == address.target()) continue;
      sink.refuse(fmt::format("the job's input {} fits this path too; write to another folder", file));
    }
  }
}

}  // namespace cleave::io
