#include "runtime/checkpoint/vault.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>

#include "runtime/checkpoint/journal.hpp"
#include "runtime/checkpoint/outputs.hpp"
#include "runtime/checkpoint/records.hpp"
#include "runtime/checkpoint/stored.hpp"
#include "runtime/checkpoint/vault_folder.hpp"
#include "runtime/checkpoint/vault_identity.hpp"

namespace cleave::checkpoint {
namespace {

constexpr std::size_t kept_checkpoints = 2;

/// The last byte of each record that follows a data file's head.
constexpr std::string_view part_tag = "p";
constexpr std::string_view end_tag = "e";

/// The part of a plan that state is saved by. It holds no path and no shard count.
struct StoredPlan {
  std::vector<plan::Stage> stages;
  std::vector<plan::LoopSummary> loops;
  std::vector<std::vector<graph::Field>> input_fields;
  std::string code;
  void serialize(auto& archive) { archive(stages, loops, input_fields, code); }
};

std::string encode_stored_plan(const plan::Plan& plan) {
  StoredPlan stored{plan.stages, plan.loops, {}, plan.code};
  stored.input_fields.reserve(plan.inputs.size());
  for (const graph::Input& input : plan.inputs) stored.input_fields.push_back(input.fields);
  return transport::encode(stored);
}

std::string expect_record(RecordReader& reader) {
  std::optional<std::string> record = reader.next();
  if (!record) throw Damaged(reader.name(), "the file ends before its last record");
  return std::move(*record);
}

std::optional<std::string> read_part(RecordReader& reader) {
  std::string record = expect_record(reader);
  if (record == end_tag) return {};
  if (!record.ends_with(part_tag)) refuse_record(reader.name());
  record.pop_back();
  return record;
}

bool path_exists(const std::filesystem::path& path) { return ::access(path.c_str(), F_OK) == 0; }

bool belongs_to_stranger(const std::filesystem::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) != 0 || (status.st_uid != ::geteuid() && status.st_uid != 0);
}

[[noreturn]] void refuse_damaged(const Damaged& damage) {
  throw RunError(fmt::format("{}, so the job cannot be resumed; restore the file, or remove the folder to start over",
                             damage.what()));
}

}  // namespace

struct Vault::State {
  /// The first record of a data file.
  struct Head {
    std::uint64_t number = 0;
    std::uint64_t job = 0;  ///< A checksum of the job file's records.
    std::string marks{};
    std::vector<std::optional<io::Cursor>> cursors{};
    Outputs::Lengths lengths{};
    void serialize(auto& archive) { archive(number, job, marks, cursors, lengths); }
  };

  State(const Options& options, const plan::Plan& given, const io::Bindings& bound)
      : settings(options.settings),
        plan(given),
        bindings(bound),
        identity(identify(plan, bindings, settings)),
        folder(options.folder) {
    io::protect_inputs(bindings);
    const bool resumed = take_up(options.resume);
    if (!resumed) folder.clear();
    if (!resumed && options.resume && bindings.is_live()) {
      warn(folder.path().string() + ": there is nothing to resume, so the job starts with no state and empty files");
    }
    if (kept.empty()) record_job();
    journals.resize(plan.inputs.size());
    for (std::size_t input = 0; input < journals.size(); ++input) {
      if (!is_journalled(bindings.sources[input])) continue;
      journals[input] = std::make_unique<Journal>(folder.path(), Folder::journal_name(input), bindings.sources[input],
                                                  plan.inputs[input].fields, bindings.batch_rows, resumed);
    }
    outputs.emplace(folder.path(), plan, bindings, resumed);
  }

