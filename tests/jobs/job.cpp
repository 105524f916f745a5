#include "tests/jobs/job.hpp"
#include "runtime/worker/checkpoints/restore_filter.hpp"
#include "runtime/worker/checkpoints/state_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <sstream>
#include <utility>

#include "planner/codegen/codegen.hpp"
#include "planner/passes/relational/failing_rows.hpp"
#include "runtime/io/address.hpp"
#include "runtime/io/row_groups.hpp"
#include "runtime/io/source.hpp"
#include "runtime/io/system.hpp"
#include "runtime/reference/reference.hpp"
#include "tests/jobs/lines.hpp"
#include "tests/jobs/random.hpp"
#include "tests/jobs/simulation.hpp"

namespace cleave::tests {
namespace {

namespace fs = std::filesystem;

fs::path make_temporary_folder() {
  std::string path = fs::temp_directory_path() / "cleave-test-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot make " + path);
  return path;
}

std::string without(std::string text, const std::string& part) {
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at)) text.erase(at, part.size());
  return text;
}

/// The first line in which two different texts differ.
std::string first_difference(std::string_view expected, std::string_view actual) {
  const std::string_view same(expected.begin(), std::ranges::mismatch(expected, actual).in1);
  const std::size_t start = same.rfind('\n') + 1;
  // A line may hold a large array.
  constexpr std::size_t context = 300;
  const std::size_t from = same.size() - std::min(same.size() - start, context);
  const auto line = [&](std::string_view text) {
    return start == text.size() ? "(the end)" : text.substr(from, std::min(text.find('\n', from) - from, 2 * context));
  };
  return fmt::format("line {}\n  reference: {}\n  run:       {}", std::ranges::count(same, '\n') + 1, line(expected),
                     line(actual));
}

std::string with_sorted_lines(const std::string& text) {
  std::vector<std::string> lines = split_lines(text);
  for (std::string& line : lines) line += '\n';
  std::ranges::sort(lines);
  return fmt::format("{}", fmt::join(lines, ""));
}

/// A small job goes on with another count up to 5, and a large one with about as many as it had.
std::size_t next_shard_count(std::size_t shards, Random& random) {
  constexpr std::size_t few = 5;
  return shards <= few ? (shards + random.below(few - 1)) % few + 1 : shards - random.below(shards / 4 + 1);
}

/// While it lasts, a file holds only the lines within so many of its `parts`.
class Shortened {
 public:
  Shortened(fs::path path, std::size_t kept, std::size_t parts) : path_(std::move(path)), whole_(read_file(path_)) {
    fs::resize_file(path_, whole_.rfind('\n', whole_.size() * kept / parts) + 1);
  }
  Shortened(const Shortened&) = delete;
  ~Shortened() { std::ofstream(path_, std::ios::binary) << whole_; }

 private:
  fs::path path_;
  std::string whole_;
};

