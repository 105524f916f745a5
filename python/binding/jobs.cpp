// Programs, options, runs and plans. No thread of a job's ever runs Python.

#include <nanobind/stl/chrono.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "python/binding/binding.hpp"

namespace cleave::python {
namespace {

/// The longest that a signal or a warning waits.
constexpr std::chrono::milliseconds attention_span{50};

/// Carries warnings from a job's thread to the caller's.
class WarningQueue {
 public:
  void add(std::string_view text) {
    const std::lock_guard lock(mutex_);
    texts_.emplace_back(text);
  }

  std::vector<std::string> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(texts_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> texts_;
};

/// An exception from a signal's handler or from `on_warning` cancels the job, and comes out once its workers are gone.
Results run_to_end(const Program& program, const Inputs& inputs, RunOptions options, const nb::callable& on_warning) {
  WarningQueue warnings;
  options.job.on_warning = [&](std::string_view text) { warnings.add(text); };
  std::optional<Run> job;
  try {
    for (bool ended = false; !ended;) {
      {
        const WithoutGil others_run;
        if (!job) job.emplace(program, inputs, options);
        ended = job->wait_for(attention_span);
      }
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      for (const std::string& text : warnings.take()) on_warning(to_message(text));
    }
  } catch (...) {
    const WithoutGil others_run;
    job.reset();
    throw;
  }
  const WithoutGil others_run;
  return std::exchange(job, std::nullopt)->finish();
}

void bind_options(nb::module_& engine) {
  nb::enum_<JobOptions::Upgrade>(engine, "Upgrade")
      .value("No", JobOptions::Upgrade::No)
      .value("Yes", JobOptions::Upgrade::Yes)
      .value("Drop", JobOptions::Upgrade::Drop);
  nb::class_<JobOptions>(engine, "JobOptions")
      .def_rw("shards", &JobOptions::shards)
      .def_rw("shards_at", &JobOptions::shards_at)
      .def_rw("taps", &JobOptions::taps)
      .def_rw("skip_failures", &JobOptions::skip_failures)
      .def_rw("skip_late_rows", &JobOptions::skip_late_rows)
      .def_rw("worker_binary", &JobOptions::worker_binary)
      .def_rw("nodes", &JobOptions::nodes)
      .def_rw("hosts", &JobOptions::hosts)
      .def_rw("ssh", &JobOptions::ssh)
      .def_rw("listen", &JobOptions::listen)
      .def_rw("checkpoint", &JobOptions::checkpoint)
      .def_rw("checkpoint_every", &JobOptions::checkpoint_every)
      .def_rw("resume", &JobOptions::resume)
      .def_rw("upgrade", &JobOptions::upgrade)
      .def_rw("memory", &JobOptions::memory)
      .def_rw("spill", &JobOptions::spill)
      .def_rw("faults", &JobOptions::faults);
  nb::class_<RunOptions>(engine, "RunOptions")
      .def(nb::init<>())
      .def_rw("job", &RunOptions::job)
      .def_rw("outputs", &RunOptions::outputs)
      .def_rw("skip_bad_rows", &RunOptions::skip_bad_rows)
      .def_rw("reference", &RunOptions::reference)
      .def_rw("rejects", &RunOptions::rejects);
}

void bind_results(nb::module_& engine) {
  nb::class_<FaultOutcome>(engine, "FaultOutcome")
      .def_ro("fault", &FaultOutcome::fault)
      .def_ro("struck", &FaultOutcome::struck)
      .def_ro("rows_read", &FaultOutcome::rows_read)
      .def_ro("description", &FaultOutcome::description);
  nb::class_<Results>(engine, "Results")
      .def_ro("tables", &Results::tables, nb::rv_policy::copy)
      .def_ro("faults", &Results::faults, nb::rv_policy::copy)
      .def_ro("report", &Results::report);
}

}  // namespace

void bind_jobs(nb::module_& engine) {
  const nb::call_guard<WithoutGil> others_run;
  nb::class_<Program>(engine, "Program")
      .def_static("from_text", &Program::from_text, others_run)
      .def_static("from_file", &Program::from_file, others_run);
  bind_options(engine);
  bind_results(engine);
  nb::class_<Plan>(engine, "Plan")
      .def(nb::init<const Program&, const Inputs&, const RunOptions&>(), others_run)
      .def("text", &Plan::text, others_run)
      .def("json", &Plan::json, others_run)
      .def("dot", &Plan::dot, others_run)
      .def("svg", &Plan::svg, others_run);
  engine.def("run", &run_to_end);
}

}  // namespace cleave::python