  /// False if the folder holds nothing to go on from.
  bool take_up(bool resume) {
    const std::string name = folder.path().string();
    const bool has_manifest = path_exists(folder.manifest_file());
    if (has_manifest && !path_exists(folder.job_file()) && folder.data_files().empty()) {
      throw ProgramError(name +
                         ": error: this folder has a manifest.json that is no checkpoint's; name another folder");
    }
    const bool precious = has_manifest || folder.holds_journalled_input();
    if (precious && !resume) {
      throw ProgramError(fmt::format(
          "{}: error: this folder holds {} of an unfinished job; add `--resume` to go on, or remove it to start over",
          name, has_manifest ? "a checkpoint" : "the journalled input"));
    }
    if (!precious && !(resume && path_exists(folder.job_file()))) return false;
    try {
      const Manifest candidates = listed_checkpoints();
      RecordReader reader(folder.job_file());
      const std::string stored_identity = expect_record(reader);
      const std::string stored_plan = expect_record(reader);
      if (const auto change = difference(decode_stored<Identity>(reader.name(), stored_identity), identity)) {
        if (!precious) return false;
        throw ProgramError(
            fmt::format("{}: error: the checkpoint is of another job: {}; resume with what it had, or remove the "
                        "folder to start over",
                        name, *change));
      }
      job = checksum(stored_plan, checksum(stored_identity));
      choose(candidates, has_manifest);
      if (!kept.empty() && stored_plan != encode_stored_plan(plan)) {
        adopt(reader.name(), decode_stored<StoredPlan>(reader.name(), stored_plan));
      }
    } catch (const Damaged& damage) {
      if (precious || !kept.empty()) refuse_damaged(damage);
      return false;
    }
    return true;
  }

  /// A data file is ended only when all that it depends on is synced, so a whole one is good without a manifest.
  [[nodiscard]] Manifest listed_checkpoints() const {
    try {
      if (std::optional<Manifest> manifest = folder.read_manifest()) return *manifest;
    } catch (const Damaged& damage) {
      if (folder.data_files().empty()) throw;
      warn(fmt::format("{}; looking for a whole checkpoint without it", damage.reason));
    }
    return folder.data_files();
  }

  void record_job() {
    const std::vector<std::string> records{transport::encode(identity), encode_stored_plan(plan)};
    folder.write_job(records);
    job = checksum(records[1], checksum(records[0]));
  }

  void adopt(const std::string& file, StoredPlan stored) {
    if (belongs_to_stranger(file)) {
      throw RunError(file + ": error: another user owns this file, and it holds code to run; copy it if you trust it");
    }
    if (stored.input_fields.size() != plan.inputs.size()) throw Damaged(file, "the plan has other inputs");
    for (std::size_t input = 0; input < plan.inputs.size(); ++input) {
      plan.inputs[input].fields = std::move(stored.input_fields[input]);
    }
    plan.stages = std::move(stored.stages);
    plan.loops = std::move(stored.loops);
    if (plan.code != stored.code) plan.object.clear();
    plan.code = std::move(stored.code);
  }

  [[nodiscard]] Head read_head(std::uint64_t number, bool verify_parts) const {
    RecordReader reader(folder.data_file(number));
    auto head = decode_stored<Head>(reader.name(), expect_record(reader));
    const std::size_t sinks = plan.outputs.size() + (bindings.rejects.empty() ? 0 : 1);
    if (head.number != number || head.job != job || head.cursors.size() != plan.inputs.size() ||
        head.lengths.size() != sinks) {
      throw Damaged(reader.name(), "the file belongs to another checkpoint");
    }
    for (bool more = verify_parts; more;) more = read_part(reader).has_value();
    return head;
  }

  /// Keeps the newest candidate that is whole, and the one before it. With `committed` one of them must be.
  void choose(const Manifest& candidates, bool committed) {
    std::vector<Head> heads;
    std::vector<Damaged> damages;
    for (const std::uint64_t number : candidates) {
      if (heads.size() == kept_checkpoints) break;
      try {
        heads.push_back(read_head(number, heads.empty()));
      } catch (const Damaged& damage) {
        if (heads.empty()) damages.push_back(damage);
      }
    }
    if (heads.empty() && committed) throw Damaged(damages.front());
    for (std::size_t index = 0; committed && index < damages.size(); ++index) {
      warn(fmt::format("{}; going back to checkpoint {}", damages[index].reason, heads.front().number));
    }
    // The outputs are about to be cut back, after which no later checkpoint may be found.
    folder.keep_only(numbers_of(heads));
    kept = std::move(heads);
    verified = true;
  }

