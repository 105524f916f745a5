#pragma once

// What a CheckpointStore holds, and the steps that its calls share.

#include <algorithm>
#include <filesystem>
#include <set>
#include <stop_token>

#include "runtime/checkpoint/held_back.hpp"
#include "runtime/checkpoint/inputs/group_commit.hpp"
#include "runtime/checkpoint/inputs/journal.hpp"
#include "runtime/checkpoint/log_folder.hpp"
#include "runtime/checkpoint/outputs/outputs.hpp"
#include "runtime/checkpoint/saved_job.hpp"
#include "runtime/checkpoint/store.hpp"
#include "runtime/io/background.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/worker/checkpoints/state_file.hpp"

namespace cleave::checkpoint {

using FileClock = std::filesystem::file_time_type::clock;

struct DataFileStamp {
  std::uint64_t bytes = 0;
  FileClock::time_point time{};
};

/// For an input of which the checkpoint has all that the job needs.
class SpentSource final : public io::Source {
 public:
  std::optional<io::Split> next() override { return {}; }
  [[nodiscard]] bool ended() const override { return true; }
  [[nodiscard]] bool skips_bad_rows() const override { return false; }
  [[nodiscard]] bool skips_late_rows() const override { return false; }
  void stop() override {}
};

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
    find_state_files(folder, head);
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
  std::optional<DataFileStamp> newest_file;  ///< The data file of the last checkpoint that this store committed.

  std::vector<std::size_t> spent;                 ///< For the next checkpoint.
  std::optional<std::vector<std::string>> draft;  ///< Its parts.
  Heads next;                                     ///< The committed checkpoints, once the draft is one of them.
  Cost cost;
  DataFileStamp draft_file;
  std::stop_source draft_needless;  ///< The job has finished.
  bool sealing = false;
  io::Background writer{[this] { wake(); }};  ///< Last, so that its thread ends before the rest is destroyed.
};

}  // namespace cleave::checkpoint
