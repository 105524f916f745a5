// A job in another program's process: the launcher on one thread, and the callback on another. Both take no signals.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "api/job.hpp"
#include "api/library_awaited.hpp"
#include "api/library_errors.hpp"
#include "api/library_internals.hpp"
#include "api/library_options.hpp"
#include "api/library_rows.hpp"
#include "api/program_words.hpp"
#include "api/skipping.hpp"
#include "planner/ir/warning_redirect.hpp"
#include "planner/lowering/growth.hpp"
#include "runtime/io/connectors/library/channels.hpp"
#include "runtime/io/system.hpp"
#include "runtime/launch/faults/fault_schedule.hpp"
#include "runtime/launch/signals.hpp"

namespace cleave {

using api::with_bad_calls;
using api::with_public_errors;

Program Program::from_text(std::string text, const Params& params) {
  return Program(std::make_shared<const State>(with_public_errors(
      [&] { return State{api::check({"<program>", std::move(text)}, {params.begin(), params.end()}), params}; })));
}

Program Program::from_file(const std::string& path, const Params& params) {
  return Program(std::make_shared<const State>(
      with_public_errors([&] { return State{api::load(path, {params.begin(), params.end()}), params}; })));
}

class Job::State {
 public:
  State(Program program, const JobOptions& options, Callback callback)
      : program_(std::move(program)),
        tapped_(options.taps.empty()
                    ? std::nullopt
                    : std::optional(api::with_taps(program_.state_->graph, program_.state_->params, options))),
        graph_(tapped_ ? *tapped_ : program_.state_->graph),
        options_(options),
        callback_(std::move(callback)),
        awaited_(api::awaited_inputs(graph_, options.live)),
        pushed_(api::pushed_inputs(graph_, options)) {
    for (const ir::Input& input : pushed_) inputs_.emplace_back(input.name, input.fields);
    for (const ir::Output& output : graph_.outputs)
      outputs_.emplace_back(output.fields, [this] { announce([this] { has_rows_ = true; }); });
    for (const std::string& fault : options.faults)
      add_fault(with_bad_calls([&] { return launch::Fault::parse(fault); }));
  }

  ~State() { abandon(); }