  static Manifest numbers_of(const std::vector<Head>& heads) {
    Manifest numbers(heads.size());
    std::ranges::transform(heads, numbers.begin(), &Head::number);
    return numbers;
  }

  /// Before an attempt that is not the first: the files may have changed since they were last looked at.
  void verify_again() {
    if (kept.empty()) return;
    if (const auto change = difference(identity, identify(plan, bindings, settings))) {
      throw RunError(fmt::format("error: the job cannot go on from its checkpoint: {}", *change));
    }
    try {
      choose(numbers_of(kept), true);
    } catch (const Damaged& damage) {
      refuse_damaged(damage);
    }
  }

  void drop_draft() {
    if (!std::exchange(draft, std::nullopt)) return;
    ::unlink(folder.data_file(next.front().number).c_str());
  }

  /// Does a step of writing the draft. If that fails, the draft's room is given back.
  void write_draft(const auto& step) try { step(); } catch (const RunError& error) {
    draft.reset();
    ::unlink(folder.data_file(next.front().number).c_str());
    throw with_cure(error);
  }

  [[nodiscard]] RunError with_cure(const RunError& error) const {
    const bool resumable = !kept.empty() || folder.holds_journalled_input();
    return RunError(fmt::format("{}{}", error.what(),
                                resumable ? "; put that right, and `--resume` goes on from what was saved" : ""));
  }

  void sync_ends() {
    for (const auto& journal : journals) {
      if (journal) journal->sync();
    }
    outputs->sync();
    io::sync_to_disk(folder.path());
  }

  /// Runs in the sealer's thread, which has `draft` to itself.
  void commit_draft() {
    write_draft([&] {
      sync_ends();
      draft->append(end_tag);
      draft->sync();
    });
    draft.reset();
    try {
      folder.keep_only(numbers_of(next));
    } catch (const RunError& error) {
      throw with_cure(error);
    }
  }

  /// Waits for the sealer, if there is one, and lets journals and outputs know what it committed.
  void settle() {
    if (!sealer.joinable()) return;
    sealer.join();
    if (failure) std::rethrow_exception(std::exchange(failure, nullptr));
    kept = std::move(next);
    ++committed;
    for (std::size_t input = 0; input < journals.size(); ++input) {
      const std::optional<io::Cursor>& cursor = kept.back().cursors[input];
      if (journals[input] && cursor) journals[input]->forget_before(*cursor);
    }
    outputs->commit(kept.front().lengths, kept.back().lengths);
  }

  const std::vector<std::string> settings;
  plan::Plan plan;
  const io::Bindings bindings;
  const Identity identity;
  Folder folder;
  std::uint64_t job = 0;
  std::vector<Head> kept;                          ///< Of the committed checkpoints, newest first.
  bool verified = false;                           ///< The newest was read whole, and no attempt has run since.
  std::vector<std::unique_ptr<Journal>> journals;  ///< Null for an input that needs none.
  std::optional<Outputs> outputs;
  std::optional<RecordReader> parts;
  io::Wake wake;
  std::size_t committed = 0;

  std::optional<RecordWriter> draft;
  std::vector<Head> next;  ///< What `kept` becomes once the draft is committed.
  std::exception_ptr failure;
  std::atomic<bool> sealed = false;
  std::jthread sealer;  ///< Last, so that it is joined before the rest is destroyed.
};

Vault::Vault(const Options& options, const plan::Plan& plan, const io::Bindings& bindings)
    : state_(std::make_unique<State>(options, plan, bindings)) {}

Vault::~Vault() {
  if (!state_->sealer.joinable()) state_->drop_draft();
}

