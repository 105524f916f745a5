#include "runtime/checkpoint/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <stop_token>

#include "runtime/checkpoint/group_commit.hpp"
#include "runtime/checkpoint/held_back.hpp"
#include "runtime/checkpoint/journal.hpp"
#include "runtime/checkpoint/log_folder.hpp"
#include "runtime/checkpoint/outputs.hpp"
#include "runtime/checkpoint/saved_job.hpp"
#include "runtime/checkpoint/suspension.hpp"
#include "runtime/io/background.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/worker/checkpoints/state_file.hpp"

namespace cleave::checkpoint {
namespace {

bool succeeds(const std::function<void()>& step) try {
  step();
  return true;
} catch (...) {
  return false;
}

using FileClock = std::filesystem::file_time_type::clock;

struct WrittenFile {
  std::uint64_t bytes = 0;
  FileClock::time_point time{};
};

/// Nothing if it is not on a disk.
std::optional<WrittenFile> look_at(const std::filesystem::path& path) try {
  return WrittenFile{std::filesystem::file_size(path), std::filesystem::last_write_time(path)};
} catch (const std::filesystem::filesystem_error&) {
  return std::nullopt;
}

/// For an input of which the checkpoint has all that the job needs.
class SpentSource final : public io::Source {
 public:
  std::optional<io::Split> next() override { return {}; }
  [[nodiscard]] bool ended() const override { return true; }
  [[nodiscard]] bool skips_bad_rows() const override { return false; }
  [[nodiscard]] bool skips_late_rows() const override { return false; }
  void stop() override {}
};

}  // namespace

/// A checkpoint is a *draft* from `begin` until the job that `seal` gives the writer has committed it.
struct CheckpointStore::State {
  State(const Options& options, const plan::Plan& plan, const io::Bindings& bindings) : job(options, plan, bindings) {
    if (job.had_finished()) return;
    journals.resize(plan.inputs.size());
    for (std::size_t input = 0; input < journals.size(); ++input) {
      if (job.input_files().is_spent(input) || !is_journalled(bindings.sources[input])) continue;
      journals[input] = std::make_unique<Journal>(folder.path(), journal_name(input), bindings.sources[input],
                                                  job.plan().inputs[input].fields, bindings.batch_rows, job.resumed(),
                                                  journal_options(input));
      job.last_run().rules_of(plan.inputs[input].name) = journals[input]->rules();
    }
    if (job.resumed() && !job.last_run().journals.empty()) job.save_last_run();
    group_commit.emplace(journals);
    outputs.emplace(folder.path(), job.plan(), job.bindings(), job.resumed(), !options.resume || job.had_progress(),
                    job.outline().sink_numbers());
  }

  /// In the journal, at the last checkpoint.
  [[nodiscard]] std::uint64_t position_of(std::size_t input) const {
    return job.committed().empty() ? 0 : job.committed().front().cursors[input].value_or(io::Cursor{}).number();
  }

  /// A pipe's end waits until every pipe has ended. So it is final if other live rows may be held back until it comes.
  JournalOptions journal_options(std::size_t input) {
    const std::vector<std::string>& sources = job.bindings().sources;
    const std::string& name = job.plan().inputs[input].name;
    JournalOptions options{.rules = job.last_run().rules_of(name)};
    if (!io::connector_of(sources[input]).info().scheme.empty()) return options;
    const bool is_final = std::ranges::count_if(sources, io::is_live) > 1 && is_awaited(job.plan(), input);
    options.reopens = !starts_over(sources[input]) && !is_final;
    const std::optional<LastRun::Stop>& stop = job.last_run().stop;
    if (stop && stop->input == name && !io::is_live(sources[input])) options.mended_after = position_of(input);
    return options;
  }

  [[nodiscard]] bool must_catch_up() const {
    if (caught_up || job.bindings().skip_failures || !job.bindings().is_live()) return false;
    for (std::size_t input = 0; input < journals.size(); ++input) {
      if (journals[input] && journals[input]->rules().skips_failures_until > position_of(input)) return true;
    }
    return false;
  }

  [[nodiscard]] std::string journal_name(std::size_t input) const {
    return Folder::journal_name(job.outline().inputs.at(input).number);
  }

  std::unique_ptr<io::Source> open_source(std::size_t input, const std::optional<io::Cursor>& cursor) {
    if (job.input_files().is_spent(input)) return std::make_unique<SpentSource>();
    if (const std::unique_ptr<Journal>& journal = journals[input]) {
      const bool is_limited = must_catch_up() && io::is_live(job.bindings().sources[input]);
      return is_limited ? journal->read_from(cursor, wake, journal->rules().skips_failures_until)
                        : journal->read_from(cursor, wake);
    }
    const io::Bindings& bindings = job.bindings();
    const ir::Input& declared = job.plan().inputs[input];
    return io::open_source(bindings.sources[input], declared.fields, bindings.batch_rows, wake, cursor,
                           io::Splitting::Bundles, declared.wanted);
  }

