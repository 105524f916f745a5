#include "runtime/checkpoint/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>

#include "runtime/checkpoint/store_state.hpp"
#include "runtime/checkpoint/suspension.hpp"

namespace cleave::checkpoint {
namespace {

bool succeeds(const std::function<void()>& step) try {
  step();
  return true;
} catch (...) {
  return false;
}

/// Nothing if it is not on a disk.
std::optional<DataFileStamp> look_at(const std::filesystem::path& path) try {
  return DataFileStamp{std::filesystem::file_size(path), std::filesystem::last_write_time(path)};
} catch (const std::filesystem::filesystem_error&) {
  return std::nullopt;
}

}  // namespace

CheckpointStore::CheckpointStore(const Options& options, const plan::Plan& plan, const io::Bindings& bindings)
    : state_(std::make_unique<State>(options, plan, bindings)) {}

CheckpointStore::~CheckpointStore() {
  // The job is ending for a reason of its own, and the next one removes what is left.
  succeeds([this] { state_->writer.wait(); });
  if (state_->draft) succeeds([this] { state_->remove_draft(); });
  if (state_->outputs && state_->job.bindings().is_live()) {
    succeeds([this] {
      if (!state_->folder.is_finished()) state_->outputs->note_ends();
    });
  }
}

const plan::Plan& CheckpointStore::plan() const { return state_->job.plan(); }

bool CheckpointStore::had_finished() const { return state_->job.had_finished(); }

CheckpointStore::Attempt CheckpointStore::start_attempt(const io::Wake& wake) {
  State& state = *state_;
  ensure(!had_finished(), "a job that had finished makes no attempt");
  state.join_writer();
  if (state.draft) state.remove_draft();
  state.job.verify();
  state.folder.put_token(state.attempt_name = worker::new_attempt_name());
  state.wake = wake;
  state.group_commit->aim(wake);
  state.group_commit->write();

  Attempt attempt;
  std::vector<std::optional<io::Cursor>> cursors(state.journals.size());
  std::optional<Outputs::Lengths> lengths;
  Outputs::Crcs crcs;
  Outputs::Ledgers ledgers;
  state.parts.reset();
  if (!state.job.committed().empty()) {
    const Head& head = state.job.committed().front();
    attempt.metadata = head.metadata;
    cursors = head.cursors;
    lengths = head.lengths;
    crcs = head.hashes.outputs;
    ledgers = head.ledgers;
    state.parts.emplace(state.folder.files(), Folder::data_name(head.number));
  }
  attempt.ends.sources.reserve(cursors.size());
  for (std::size_t input = 0; input < cursors.size(); ++input) {
    attempt.ends.sources.push_back(state.open_source(input, cursors[input]));
  }
  if (state.job.is_upgraded()) state.outputs->note_upgrade();
  attempt.ends.sinks = state.outputs->write_from(lengths, wake, crcs, ledgers);
  if (!state.job.bindings().rejects.empty()) {
    attempt.ends.rejects = std::move(attempt.ends.sinks.back());
    attempt.ends.sinks.pop_back();
  }
  return attempt;
}

std::optional<std::string> CheckpointStore::next_part() {
  if (!state_->parts) return {};
  std::optional<std::string> part = state_->parts->next_part(plan());
  if (!part) state_->parts.reset();
  return part;
}

const std::vector<worker::Chain>& CheckpointStore::chains() const {
  static const std::vector<worker::Chain> none;
  return state_->job.committed().empty() ? none : state_->job.committed().front().chains;
}

void CheckpointStore::distrust(const std::string& error) {
  state_->job.distrust(error);
  throw Distrusted(error);
}

const io::FileStore& CheckpointStore::files() const { return state_->folder.files(); }

std::string CheckpointStore::shared_place() const {
  const std::string& place = files().place();
  return is_remote(place) ? place : std::filesystem::absolute(place).string();
}

const std::string& CheckpointStore::attempt_name() const { return state_->attempt_name; }

void CheckpointStore::warn_of_unshared_folder(const std::string& worker) {
  if (std::exchange(state_->warned_of_unshared_folder, true)) return;
  warn(
      fmt::format("{}: the host of {} cannot write to this folder, so its state passes through the launcher; a "
                  "folder that all hosts share is faster",
                  files().place(), worker));
}

bool CheckpointStore::ready() {
  State& state = *state_;
  const bool idle = unwritten_files() == 0;
  if (idle) state.join_writer();
  state.release_rows();
  state.outputs->pump();
  return idle;
}

std::size_t CheckpointStore::unwritten_files() try { return state_->writer.unfinished(); } catch (...) {
  state_->sealing = false;
  throw;
}

void CheckpointStore::add_hashed(std::size_t input, const std::vector<io::HashedSpan>& spans) {
  ensure(!state_->sealing, "the hashes of inputs are not added to while they are written");
  state_->job.input_files().add_hashed(input, spans);
}

void CheckpointStore::note_spent(std::size_t input) { state_->spent.push_back(input); }

void CheckpointStore::begin(std::string metadata, const std::vector<std::optional<io::Cursor>>& cursors) {
  State& state = *state_;
  ensure(!state.sealing && !state.draft, "a checkpoint begins when the one before it is committed");
  ensure(cursors.size() == state.journals.size(), "a checkpoint has a cursor for each input");
  state.next = state.job.committed();
  const std::uint64_t number = state.next.empty() ? 1 : state.next.front().number + 1;
  state.next.insert(state.next.begin(), Head{.number = number,
                                             .job = state.job.checksum(),
                                             .metadata = std::move(metadata),
                                             .cursors = cursors,
                                             .lengths = state.outputs->lengths(),
                                             .hashes = {.outputs = state.outputs->crcs()},
                                             .spent = std::exchange(state.spent, {}),
                                             .rejects_era = state.job.last_run().rejects_era,
                                             .ledgers = state.outputs->mark_ledgers()});
  if (state.next.size() > kept_checkpoints) state.next.pop_back();
  state.draft.emplace();
}

void CheckpointStore::add(std::string_view part) {
  ensure(!state_->sealing && state_->draft, "parts are added between begin and seal");
  state_->draft->emplace_back(part);
}

void CheckpointStore::put(std::string name, std::string bytes) {
  ensure(!state_->sealing && state_->draft && worker::is_state_file_name(name), "state files are put before seal");
  state_->post([this, name = std::move(name), bytes = std::move(bytes)] { files().put(name, bytes); });
}

void CheckpointStore::seal(std::vector<worker::Chain> chains, double pause_seconds) {
  State& state = *state_;
  ensure(!state.sealing && state.draft, "a checkpoint is begun before it is sealed");
  state.next.front().chains = std::move(chains);
  state.cost.pause_seconds = pause_seconds;
  state.sealing = true;
  state.post([&state] { state.commit_draft(); });
}

RunError CheckpointStore::with_hint(const std::string& error) const { return state_->with_hint(error); }

void CheckpointStore::finish() {
  State& state = *state_;
  // Whether that checkpoint could be written no longer matters.
  state.draft_needless.request_stop();
  const bool was_sealing = std::exchange(state.sealing, false);
  if (succeeds([&] { state.writer.wait(); }) && was_sealing) state.costs.push_back(state.cost);
  state.draft.reset();
  state.job.set_committed({});
  state.folder.mark_finished();
  state.folder.clear();
}

bool CheckpointStore::has_journal(std::size_t input) const { return state_->journals[input] != nullptr; }

bool CheckpointStore::has_spent(std::size_t input) const {
  const Heads& heads = state_->job.committed();
  return !heads.empty() && std::ranges::count(heads.front().spent, input) != 0;
}

bool CheckpointStore::reopens(std::size_t input) const {
  return has_journal(input) && state_->journals[input]->reopens();
}

bool CheckpointStore::must_catch_up() const { return state_->must_catch_up(); }

void CheckpointStore::end_catch_up() { state_->caught_up = true; }

void CheckpointStore::note_stop(std::size_t input, const std::optional<io::Cursor>& cursor) {
  SavedJob& job = state_->job;
  // The job's own failure is the one to report.
  succeeds([&] {
    state_->join_writer();
    job.last_run().stop = {job.plan().inputs[input].name, cursor.value_or(io::Cursor{}).number()};
    job.save_last_run();
  });
}

bool CheckpointStore::is_draining() const { return state_->draining; }

void CheckpointStore::note_drain() {
  state_->draining = true;
  state_->outputs->note_drain([&state = *state_] { state.join_writer(); });
}

void CheckpointStore::note_suspension() { state_->outputs->note_suspension(); }

void CheckpointStore::suspend(const std::function<void()>& check) {
  State& state = *state_;
  state.join_writer();
  if (state.draft) state.remove_draft();
  take_last_rows(state.journals, check);
  state.sync_journals_and_outputs();
  deliver_last_rows(*state.outputs, check);
  state.outputs->sync();
  warn(state.folder.path().string() +
       ": the job is suspended; add `--resume` to go on, or remove the folder to start over");
}

void CheckpointStore::keep_drained() {
  State& state = *state_;
  state.join_writer();
  state.sync_journals_and_outputs();
  warn(
      fmt::format("{}: the job was drained, and is kept here as it stood before that; add `--resume` to go on, or "
                  "remove the folder to start over",
                  state.folder.path().string()));
}

std::size_t CheckpointStore::committed() const { return state_->costs.size(); }

const std::vector<Cost>& CheckpointStore::costs() const { return state_->costs; }

Usage CheckpointStore::usage() const {
  const State& state = *state_;
  Usage usage;
  if (!state.job.committed().empty()) {
    const Head& head = state.job.committed().front();
    const std::optional<DataFileStamp> file =
        state.newest_file ? state.newest_file : look_at(state.folder.path() / Folder::data_name(head.number));
    if (file) {
      usage.newest = {file->bytes, std::max(std::chrono::duration<double>(FileClock::now() - file->time).count(), 0.0)};
      for (const worker::StateFile& listed : head.state_files()) usage.newest->bytes += listed.bytes;
    }
  }
  usage.journal_bytes.resize(state.journals.size());
  // Listing a folder on a server would hold up the job.
  if (is_remote(state.folder.path())) return usage;
  std::error_code gone;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(state.folder.path(), gone)) {
    for (std::size_t input = 0; input < state.journals.size(); ++input) {
      if (!entry.path().filename().string().starts_with(state.journal_name(input) + "-")) continue;
      const std::uint64_t bytes = entry.file_size(gone);
      if (!gone) usage.journal_bytes[input] = usage.journal_bytes[input].value_or(0) + bytes;
    }
  }
  return usage;
}

}  // namespace cleave::checkpoint
