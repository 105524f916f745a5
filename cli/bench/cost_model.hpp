#pragma once

// From one trial to the CPU time of the same job at other counts. docs/internals/bench.md has the model.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cli/bench/measurements.hpp"

namespace cleave::bench {

inline double real(std::uint64_t count) { return static_cast<double>(count); }

/// What the model needs to know of where a job's workers are.
struct Spread {
  std::map<std::string, std::size_t> workers_at{};  ///< By location, over all its members.
  std::size_t workers = 0;
  std::size_t hosts = 1;
  /// The chance that a row goes to another host, if it is as likely to go to any worker as to come from it.
  double remote_share = 0;
};

Spread spread_of(const std::vector<Shard>& workers);

/// The CPU time of a location's busiest worker.
struct Load {
  double seconds = 0;
  double exchange_seconds = 0;
  double encryption_seconds = 0;
  std::size_t member = 0;
  double mean_member_seconds = 0;        ///< Of each member's busiest worker.
  std::vector<double> pinned_seconds{};  ///< For each stage, the part of `seconds` that no count shortens.
};

/// Rows and bytes are exact, and times are noisy. So one trial, the base, gives the price of a row, and the others only
/// show how the rows grow with the counts.
class CostModel {
 public:
  CostModel(const std::vector<Trial>& trials, std::size_t base);

  [[nodiscard]] Load busiest_at(const Spread& spread, const std::string& location) const;

 private:
  struct StageModel {
    Stage measured;
    double rows_per_worker = 0;  ///< That it gains with each further worker at `Stage::grows_with`.
    double fewest_rows = 0;
  };

  [[nodiscard]] double growth(const StageModel& stage, const Spread& spread) const;
  [[nodiscard]] double slicing(const Spread& spread, const std::string& location) const;
  [[nodiscard]] double encryption_seconds(const Spread& spread, const std::string& location) const;

  Spread base_;
  std::vector<StageModel> stages_;
  std::map<std::string, std::vector<std::vector<double>>> seconds_;  ///< By location, member and stage.
  double link_seconds_ = 0;                                          ///< Of all the workers.
  double fixed_seconds_ = 0;                                         ///< Of each.
};

/// Along the line from the trial in which the launcher did least through that with the most workers. The smallest trial
/// may not be the first of these, since a longer run needs more steering.
double launcher_seconds(const std::vector<Trial>& trials, std::size_t workers);

}  // namespace cleave::bench
