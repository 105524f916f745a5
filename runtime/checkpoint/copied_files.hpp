#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "planner/ir/error.hpp"
#include "runtime/io/file_store.hpp"

namespace cleave::checkpoint {

/// Reads another store, and keeps each file whole from its first use, so that it outlasts its removal there. It is for
/// one thread, and for files that never change.
class CopiedFiles final : public io::FileStore {
 public:
  explicit CopiedFiles(std::unique_ptr<io::FileStore> source) : source_(std::move(source)) {}

  [[nodiscard]] const std::string& place() const override { return source_->place(); }
  [[nodiscard]] bool belongs_to_stranger(const std::string& name) const override {
    return source_->belongs_to_stranger(name);
  }

  [[nodiscard]] std::vector<Entry> list() const override {
    std::vector<Entry> entries = source_->list();
    std::erase_if(entries, [this](const Entry& entry) { return copies_.contains(entry.name); });
    for (const auto& [name, bytes] : copies_) entries.push_back({name, bytes.size()});
    return entries;
  }

  [[nodiscard]] std::optional<std::string> read(const std::string& name, std::uint64_t offset,
                                                std::uint64_t count) const override {
    auto copy = copies_.find(name);
    if (copy == copies_.end()) {
      std::optional<std::string> bytes = source_->read(name, 0, ~std::uint64_t{0});
      if (!bytes) return {};
      copy = copies_.emplace(name, std::move(*bytes)).first;
    }
    return copy->second.substr(std::min<std::uint64_t>(offset, copy->second.size()), count);
  }

  [[nodiscard]] std::unique_ptr<Lock> lock() const override { refuse(); }
  void put(const std::string& /*name*/, std::string_view /*bytes*/) const override { refuse(); }
  void replace(const std::string& /*name*/, std::string_view /*bytes*/) const override { refuse(); }
  void remove(const std::vector<std::string>& /*names*/) const override { refuse(); }

 private:
  [[noreturn]] static void refuse() { throw InternalError("a copy of a checkpoint is only read"); }

  std::unique_ptr<io::FileStore> source_;
  mutable std::map<std::string, std::string> copies_;
};

}  // namespace cleave::checkpoint
