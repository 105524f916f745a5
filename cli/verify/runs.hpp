#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/job.hpp"
#include "cli/verify/copies.hpp"
#include "cli/verify/layouts.hpp"
#include "runtime/columns/batch.hpp"
#include "runtime/launch/faults/fault_schedule.hpp"

namespace cleave::cli {

/// Runs one job on the reference, and then at layouts that must agree with it. The outputs go to a scratch folder.
class Runs {
 public:
  Runs(const ir::Graph& graph, api::JobBuilder& job, io::Bindings bindings, launch::Options launching,
       std::filesystem::path folder, Copies& copies);

  /// The message with which the program fails, if it does. Throws a RunError if an input is missing.
  const std::optional<std::string>& run_reference();
  /// After a reference run that did not fail.
  [[nodiscard]] columns::Batch reference_rows(std::size_t output) const;
  /// Says how the run agreed with the reference, or throws a RunError that says how it did not.
  std::string run_sharded(const ShardLayout& layout, const std::vector<launch::Fault>& faults,
                          const launch::FaultSchedule::Listener& listener);

  /// One launch of a job that keeps its checkpoints from one to the next.
  struct Leg {
    const ShardLayout& layout;
    std::string name;  ///< For messages: what follows "at".
    launch::Fault fault;
    bool resumes = false;
    const io::Bindings& bindings;
  };
  struct LegEnd {
    launch::FaultOutcome fault;
    std::optional<std::string> agreement{};  ///< As `run_sharded` gives, if the job came to its end.
  };
  /// Runs until the fault strikes, or else to the end. Throws as `run_sharded` does.
  LegEnd run_leg(const Leg& leg);

  /// After `run_reference`. Their sinks do not count.
  [[nodiscard]] const io::Bindings& bindings() const { return bindings_; }

 private:
  [[nodiscard]] checkpoint::Options checkpoints(bool resume) const;
  [[nodiscard]] std::string compare(const std::string& name, const std::optional<std::string>& failure) const;
  [[nodiscard]] std::filesystem::path file(std::string_view run, std::size_t output) const;
  /// The message of a run that failed.
  std::optional<std::string> attempt(std::string_view run, io::Bindings bindings,
                                     const std::function<api::Report(const io::Bindings&)>& start);

  const ir::Graph& graph_;
  api::JobBuilder& job_;
  io::Bindings bindings_;
  launch::Options launching_;
  std::filesystem::path folder_;
  Copies& copies_;
  std::optional<std::string> reference_failure_;
  std::uint64_t reference_failed_rows_ = 0;
  std::uint64_t failed_rows_ = 0;  ///< Of the last run that succeeded.
};

}  // namespace cleave::cli
