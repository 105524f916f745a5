#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/file_store.hpp"

namespace cleave::checkpoint {

/// The numbers of the committed checkpoints, newest first.
using Manifest = std::vector<std::uint64_t>;

std::string render_manifest(const Manifest& manifest);
/// Throws Damaged, and as `refuse_newer_format` does.
Manifest parse_manifest(const std::string& name, std::string_view text);

/// A `--checkpoint` folder, locked against other jobs. It knows which names in it are ours, and touches no others.
class Folder {
 public:
  /// Makes it if need be. Throws a RunError if another job holds it.
  explicit Folder(const std::string& place);

  static constexpr const char* manifest_name = "manifest.json";
  static constexpr const char* job_name = "job.cleave";
  /// The job file of the last job, if that finished.
  static constexpr const char* finished_name = "finished.cleave";
  static constexpr const char* last_run_name = "run.cleave";
  static std::string data_name(std::uint64_t number);
  /// What the files of an input's journal start with.
  static std::string journal_name(std::size_t input);
  /// The same for an output.
  static std::string output_name(std::size_t sink);
  /// Whether a job may keep a file of this name in its folder.
  static bool is_own_name(const std::string& name);

  [[nodiscard]] std::filesystem::path path() const { return files_->place(); }
  [[nodiscard]] const io::FileStore& files() const { return *files_; }
  [[nodiscard]] bool has(const std::string& name) const { return files_->read(name, 0, 1).has_value(); }

  /// The numbers of the data files that are there, whole or not, newest first.
  [[nodiscard]] std::vector<std::uint64_t> data_files() const;
  /// A journal holds input that may exist nowhere else.
  [[nodiscard]] bool holds_journalled_input() const;

  /// Nothing if there is none. Throws as `parse_manifest` does.
  [[nodiscard]] std::optional<Manifest> read_manifest() const;
  /// Commits these checkpoints, and then does as `remove_checkpoints_but`.
  void keep_only(const Manifest& manifest, const std::set<std::string>& state_files) const;
  /// Removes all other data files and state files.
  void remove_checkpoints_but(const Manifest& kept, const std::set<std::string>& state_files) const;
  /// Puts an attempt's token in the place of any other.
  void put_token(const std::string& attempt) const;
  /// Replaces the job file, whole or not at all.
  void write_job(const std::vector<std::string>& records) const;
  /// Records in one step that the job has finished. Its other files then mean nothing.
  void mark_finished() const;
  [[nodiscard]] bool is_finished() const;
  /// Removes what it keeps for the sink with this number.
  void remove_output(std::size_t sink) const;
  void remove_journal(std::size_t input) const;
  /// Removes every file of ours but the lock and that record.
  void clear() const;

 private:
  void remove_where(const std::function<bool(const std::string&)>& unwanted) const;

  std::unique_ptr<io::FileStore> files_;
  std::unique_ptr<io::FileStore::Lock> lock_;
};

}  // namespace cleave::checkpoint
