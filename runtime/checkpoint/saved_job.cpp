#include "runtime/checkpoint/saved_job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <utility>

#include "runtime/checkpoint/identity/plan_places.hpp"
#include "runtime/checkpoint/stored.hpp"
#include "runtime/checkpoint/upgrade/switchover.hpp"

namespace cleave::checkpoint {
namespace {

Difference changed_data(std::string text) {
  Difference difference;
  difference.key.subject = Subject::InputData;
  difference.text = std::move(text);
  return difference;
}

[[noreturn]] void refuse_damaged(const Damaged& damage) {
  throw RunError(fmt::format("{}, so the job cannot be resumed; restore the file, or remove the folder to start over",
                             damage.what()));
}

/// Whether it is in the format of an input that never gives its old rows again.
bool is_of_rows_to_come(const Difference& change, const plan::Plan& plan, const io::Bindings& bindings) {
  const auto input = std::ranges::find(plan.inputs, change.key.name, &ir::Input::name);
  if (change.key.subject != Subject::InputFormat || input == plan.inputs.end()) return false;
  const std::string& address = bindings.sources[input - plan.inputs.begin()];
  return is_journalled(address) && !starts_over(address);
}

}  // namespace

SavedJob::SavedJob(const Options& options, plan::Plan plan, io::Bindings bindings)
    : options_(options),
      plan_(std::move(plan)),
      bindings_(std::move(bindings)),
      identity_(identify_now()),
      folder_(options.folder) {
  io::protect_inputs(bindings_);
  const bool resumes_live_job = options.resume && bindings_.is_live();
  if (folder_.is_finished()) {
    clear_finished();
    had_finished_ = resumes_live_job && (finished_this_job() || has_written_file(plan_, bindings_));
  }
  if (had_finished_) {
    warn(folder_.path().string() +
         ": the job here has finished, so nothing is read and its outputs are kept; leave out `--resume` to start "
         "over");
    return;
  }
  had_progress_ = folder_.has(Folder::manifest_name) || folder_.holds_journalled_input();
  resumed_ = take_up(options.resume);
  if (!resumed_) {
    last_run_ = {.identity = identity_};
    input_files_.start_from(nullptr, identity_, identity_);
    verified_ = true;
    folder_.clear();
  }
  if (!resumed_ && resumes_live_job) {
    warn(folder_.path().string() + ": there is nothing to resume, so the job starts with no state and empty files");
  }
  if (resumed_) begin_run();
  if (committed_.empty()) record_job();
  last_run_.job = checksum_;
}

/// A live job may have no more need of a file, which its checkpoint will tell.
Identity SavedJob::identify_now(Ends ends) const {
  std::error_code ignored;
  const bool may_lack = bindings_.is_live() && std::filesystem::exists(options_.folder, ignored);
  return identify(plan_, bindings_, options_, ends, may_lack ? Missing::Allowed : Missing::Refused);
}

/// Records the options of this run in place of those of the last.
void SavedJob::begin_run() {
  last_run_.keep_verdicts(identity_);
  last_run_.identity = input_files_.as_read(last_run_.identity, identity_);
  last_run_.job = checksum_;
  save_last_run();
}

void SavedJob::refuse_foreign_manifest() const {
  throw ProgramError(folder_.path().string() +
                     ": error: this folder has a manifest.json that is no checkpoint's; name another folder");
}

/// Removes what a job that was killed as it finished has left.
void SavedJob::clear_finished() const try {
  std::ignore = folder_.read_manifest();
  folder_.clear();
} catch (const Damaged&) {
  refuse_foreign_manifest();
}

bool SavedJob::finished_this_job() const try {
  return !difference(JobFile::read(folder_.files(), Folder::finished_name).identity, identity_);
} catch (const Damaged&) {
  return true;
}

/// Gives false, for `take_up`. A checkpoint that no manifest names does not stand in a job's way.
bool SavedJob::pass_over(const std::string& cause) const {
  if (const Manifest numbers = folder_.data_files(); !numbers.empty()) {
    warn(fmt::format("{}: this checkpoint is passed over, and the job starts from the beginning: {}",
                     folder_.files().place_of(Folder::data_name(numbers.front())), cause));
  }
  return false;
}

/// False if the folder holds nothing to go on from.
bool SavedJob::take_up(bool resume) {
  const std::string name = folder_.path().string();
  const bool has_manifest = folder_.has(Folder::manifest_name);
  if (has_manifest && !folder_.has(Folder::job_name) && folder_.data_files().empty()) refuse_foreign_manifest();
  if (had_progress_ && !resume) {
    throw ProgramError(fmt::format(
        "{}: error: this folder holds {} of an unfinished job; add `--resume` to go on, or remove it to start over",
        name, has_manifest ? "a checkpoint" : "the journalled input"));
  }
  if (!had_progress_ && !resume) return pass_over("there is no `--resume`");
  if (!had_progress_ && !folder_.has(Folder::job_name)) return pass_over("its job.cleave is missing");
  try {
    const Manifest candidates = listed_checkpoints(folder_);
    JobFile job = JobFile::read(folder_.files());
    checksum_ = job.checksum;
    last_run_ = LastRun::read(folder_);
    const bool is_first_resume = last_run_.job != checksum_;
    if (is_first_resume) last_run_.identity = job.identity;
    const Identity now = is_first_resume && job.version == 1 ? identify_now(Ends::Long) : identity_;
    if (take_over(job, now, candidates, has_manifest)) return take_up(resume);
    for (const Difference& change : differences(last_run_.identity, now)) {
      if (may_pass(change)) continue;
      if (!had_progress_) return pass_over(change.text);
      if (bindings_.is_live() || !is_cure(change)) refuse_other_job(change);
      warn(fmt::format("{}: the job starts from the beginning, since the input that stopped it has changed: {}", name,
                       change.text));
      return false;
    }
    const bool has_new_rejects = !same_fact(last_run_.identity, now, {Subject::Rejects});
    if (has_new_rejects) ++last_run_.rejects_era;
    if (const std::optional<std::string> change = choose(candidates, has_manifest, now)) {
      if (!had_progress_) return pass_over(*change);
      refuse_other_job(changed_data(*change));
    }
    if (!committed_.empty()) run_stored_plan(job.name, std::move(job.stored));
    if (job.has_outline) outline_ = std::move(job.outline);
    if (has_new_rejects) folder_.remove_output(outline_.rejects);
  } catch (const Damaged& damage) {
    if (had_progress_ || !committed_.empty()) refuse_damaged(damage);
    return pass_over(damage.reason);
  }
  return true;
}

/// True if the folder is now this program's. A job that was begun without an outline takes the chance to get one.
bool SavedJob::take_over(const JobFile& job, const Identity& now, const Manifest& candidates, bool committed) {
  const Upgrade allowed = std::exchange(options_.upgrade, Upgrade::No);
  if (allowed == Upgrade::No || !bindings_.is_live() || !had_progress_) return false;
  const auto bars_resume = [this](const Difference& change) { return !may_pass(change); };
  const bool has_changed = std::ranges::any_of(differences(last_run_.identity, now), bars_resume);
  if (!has_changed && (job.has_outline || !committed)) return false;

  upgrade::Switchover switchover(folder_, job, last_run_, candidates, committed, {plan_, identity_}, bindings_);
  if (const std::optional<std::string> refusal = switchover.refusal(has_changed && allowed == Upgrade::Drop)) {
    const std::string place = folder_.path().string();
    if (has_changed) {
      throw ProgramError(place +
                         ": error: this program cannot take over the job, so the folder is left as it was:" + *refusal);
    }
    warn(place +
         ": the job goes on with the plan of an earlier Cleave, since its state does not fit today's:" + *refusal);
    return false;
  }
  for (const Difference& change : differences(switchover.identity(), identity_)) {
    if (!may_pass(change)) refuse_other_job(change);
  }
  const std::string cured = last_run_.stop ? last_run_.stop->input : "";
  if (const auto change = input_files_.start_from(switchover.head(), switchover.identity(), identity_, cured)) {
    refuse_other_job(changed_data(*change));
  }
  switchover.commit();
  return took_over_ = true;
}

bool SavedJob::is_cure(const Difference& change) const {
  return last_run_.stop && change.key.is_of_input(last_run_.stop->input);
}

bool SavedJob::may_pass(const Difference& change) const {
  const std::string& name = change.key.name;
  if (!bindings_.is_live() || !change.key.is_of_input()) return false;
  if (reads_files(last_run_.identity, name) || is_missing(identity_, name)) return true;
  return is_cure(change) && is_of_rows_to_come(change, plan_, bindings_);
}

void SavedJob::refuse_other_job(const Difference& change) const {
  const bool may_upgrade =
      bindings_.is_live() && (!change.key.is_of_input() || is_of_rows_to_come(change, plan_, bindings_));
  const bool lacks_words = change.key.subject == Subject::Program && !options_.words.empty() &&
                           find_fact(last_run_.identity, {Subject::Words}) == nullptr;
  throw ProgramError(fmt::format(
      "{}: error: the checkpoint is of another job: {}; resume with what it had{}, {}or remove the folder to start "
      "over",
      folder_.path().string(), change.text,
      lacks_words ? " (an earlier Cleave stored only that hash; from then on, comments and layout may change)" : "",
      may_upgrade ? "add `--upgrade` to take over its state, " : ""));
}

/// The plan in hand will do if it is the stored one. Either way, messages name places in the text in hand.
void SavedJob::run_stored_plan(const std::string& file, StoredPlan stored) {
  const Fact* const old = find_fact(last_run_.identity, {Subject::Words});
  const auto words = std::ranges::find(identity_, Fact::Key{Subject::Words}, &Fact::key);
  const bool is_same = same_but_for_places(stored, stored_part_of(plan_));
  if (words != identity_.end() && old != nullptr) {
    move_places(stored, old->places, words->places);
    words->places = old->places;
  } else if (words != identity_.end() && !same_fact(last_run_.identity, identity_, {Subject::Program})) {
    words->places.clear();
  }
  if (is_same) return;
  if (folder_.files().belongs_to_stranger(Folder::job_name)) {
    throw RunError(file + ": error: another user owns this file, and it holds code to run; copy it if you trust it");
  }
  adopt_stored_plan(file, std::move(stored), plan_);
}

void SavedJob::record_job() {
  const JobRecords job(identity_, plan_, outline_);
  folder_.write_job(job.records);
  checksum_ = job.checksum;
}

/// Keeps the newest candidate that is whole, and the one before it. If they were `committed`, one must be whole.
/// Says what differs if the input files no longer hold what that checkpoint had read.
std::optional<std::string> SavedJob::choose(const Manifest& candidates, bool committed, const Identity& now) {
  const HeadOwner owner{checksum_, plan_.inputs.size(), plan_.outputs.size(), !bindings_.rejects.empty(),
                        last_run_.rejects_era};
  auto [heads, damages] = find_whole_heads(folder_, owner, candidates, complaint_ || !committed);
  if (heads.empty() && committed) throw Damaged(damages.front());
  if (const auto complaint = std::exchange(complaint_, {}); complaint && damages.empty()) {
    throw RunError(*complaint + ", as a worker reads it, though the launcher finds it whole; check that host's mount");
  }
  for (const Damaged& damage : damages) {
    warn(fmt::format("{}; going back to {}", damage.reason,
                     heads.empty() ? "the beginning" : fmt::format("checkpoint {}", heads.front().number)));
  }
  const std::string cured = last_run_.stop ? last_run_.stop->input : "";
  if (auto change = input_files_.start_from(heads.empty() ? nullptr : &heads.front(), last_run_.identity, now, cured)) {
    return change;
  }
  // The outputs are about to be cut back, after which no later checkpoint may be found.
  folder_.keep_only(numbers_of(heads), state_files_of(heads));
  committed_ = std::move(heads);
  verified_ = true;
  return {};
}

void SavedJob::verify() {
  if (std::exchange(verified_, false)) return;
  Identity now = identify_now();
  std::optional<std::string> change;
  for (const Difference& one : differences(last_run_.identity, now)) {
    if (!change && !committed_.empty() && !may_pass(one)) change = one.text;
  }
  try {
    if (!change) change = choose(numbers_of(committed_), !committed_.empty(), now);
  } catch (const Damaged& damage) {
    refuse_damaged(damage);
  }
  verified_ = false;
  if (change) throw RunError(fmt::format("error: the job cannot go on from its checkpoint: {}", *change));
  now = input_files_.as_read(last_run_.identity, std::move(now));
  if (!difference(last_run_.identity, now)) return;
  const auto is_of_program = [](const Fact& fact) { return !fact.key.is_of_input(); };
  std::erase_if(now, is_of_program);
  std::ranges::copy_if(last_run_.identity, std::inserter(now, now.begin()), is_of_program);
  last_run_.identity = std::move(now);
  save_last_run();
}

}  // namespace cleave::checkpoint