  /// Gives back the room of all that no committed checkpoint lists.
  void remove_draft() {
    draft.reset();
    folder.remove_checkpoints_but(numbers_of(job.committed()), state_files_of(job.committed()));
  }

  [[nodiscard]] RunError with_hint(const std::string& error) const {
    const bool resumable = !job.committed().empty() || folder.holds_journalled_input();
    return RunError(error + (resumable ? "; put that right, and `--resume` goes on from what was saved" : ""));
  }

  void post(std::function<void()> work) {
    writer.post([this, work = std::move(work)] {
      try {
        work();
      } catch (const RunError& error) {
        throw with_hint(error.what());
      }
    });
  }

  void sync_journals_and_outputs() {
    for (const auto& journal : journals) {
      if (journal) journal->sync();
    }
    outputs->sync();
    if (!is_remote(folder.path())) io::sync_to_disk(folder.path());
  }

  /// A file may change or go, so the journals decide the outputs only once a checkpoint has all that the job read of
  /// it.
  [[nodiscard]] bool journals_decide() const {
    for (std::size_t input = 0; input < journals.size(); ++input) {
      if (journals[input]) continue;
      if (job.committed().empty() || std::ranges::count(job.committed().front().spent, input) == 0) return false;
    }
    return true;
  }

  /// Ends a step of the coordinator. The splits that it has dealt have yet to give any rows, so the rows that it has
  /// written need not wait for their sync.
  void release_rows() try {
    if (journals_decide()) outputs->cover(*group_commit);
    group_commit->write();
    outputs->release(*group_commit);
  } catch (const RunError& error) {
    throw with_hint(error.what());
  }

  /// Runs in the writer, which has `draft`, `next`, `cost` and the job's input hashes to itself.
  void commit_draft() {
    Head& head = next.front();
    head.hashes.inputs = job.input_files().hash_up_to(head.cursors, draft_needless.get_token());
    sync_journals_and_outputs();
    job.find_state_files(head);
    const std::string file = encode_data_file(head, std::move(*draft));
    folder.files().put(Folder::data_name(head.number), file);
    draft.reset();
    folder.keep_only(numbers_of(next), state_files_of(next));

    const std::set<std::string> older = state_files_of(job.committed());
    cost.bytes = file.size();
    draft_file = {file.size(), FileClock::now()};
    for (const worker::StateFile& listed : head.state_files())
      cost.bytes += older.contains(listed.name) ? 0 : listed.bytes;
  }

  /// Waits for the writer, and lets journals and outputs know what it committed.
  void join_writer() {
    const bool was_sealing = std::exchange(sealing, false);
    writer.wait();
    if (!was_sealing) return;
    job.set_committed(std::move(next));
    costs.push_back(cost);
    if (std::exchange(job.last_run().stop, {})) job.save_last_run();
    newest_file = draft_file;
    const Head& oldest = job.committed().back();
    for (std::size_t input = 0; input < journals.size(); ++input) {
      const std::optional<io::Cursor>& cursor = oldest.cursors[input];
      if (journals[input] && cursor) journals[input]->forget_before(*cursor);
    }
    outputs->commit(job.committed().front().lengths, oldest.lengths, oldest.ledgers);
  }

  SavedJob job;
  const Folder& folder = job.folder();
  std::vector<std::unique_ptr<Journal>> journals;  ///< Null for an input that needs none.
  std::optional<GroupCommit> group_commit;
  std::optional<Outputs> outputs;
  std::optional<DataFileReader> parts;  ///< Of the checkpoint that is being restored.
  io::Wake wake;
  std::string attempt_name;
  bool warned_of_unshared_folder = false;
  bool caught_up = false;
  bool draining = false;
  std::vector<Cost> costs;
  std::optional<WrittenFile> newest_file;  ///< The data file of the last checkpoint that this store committed.

  std::vector<std::size_t> spent;                 ///< For the next checkpoint.
  std::optional<std::vector<std::string>> draft;  ///< Its parts.
  Heads next;                                     ///< The committed checkpoints, once the draft is one of them.
  Cost cost;
  WrittenFile draft_file;
  std::stop_source draft_needless;  ///< The job has finished.
  bool sealing = false;
  io::Background writer{[this] { wake(); }};  ///< Last, so that its thread ends before the rest is destroyed.
};

CheckpointStore::CheckpointStore(const Options& options, const plan::Plan& plan, const io::Bindings& bindings)
    : state_(std::make_unique<State>(options, plan, bindings)) {}

CheckpointStore::~CheckpointStore() {
  // The job is ending for a reason of its own, and the next one removes what is left.
  succeeds([this] { state_->writer.wait(); });
  if (state_->draft) succeeds([this] { state_->remove_draft(); });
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
    const std::optional<WrittenFile> file =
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