/// Has the sinks write to their files through descriptors, which must outlive the job.
std::vector<io::Descriptor> make_streams(io::Bindings& bindings, const std::string& format) {
  std::vector<io::Descriptor> files;
  for (std::string& sink : bindings.sinks) {
    files.emplace_back(::open(sink.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    sink = fmt::format("/dev/fd/{}?format={}", files.back().get(), format);
  }
  return files;
}

std::vector<std::string> restored_parts(const plan::Plan& plan, checkpoint::CheckpointStore& checkpoint_store) {
  std::vector<std::string> parts;
  while (std::optional<std::string> part = checkpoint_store.next_part()) parts.push_back(std::move(*part));
  worker::ShareReader reader(checkpoint_store.files(), checkpoint_store.chains(), {});
  worker::RestoreFilter filter(plan, {});
  while (std::optional<worker::RestoredPart> part = reader.next()) {
    const worker::Label label = worker::label_of(part->bytes);
    const columns::Batch batch = filter.rows_of(label, std::move(*part));
    if (batch.rows != 0) parts.push_back(worker::pack(label, batch));
  }
  return parts;
}

}  // namespace

std::string read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

Trial random_trial(std::size_t shards, std::uint64_t seed, const std::vector<std::string>& locations) {
  Random random(seed);
  Trial trial{.options = {.shards = shards}, .seed = random.bits()};
  trial.credit = random.pick<worker::Credit>({{1, 1}, {1, 1}, {4096, 2}, {}});
  trial.batch_rows = random.pick<std::optional<std::size_t>>({1, 2, 7, 40, std::nullopt});
  for (const std::string& location : locations) {
    trial.options.shards_at[location] = shards == 1 ? 1 : random.pick({1, 2, 2, 3, 4});
  }
  if (random.one_in(3)) trial.blind_hosts = random.bits();
  trial.credit.state_bytes = random.pick<std::size_t>({1, 1024, 16384, SIZE_MAX, SIZE_MAX});
  trial.options.forced_changes = random.pick<std::optional<std::uint64_t>>({std::nullopt, 0, 0, trial.seed});
  return trial;
}

std::string describe(const Trial& trial) {
  return fmt::format(
      "{} shards but {}, disabled {}, sizes {}, credit of {} bytes and {} blocks, batch {}, network seed {}, {} "
      "threads, {} bytes of state, changes forced by {}",
      trial.options.shards, trial.options.shards_at, trial.options.disabled, trial.sizes_known ? "known" : "unknown",
      trial.credit.exchange_bytes, trial.credit.splits,
      trial.batch_rows ? std::to_string(*trial.batch_rows) : "default", trial.seed, trial.threads,
      trial.credit.state_bytes,
      trial.options.forced_changes ? std::to_string(*trial.options.forced_changes) : "nothing");
}

Job::Job(ir::SourceText source, const std::vector<InputFile>& inputs, std::string format)
    : graph_(planner::check(std::move(source))), format_(std::move(format)), folder_(make_temporary_folder()) {
  for (const ir::Input& input : graph_.inputs) {
    const auto file = std::ranges::find_if(
        inputs, [&](const InputFile& candidate) { return candidate.address.starts_with(input.name + "."); });
    if (file == inputs.end()) {
      sources_.push_back(input.from);
      continue;
    }
    std::ofstream(folder_ / file->file_name(), std::ios::binary) << file->text;
    sources_.push_back(folder_ / file->address);
  }
}

Job::~Job() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::vector<std::string> Job::locations() const {
  std::vector<std::string> names(graph_.locations.size() - 1);
  std::transform(graph_.locations.begin() + 1, graph_.locations.end(), names.begin(), std::mem_fn(&ir::Location::name));
  return names;
}

plan::Plan Job::plan(const Trial& trial) const {
  planner::Options options = trial.options;
  for (std::size_t input = 0; trial.sizes_known && input < sources_.size(); ++input) {
    if (const auto bytes = io::source_bytes(sources_[input]))
      options.statistics.input_bytes[graph_.inputs[input].name] = *bytes;
  }
  for (std::size_t input = 0; input < sources_.size(); ++input) {
    if (io::is_live(sources_[input])) options.live_inputs.insert(graph_.inputs[input].name);
  }
  for (const ir::Output& output : graph_.outputs) {
    if (io::has_row_groups("o." + format_, output.fields)) options.grouped_outputs.insert(output.name);
  }
  options.until_end = trial.until_end && !options.live_inputs.empty();
  options.failing_rows = failing_rows_;
  return planner::make_plan(graph_, options);
}

Outcome Job::run_reference() const {
  return run_reference([this](ir::Graph graph) { return passes::skip_failing_rows(std::move(graph), failing_rows_); });
}

Outcome Job::run_reference(const std::function<ir::Graph(ir::Graph)>& rewrite) const {
  return observe([&](const io::Bindings& bindings) { return reference::run(rewrite(graph_), bindings); });
}

plan::Plan Job::compile(const Trial& trial) const {
  plan::Plan compiled = plan(trial);
  if (!compiled.code.empty()) compiled.object = codegen::compile(compiled.code);
  return compiled;
}

Outcome Job::run(const plan::Plan& compiled, const Trial& trial) const {
  Simulated result;
  Outcome outcome = observe([&](io::Bindings bindings) {
    bindings.batch_rows = trial.batch_rows;
    bindings.threads = trial.threads;
    result = simulate(compiled, bindings, trial.credit, trial.seed,
                      {.hosts = trial.hosts, .blind_hosts = trial.blind_hosts});
    return result.dropped.value();
  });
  outcome.load = result.load;
  return outcome;
}

Outcome Job::run_with_crashes(Trial trial, Recoveries& recoveries, std::size_t drains) const {
  constexpr int max_crashes = 5;
  Random random(trial.seed);
  trial.options.recoverable = true;
  plan::Plan planned = compile(trial);
  checkpoint::Options options{folder_ / "state"};
  std::size_t steps = 300;
  const auto start_over = [&] {
    fs::remove_all(options.folder);
    options.resume = false;
  };
  const auto attempts = [&](int crashes, io::Bindings bindings, bool drained) {
    const std::vector<io::Descriptor> streams =
        trial.streams ? make_streams(bindings, format_) : std::vector<io::Descriptor>();
    std::optional<checkpoint::CheckpointStore> checkpoint_store;
    for (bool saved = false;; --crashes) {
      bindings.batch_rows = trial.batch_rows;
      if (!checkpoint_store) checkpoint_store.emplace(options, planned, bindings);
      options.resume = true;
      plan::Plan stored = checkpoint_store->plan();
      stored.object = planned.object;
      Fate fate{.checkpoint_store = &*checkpoint_store,
                .checkpoint_every = crashes < 0 ? 0 : steps / random.pick({3, 10, 30}) + 20,
                .drains = drained};
      if (crashes > 0) fate.crash_at = random.below(steps);
      // Most jobs are short, and live ones above all, so they would mostly crash before their first checkpoint.
      if (crashes > 0 && !saved && !random.one_in(bindings.is_live() ? 4 : 2)) {
        fate = {&*checkpoint_store, steps / 10 + 1, std::nullopt, checkpoint_store->committed() + 1, false, drained};
      }
      fate.hosts = trial.hosts;
      fate.blind_hosts = trial.blind_hosts;
      const Simulated result = simulate(stored, bindings, trial.credit, random.bits(), fate);
      if (crashes < 0) steps = result.steps;
      if (result.dropped) return *result.dropped;
      saved = saved || checkpoint_store->committed() != 0;
      recoveries.crashes += 1;
      recoveries.from_checkpoints += saved ? 1 : 0;
      // Only a worker was lost, or else the launcher too, and the job is resumed in another way.
      if (!result.dismissed && random.below(4) == 0) continue;
      checkpoint_store.reset();
      for (plan::Location& location : planned.locations) {
        if (location.shards != 0) location.shards = next_shard_count(location.shards, random);
      }
      if (trial.batch_rows) trial.batch_rows = *trial.batch_rows + random.below(3);
    }
  };
  // A run without checkpoints shows how long the job is.
  start_over();
  observe([&](const io::Bindings& bindings) { return attempts(-1, bindings, false); });
  start_over();
  return observe([&](const io::Bindings& bindings) {
    for (std::size_t drain = 1; drain <= drains; ++drain) {
      std::deque<Shortened> files;
      for (const std::string& source : sources_) {
        if (io::is_live(source)) files.emplace_back(io::Address(source).target(), drain, drains + 1);
      }
      attempts(random.between(0, 2), bindings, true);
    }
    return attempts(max_crashes, bindings, false);
  });
}

Outcome Job::run_recoverably(Trial trial, const Script& script) const {
  trial.options.recoverable = true;
  const plan::Plan planned = compile(trial);
  const checkpoint::Options options{folder_ / "state", true};
  fs::remove_all(options.folder);
  return observe([&](const io::Bindings& bindings) { return script(planned, bindings, options); });
}

Outcome Job::run_in_short_attempts(Trial trial, const Inspector& inspect) const {
  constexpr std::size_t max_attempts = 300;
  constexpr std::size_t checkpoints_in_each = 2;
  return run_recoverably(trial, [&](plan::Plan planned, const auto& bindings, const auto& options) {
    for (std::size_t attempt = 0; attempt < max_attempts; ++attempt) {
      checkpoint::CheckpointStore checkpoint_store(options, planned, bindings);
      if (checkpoint_store.start_attempt([] {}).metadata) inspect(planned, restored_parts(planned, checkpoint_store));
      const Fate fate{.checkpoint_store = &checkpoint_store,
                      .checkpoint_every = 1,
                      .crash_after_checkpoints = checkpoints_in_each,
                      .even_pace = true};
      const Simulated result = simulate(planned, bindings, trial.credit, trial.seed + attempt, fate);
      if (result.dropped) return *result.dropped;
      for (plan::Location& location : planned.locations) location.shards = location.shards % 3 + 1;
    }
    throw Stuck("the attempts make too little progress");
  });
}

Outcome Job::observe(const std::function<io::Dropped(io::Bindings)>& run) const {
  const fs::path outputs = folder_ / "outputs";
  fs::remove_all(outputs);
  fs::create_directory(outputs);
  const fs::path rejects = folder_ / "rejects.jsonl";
  fs::remove(rejects);
  io::Bindings bindings{.sources = sources_, .rejects = rejects};
  bindings.skip_failures = failing_rows_ != ir::FailingRows::Stop;
  const bool lists_rows = failing_rows_ != ir::FailingRows::Count;
  if (!lists_rows) bindings.rejects.clear();
  for (const ir::Output& output : graph_.outputs) bindings.sinks.push_back(outputs / (output.name + "." + format_));

  const bool live = bindings.is_live();
  Outcome outcome;
  try {
    const io::Dropped dropped = run(std::move(bindings));
    outcome.skipped_rows = dropped.skipped;
    outcome.late_rows = dropped.late;
    outcome.failed_rows = dropped.failed;
    const std::string listed = lists_rows ? without(read_file(rejects), folder_.string() + "/") : "";
    for (const std::string& line : split_lines(listed)) outcome.rejects[line.substr(0, line.find(','))] += line + "\n";
    const auto failed = outcome.rejects.find(fmt::format("{{\"source\":\"{}\"", graph_.source.path));
    if (live && failed != outcome.rejects.end()) failed->second = with_sorted_lines(failed->second);
  } catch (const RunError& error) {
    outcome.error = without(error.what(), folder_.string() + "/");
  }
  for (const fs::path& file : fs::directory_iterator(outputs)) outcome.outputs[file.stem()] = read_file(file);
  for (const ir::Node& node : graph_.nodes) {
    const auto* write = std::get_if<ir::Write>(&node.op);
    if (!live || write == nullptr || graph_.nodes[node.inputs[0]].ordered) continue;
    std::string& text = outcome.outputs[graph_.outputs[write->output].name];
    text = with_sorted_lines(text);
  }
  return outcome;
}

/// Any faulty row of an unordered stream may be reported, but for an `assert`. One that is named by its place must be
/// the earliest.
bool Job::is_determined(const std::string& error) const {
  const bool is_bad_input = !error.starts_with(graph_.source.path + ":");
  return is_bad_input || error.find("the assertion fails") != std::string::npos ||
         error.find(", in the row at ") != std::string::npos || error.find(", in the row where ") != std::string::npos;
}

std::string Job::difference(const Outcome& reference, const Outcome& run) const {
  if (reference.error.empty() != run.error.empty() ||
      (reference.error != run.error && is_determined(reference.error))) {
    const auto verdict = [](const Outcome& outcome) { return outcome.error.empty() ? "success" : outcome.error; };
    return fmt::format("the reference ends with\n{}\nbut the run with\n{}", verdict(reference), verdict(run));
  }
  if (reference.outputs.size() != run.outputs.size()) {
    return fmt::format("the reference leaves {} files, but the run {}", reference.outputs.size(), run.outputs.size());
  }
  for (const auto& [name, expected] : reference.outputs) {
    const std::string& actual = run.outputs.at(name);
    if (actual != expected) return fmt::format("output `{}` differs in {}", name, first_difference(expected, actual));
  }
  if (reference.skipped_rows != run.skipped_rows) {
    return fmt::format("the reference skips {} rows, but the run {}", reference.skipped_rows, run.skipped_rows);
  }
  if (reference.late_rows != run.late_rows) {
    return fmt::format("the reference has {} late rows, but the run {}", reference.late_rows, run.late_rows);
  }
  if (reference.failed_rows != run.failed_rows) {
    return fmt::format("the reference has {} failing rows, but the run {}", reference.failed_rows, run.failed_rows);
  }
  if (reference.rejects != run.rejects) {
    const auto text = [](const Outcome& outcome) {
      std::string lines;
      for (const auto& source : outcome.rejects) lines += source.second;
      return lines;
    };
    return "the rejects differ in " + first_difference(text(reference), text(run));
  }
  return {};
}

}  // namespace cleave::tests
