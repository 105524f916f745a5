#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace cleave::codegen {

/// Compiled objects on disk, by all that went into them. Processes may share it, and a failure only costs a
/// compilation.
class ObjectCache {
 public:
  static constexpr std::uintmax_t usual_capacity = std::uintmax_t{128} << 20;

  /// Nothing unless there is a folder that only this user can write, for what it holds will be run.
  static std::optional<ObjectCache> of_user();

  explicit ObjectCache(std::filesystem::path folder, std::uintmax_t capacity = usual_capacity)
      : folder_(std::move(folder)), capacity_(capacity) {}

  [[nodiscard]] std::optional<std::string> load(std::string_view key) const;
  /// Makes room by removing the entries that were used longest ago.
  void store(std::string_view key, const std::string& object) const;

 private:
  [[nodiscard]] std::filesystem::path entry_of(std::string_view key) const;
  void shrink_to(std::uintmax_t bytes) const;

  std::filesystem::path folder_;
  std::uintmax_t capacity_;
};

}  // namespace cleave::codegen
