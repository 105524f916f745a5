#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/checkpoint/heads.hpp"
#include "runtime/checkpoint/identity/job_identity.hpp"
#include "runtime/checkpoint/identity/stored_plan.hpp"
#include "runtime/checkpoint/inputs/input_files.hpp"
#include "runtime/checkpoint/job_file.hpp"
#include "runtime/checkpoint/last_run.hpp"
#include "runtime/checkpoint/store.hpp"
#include "runtime/checkpoint/store_folder.hpp"

namespace cleave::checkpoint {

/// What a checkpoint folder says of a job: whether it is this job, which plan it ran, and which checkpoint it goes on
/// from.
class SavedJob {
 public:
  /// Takes up the job that is in the folder, or else clears the folder and records a new one. Throws as
  /// CheckpointStore's constructor does.
  SavedJob(const Options& options, plan::Plan plan, io::Bindings bindings);
  SavedJob(const SavedJob&) = delete;

  [[nodiscard]] const Folder& folder() const { return folder_; }
  /// With the stages and code of the checkpoints, if there are any.
  [[nodiscard]] const plan::Plan& plan() const { return plan_; }
  [[nodiscard]] const io::Bindings& bindings() const { return bindings_; }
  [[nodiscard]] const Outline& outline() const { return outline_; }

  /// See `CheckpointStore::had_finished`.
  [[nodiscard]] bool had_finished() const { return had_finished_; }
  /// The folder's journals and spools are this job's, from an earlier run.
  [[nodiscard]] bool resumed() const { return resumed_; }
  /// The folder had a manifest or journalled input, which no job may pass over.
  [[nodiscard]] bool had_progress() const { return had_progress_; }

  /// What the outputs have past the newest checkpoint may be another program's.
  [[nodiscard]] bool is_upgraded() const { return committed_.empty() ? took_over_ : committed_.front().upgraded; }

  /// Of the job file's records. Each head repeats it.
  [[nodiscard]] std::uint64_t checksum() const { return checksum_; }
  [[nodiscard]] const Heads& committed() const { return committed_; }
  void set_committed(Heads heads) { committed_ = std::move(heads); }

  /// Call it before each attempt. It falls back from a checkpoint that was damaged since the last, and throws a
  /// RunError if the inputs have changed.
  void verify();
  /// A worker could not read the newest checkpoint, so the next `verify` reads all of it.
  void distrust(std::string error) { complaint_ = std::move(error); }
  [[nodiscard]] InputFiles& input_files() { return input_files_; }

  /// Whoever changes it calls `save_last_run`.
  [[nodiscard]] LastRun& last_run() { return last_run_; }
  void save_last_run() const { last_run_.write(folder_); }

 private:
  void clear_finished() const;
  [[nodiscard]] bool finished_this_job() const;
  [[noreturn]] void refuse_foreign_manifest() const;
  bool take_up(bool resume);
  bool take_over(const JobFile& job, const Identity& now, const Manifest& candidates, bool committed);
  [[nodiscard]] Identity identify_now(Ends ends = Ends::ShorterIfMany) const;
  /// Whether the job may yet go on, if its checkpoint allows that.
  [[nodiscard]] bool may_pass(const Difference& change) const;
  [[nodiscard]] bool is_cure(const Difference& change) const;
  [[noreturn]] void refuse_other_job(const Difference& change) const;
  void run_stored_plan(const std::string& file, StoredPlan stored);
  void begin_run();
  [[nodiscard]] bool pass_over(const std::string& cause) const;
  std::optional<std::string> choose(const Manifest& candidates, bool committed, const Identity& now);
  void record_job();

  Options options_;
  plan::Plan plan_;
  io::Bindings bindings_;
  Identity identity_;  ///< Before the folder, so that a job with a missing input makes none.
  Folder folder_;
  Outline outline_ = Outline::of(plan_);
  bool had_finished_ = false;
  bool had_progress_ = false;
  bool resumed_ = false;
  bool took_over_ = false;
  std::uint64_t checksum_ = 0;
  Heads committed_;
  bool verified_ = false;  ///< The newest checkpoint was checked, and no attempt has run since.
  std::optional<std::string> complaint_;
  LastRun last_run_;  ///< Its identity is that of the run before, until this one has begun.
  InputFiles input_files_{plan_, bindings_};
};

}  // namespace cleave::checkpoint
