#include "runtime/io/connector.hpp"

#include "planner/ir/error.hpp"
#include "runtime/io/broker.hpp"
#include "runtime/io/lent_memory.hpp"

namespace cleave::io {

const Connector& connector_of(std::string_view place) {
  const Connector* best = nullptr;
  for (const Connector* const connector : all_connectors()) {
    const std::string_view scheme = connector->info().scheme;
    if (place.starts_with(scheme) && (best == nullptr || scheme.size() > best->info().scheme.size())) best = connector;
  }
  if (best == nullptr) throw InternalError("no connector takes plain paths");
  return *best;
}

const Storage* storage_of(std::string_view place) { return dynamic_cast<const Storage*>(&connector_of(place)); }

std::unique_ptr<FileStore> open_file_store(const std::string& place) {
  std::unique_ptr<FileStore> store = connector_of(place).open_store(place);
  if (!store) throw ProgramError(place + ": error: `--checkpoint` takes a folder, and this is not one");
  return store;
}

std::unique_ptr<StoredFile> open_file_of(const Split& split) {
  if (split.path.empty()) return nullptr;
  if (is_frame(split.path)) return open_lent(split);
  if (const Broker* const broker = broker_of(split.path)) return broker->open_range(split);
  const Storage* const storage = storage_of(split.path);
  if (storage == nullptr) throw RunError(split.name + ": error: a split is a range of what is no file");
  return storage->open_range(split);
}

}  // namespace cleave::io
