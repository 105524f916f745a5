// A job over tables in another program's process. The launcher has a thread of its own, which takes no signals.

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <stdexcept>
#include <thread>

#include "api/bind.hpp"
#include "api/library_errors.hpp"
#include "api/library_internals.hpp"
#include "api/library_options.hpp"
#include "api/report.hpp"
#include "api/tables/table.hpp"
#include "api/tables/table_job.hpp"
#include "planner/ir/warning_redirect.hpp"
#include "runtime/io/connectors/file/parts.hpp"
#include "runtime/io/system.hpp"
#include "runtime/launch/faults/fault_schedule.hpp"
#include "runtime/launch/signals.hpp"
#include "runtime/reference/cancellation.hpp"

namespace cleave {

class Run::State {
 public:
  State(const Program& program, const Inputs& inputs, const RunOptions& options)
      : options_(options),
        job_(program, inputs, options),
        recovery_(api::recovery_options(Internals::of(program).params, options.job)) {
    for (std::size_t index = 0; index < job_.graph.inputs.size(); ++index) {
      if (!job_.bindings.sources[index].empty()) continue;
      throw BadCall(fmt::format("error: the input `{}` has no source; give it a frame or an address",
                                job_.graph.inputs[index].name));
    }
    api::with_bad_calls([&] {
      api::check_bindings(job_.graph, job_.bindings, job_.graph.source.path);
      if (recovery_)
        io::refuse_folders(job_.bindings.sinks, "JobOptions::checkpoint cannot go with a folder of parts; name a file");
      for (const std::string& fault : options.job.faults) faults_->add(launch::Fault::parse(fault));
    });
    // Workers die with the thread that started them, so that cannot be one of the host's.
    launcher_ = io::start_thread([this] { launch(); });
  }

  ~State() { cancel(); }

  void cancel() {
    cancelled_ = true;
    stop_.raise();
  }

  /// A copy, since only those are safe for several threads.
  [[nodiscard]] std::shared_future<Results> results() const {
    if (std::this_thread::get_id() != launcher_id_) return results_;
    throw BadCall("error: JobOptions::on_warning may not wait for its own run, which waits for it");
  }

 private:
  void launch() try {
    launcher_id_ = std::this_thread::get_id();
    const WarningRedirect redirect([this](std::string_view text) { pass_on_warning(text); });
    const launch::Guest guest(stop_.descriptor().get());
    promise_.set_value(api::with_public_errors([this] { return run(); }));
  } catch (...) {
    promise_.set_exception(warning_failure_ ? warning_failure_ : std::current_exception());
  }

  Results run() try {
    const reference::Cancellation cancellation(cancelled_);
    const auto refuse_if_cancelled = [](const api::Report& /*report*/) { reference::Cancellation::check(); };
    launch::Options launching = options_.reference ? launch::Options() : api::launching_options(options_.job);
    if (!options_.job.faults.empty()) launching.faults = faults_;
    const api::Report report = options_.reference ? api::run_reference(job_.graph, job_.bindings, refuse_if_cancelled)
                                                  : api::run(job_.graph, job_.bindings, job_.planning, launching,
                                                             recovery_, refuse_if_cancelled);
    const io::Dropped& dropped = report.figures.dropped;
    api::warn_of_dropped(dropped, options_.rejects);
    if (warning_failure_) std::rethrow_exception(warning_failure_);
    Results results{{},
                    {dropped.late, report.figures.restarts, dropped.failed},
                    dropped.skipped,
                    api::outcomes_of(*faults_),
                    api::as_json(report)};
    for (const ir::Output& output : job_.graph.outputs) {
      const auto table = job_.tables.find(output.name);
      if (table != job_.tables.end())
        results.tables.emplace_back(output.name, api::make_table(output.fields, table->second.take()));
    }
    return results;
  } catch (const ProgramError& error) {
    throw ProgramError(api::with_option_names(error.what()));
  } catch (const RunError& error) {
    if (cancelled_) throw std::runtime_error(reference::Cancellation::cause);
    throw RunError(api::in_library_terms(error.what(), job_.graph));
  }

  void pass_on_warning(std::string_view text) try {
    if (options_.job.on_warning && !cancelled_)
      options_.job.on_warning(api::in_library_terms(std::string(text), job_.graph));
  } catch (...) {
    warning_failure_ = std::current_exception();
    cancel();
  }

  const RunOptions options_;
  api::TableJob job_;
  const std::optional<checkpoint::Options> recovery_;
  const std::shared_ptr<launch::FaultSchedule> faults_ =
      std::make_shared<launch::FaultSchedule>(std::vector<launch::Fault>(), [](const launch::FaultOutcome&) {});
  const io::Event stop_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<std::thread::id> launcher_id_;
  std::exception_ptr warning_failure_;
  std::promise<Results> promise_;
  const std::shared_future<Results> results_ = promise_.get_future();
  std::jthread launcher_;  ///< Last, so that it is joined before the rest is destroyed.
};

Run::Run(const Program& program, const Inputs& inputs, const RunOptions& options)
    : state_(api::with_public_errors([&] { return std::make_unique<State>(program, inputs, options); })) {}

Run::Run(Run&& other) noexcept = default;
Run& Run::operator=(Run&& other) noexcept = default;
Run::~Run() = default;

bool Run::wait_for(Duration patience) const {
  // A longer time would overflow the clock.
  const Duration bounded = std::clamp<Duration>(patience, {}, std::chrono::years(100));
  return state().results().wait_for(bounded) == std::future_status::ready;
}

void Run::cancel() { state().cancel(); }
Results Run::finish() const { return state().results().get(); }

Run::State& Run::state() const {
  if (!state_) throw BadCall("error: this run has been moved from");
  return *state_;
}

}  // namespace cleave
