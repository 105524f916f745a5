#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/verify/runs.hpp"

namespace cleave::cli {

/// What `--crashes` and `--seed` ask for.
struct Crashes {
  /// Nothing without `--crashes`. Without `--seed`, that is random.
  static std::optional<Crashes> of(const Arguments& arguments);

  std::size_t count = 0;
  std::uint64_t seed = 0;
};

/// `1 crash`, `2 crashes`.
std::string counted_crashes(std::size_t count);

/// Kills a worker of the job so many times, and resumes it on another of the layouts after each. It names every crash
/// on standard output. Says how the job agreed with the reference, or throws a RunError that says how to repeat it.
std::string survive_crashes(const Crashes& crashes, const std::vector<ShardLayout>& layouts, api::JobBuilder& job,
                            Runs& runs);

}  // namespace cleave::cli