const plan::Plan& Vault::plan() const { return state_->plan; }

Vault::Attempt Vault::start_attempt(const io::Wake& wake) {
  State& state = *state_;
  state.settle();
  state.drop_draft();
  if (!state.verified) state.verify_again();
  state.verified = false;
  state.wake = wake;

  Attempt attempt;
  std::vector<std::optional<io::Cursor>> cursors(state.journals.size());
  std::optional<Outputs::Lengths> lengths;
  state.parts.reset();
  if (!state.kept.empty()) {
    const State::Head& head = state.kept.front();
    attempt.marks = head.marks;
    cursors = head.cursors;
    lengths = head.lengths;
    expect_record(state.parts.emplace(state.folder.data_file(head.number)));
  }
  attempt.ends.sources.reserve(cursors.size());
  for (std::size_t input = 0; input < cursors.size(); ++input) {
    attempt.ends.sources.push_back(state.journals[input]
                                       ? state.journals[input]->read_from(cursors[input], wake)
                                       : io::open_source(state.bindings.sources[input], state.plan.inputs[input].fields,
                                                         state.bindings.batch_rows, wake, cursors[input],
                                                         state.bindings.shared_files));
  }
  attempt.ends.sinks = state.outputs->write_from(lengths, wake);
  if (!state.bindings.rejects.empty()) {
    attempt.ends.rejects = std::move(attempt.ends.sinks.back());
    attempt.ends.sinks.pop_back();
  }
  return attempt;
}

std::optional<std::string> Vault::next_part() {
  if (!state_->parts) return {};
  std::optional<std::string> part = read_part(*state_->parts);
  if (!part) state_->parts.reset();
  return part;
}

bool Vault::ready() {
  State& state = *state_;
  if (state.sealed) state.settle();
  state.outputs->pump();
  return !state.sealer.joinable();
}

void Vault::begin(std::string marks, const std::vector<std::optional<io::Cursor>>& cursors) {
  State& state = *state_;
  ensure(!state.sealer.joinable() && !state.draft, "a checkpoint begins when the one before it is committed");
  ensure(cursors.size() == state.journals.size(), "a checkpoint has a cursor for each input");
  const std::uint64_t number = state.kept.empty() ? 1 : state.kept.front().number + 1;
  state.next = state.kept;
  state.next.insert(state.next.begin(),
                    State::Head{number, state.job, std::move(marks), cursors, state.outputs->lengths()});
  if (state.next.size() > kept_checkpoints) state.next.pop_back();
  state.write_draft(
      [&] { state.draft.emplace(state.folder.data_file(number)).append(transport::encode(state.next.front())); });
}

void Vault::add(std::string_view part) {
  State& state = *state_;
  ensure(!state.sealer.joinable() && state.draft, "parts are added between begin and seal");
  state.write_draft([&] { state.draft->append(part, part_tag); });
}

void Vault::seal() {
  State& state = *state_;
  ensure(!state.sealer.joinable() && state.draft, "a checkpoint is begun before it is sealed");
  state.sealed = false;
  state.sealer = io::start_thread([&state] {
    try {
      state.commit_draft();
    } catch (...) {
      state.failure = std::current_exception();
    }
    state.sealed = true;
    state.wake();
  });
}

void Vault::finish() {
  State& state = *state_;
  // Whether that checkpoint could be written no longer matters.
  if (state.sealer.joinable()) {
    state.sealer.join();
    if (!std::exchange(state.failure, nullptr)) ++state.committed;
  }
  state.draft.reset();
  state.kept.clear();
  state.folder.clear();
}

void Vault::suspend() {
  State& state = *state_;
  state.settle();
  state.sync_ends();
  warn(
      fmt::format("{}: the job was drained, and is kept here as it stood before that; add `--resume` to go on, or "
                  "remove the folder to start over",
                  state.folder.path().string()));
}

std::size_t Vault::committed() const { return state_->committed; }

}  // namespace cleave::checkpoint