  /// Returns once the program is compiled, or throws why it is not.
  void start() {
    // Workers die with the thread that started them, so that cannot be one of the host's.
    launcher_ = io::start_thread([this] { launch(); });
    callback_thread_ = io::start_thread([this] { deliver(); });
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return compiled_ || failure_; });
    if (!compiled_) std::rethrow_exception(failure_);
  }

  void push(std::string_view name, const Row& row) {
    const std::optional<std::size_t> input = find_input(name);
    throw_any_failure();
    if (!input) return;
    // Waiting for room would be for ever if the job first needs the end of an input that this caller has yet to close.
    const bool unbounded = std::ranges::any_of(awaited_[*input], [&](auto other) { return !inputs_[other].closed(); });
    const ir::Input& declared = pushed_[*input];
    const auto store = [&](const io::RowSlot& slot) { api::store_row(declared, row, slot); };
    if (inputs_[*input].append(api::check_row(declared, row), unbounded, store)) return;
    throw_any_failure();
    throw BadCall(fmt::format("error: the input `{}` has ended; push its rows before `close` or `finish`", name));
  }

  void close(std::string_view name) {
    if (const std::optional<std::size_t> input = find_input(name)) inputs_[*input].close();
  }

  void inject(std::string_view text) {
    const launch::Fault fault = with_bad_calls([&] { return launch::Fault::parse(text); });
    throw_any_failure();
    const std::size_t index = add_fault(fault);
    if (fault.rows != 0) return;
    const auto is_settled = [&] {
      return std::ranges::count(faults_->outcomes(), index, &launch::FaultOutcome::index) != 0;
    };
    std::unique_lock lock(mutex_);
    changed_.wait(lock, is_settled);
  }

  [[nodiscard]] std::vector<FaultOutcome> faults() const { return api::outcomes_of(*faults_); }

  JobSummary finish() {
    for (io::InputChannel& input : inputs_) input.close();
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return running_threads_ == 0; });
    if (failure_) std::rethrow_exception(failure_);
    return summary_;
  }

  [[nodiscard]] bool is_in_callback() const {
    return std::this_thread::get_id() == callback_thread_id_ || std::this_thread::get_id() == launcher_id_;
  }

 private:
  /// Nothing for an input that no output depends on.
  [[nodiscard]] std::optional<std::size_t> find_input(std::string_view name) const {
    const auto found = std::ranges::find(graph_.inputs, name, &ir::Input::name);
    if (found != graph_.inputs.end()) return found - graph_.inputs.begin();
    api::require_input(graph_, name);
    return std::nullopt;
  }

  std::size_t add_fault(const launch::Fault& fault) {
    const std::size_t index = with_bad_calls([&] { return faults_->add(fault); });
    for (io::InputChannel& input : inputs_) input.end_split_at(fault.rows);
    return index;
  }

  void throw_any_failure() {
    if (!failed_) return;
    const std::lock_guard lock(mutex_);
    std::rethrow_exception(failure_);
  }

  /// Changes what `start`, `inject`, `finish` and the callback's thread wait for.
  void announce(const auto& change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_all();
  }

  /// Keeps the exception at hand, unless there was an earlier one.
  void note_failure() {
    announce([this] { failure_ = failure_ ? failure_ : std::current_exception(); });
    failed_ = true;
  }

  void abandon() {
    announce([this] { abandoned_ = true; });
    stop_.raise();
  }

  void launch() {
    launcher_id_ = std::this_thread::get_id();
    try {
      const WarningRedirect redirect([this](std::string_view text) { pass_on_warning(text); });
      const launch::Guest guest(stop_.descriptor().get());
      with_public_errors([this] { run(); });
    } catch (...) {
      note_failure();
    }
    for (io::InputChannel& input : inputs_) input.close();
    announce([this] {
      launcher_ended_ = true;
      --running_threads_;
    });
  }

  void run() try {
    planner::Options planning = api::planning_options(graph_, options_);
    const std::optional<checkpoint::Options> recovery = api::recovery_options(program_.state_->params, options_);
    launch::Options launching = api::launching_options(options_);
    launching.faults = faults_;
    const io::Bindings bindings = bind_channels();
    const auto plan_again = [this, planning] { return api::make_plan(graph_, {}, planning); };
    planning.failing_rows = api::failing_rows_of(bindings);
    plan::Plan plan = api::make_plan(graph_, {}, planning);
    std::optional<checkpoint::CheckpointStore> store;
    with_bad_calls([&] {
      faults_->check(plan.locations, launching.hosts);
      if (recovery) store.emplace(api::with_words(*recovery, plan.source), plan, bindings);
    });
    if (store) plan = store->plan();
    if (options_.skip_failures) with_bad_calls([&] { api::fit_for_skipping(plan, plan_again); });
    std::ranges::for_each(planner::growth_warnings(plan), warn);
    // A resumed job does not open an input that had ended.
    for (io::InputChannel& input : inputs_) {
      if (store && !input.has_source()) input.close();
    }
    const auto compile = [this](plan::Plan& chosen, const std::optional<plan::Cpu>& hosts) {
      api::compile(chosen, hosts);
      announce([this] { compiled_ = true; });
    };
    const launch::Figures figures =
        launch::run(std::move(plan), bindings, launching, compile, store ? &*store : nullptr);
    summary_ = {figures.dropped.late, figures.restarts, figures.dropped.failed};
  } catch (const RunError& error) {
    throw RunError(api::in_library_terms(error.what(), graph_));
  }

  [[nodiscard]] io::Bindings bind_channels() const {
    io::Bindings bindings{.threads = 0, .spill = options_.spill};
    bindings.skip_failures = options_.skip_failures;
    if (options_.memory != 0) bindings.memory = options_.memory;
    for (std::size_t input = 0; input < inputs_.size(); ++input) {
      bindings.sources.push_back(inputs_[input].target() + '?' + api::source_options(graph_.inputs[input], options_));
    }
    std::ranges::transform(outputs_, std::back_inserter(bindings.sinks), &io::OutputChannel::target);
    // Channels end their own splits where a fault needs that.
    if (inputs_.empty()) faults_->fit_splits(bindings);
    return bindings;
  }

  void pass_on_warning(std::string_view text) try {
    if (options_.on_warning && !abandoned_) options_.on_warning(api::in_library_terms(std::string(text), graph_));
  } catch (...) {
    note_failure();
    abandon();
  }

  void deliver() {
    callback_thread_id_ = std::this_thread::get_id();
    try {
      deliver_all();
    } catch (...) {
      note_failure();
      abandon();
    }
    announce([this] { --running_threads_; });
  }

  void deliver_all() {
    std::vector<Row> rows;  // One for each output, which keeps its names.
    rows.reserve(outputs_.size());
    for (const ir::Output& output : graph_.outputs) {
      std::vector<std::string> names;
      std::ranges::transform(output.fields, std::back_inserter(names), &ir::Field::name);
      rows.emplace_back(std::vector<Value>(names.size()), names);
    }
    while (await_rows()) {
      for (std::size_t output = 0; output < outputs_.size(); ++output) deliver_some(output, rows[output]);
    }
  }

  /// False once there will be no more.
  bool await_rows() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return has_rows_ || launcher_ended_ || abandoned_; });
    return std::exchange(has_rows_, false) && !abandoned_;
  }

  void deliver_some(std::size_t output, Row& row) {
    for (const columns::Batch& batch : with_public_errors([&] { return outputs_[output].take(); })) {
      for (std::size_t index = 0; index < batch.rows && !abandoned_; ++index) {
        api::load_row(batch, index, row.values_);
        callback_(graph_.outputs[output].name, row);
      }
    }
    if (!abandoned_) with_public_errors([&] { outputs_[output].acknowledge(); });
  }

  const Program program_;
  const std::optional<ir::Graph> tapped_;
  const ir::Graph& graph_;
  const JobOptions options_;
  const Callback callback_;
  const std::vector<std::set<std::size_t>> awaited_;
  const std::vector<ir::Input> pushed_;
  std::deque<io::InputChannel> inputs_;
  std::deque<io::OutputChannel> outputs_;
  const std::shared_ptr<launch::FaultSchedule> faults_ = std::make_shared<launch::FaultSchedule>(
      std::vector<launch::Fault>(), [this](const launch::FaultOutcome&) { announce([] {}); });
  const io::Event stop_;
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> failed_ = false;  ///< Spares `push` the lock.
  std::atomic<std::thread::id> launcher_id_;
  std::atomic<std::thread::id> callback_thread_id_;
  JobSummary summary_;  ///< The launcher's, until it has ended.

  std::mutex mutex_;
  std::condition_variable changed_;
  bool compiled_ = false;
  bool has_rows_ = false;  ///< An output has got some since the callback's thread last looked.
  bool launcher_ended_ = false;
  int running_threads_ = 2;
  std::exception_ptr failure_;

  /// Last, so that they are joined before the rest is destroyed.
  std::jthread launcher_;
  std::jthread callback_thread_;
};

Job::Job(const Program& program, const JobOptions& options, Callback callback) {
  if (!program.state_) throw BadCall("error: this program has been moved from");
  if (!callback) throw BadCall("error: a job needs a callback for its rows");
  with_public_errors([&] {
    state_ = std::make_unique<State>(program, options, std::move(callback));
    state_->start();
  });
}

Job::Job(Job&& other) noexcept = default;
Job& Job::operator=(Job&& other) noexcept = default;
Job::~Job() = default;

void Job::push(std::string_view input, const Row& row) { state().push(input, row); }
void Job::close(std::string_view input) { state().close(input); }
void Job::inject(std::string_view fault) { state().inject(fault); }
std::vector<FaultOutcome> Job::faults() const { return state().faults(); }
JobSummary Job::finish() { return state().finish(); }

Job::State& Job::state() const {
  if (!state_) throw BadCall("error: this job has been moved from");
  if (state_->is_in_callback()) {
    throw BadCall("error: a callback may not call its own job, which waits for it; hand the row to another thread");
  }
  return *state_;
}

}  // namespace cleave
