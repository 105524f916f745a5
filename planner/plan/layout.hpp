#pragma once

#include <cstddef>
#include <vector>

#include "planner/plan/plan.hpp"

namespace cleave::plan {

/// Where one worker stands in the job.
struct Seat {
  std::size_t location = 0;
  std::size_t member = 0;
  std::size_t shard = 0;
};

/// Numbers the processes of a job: the workers by location, member and shard, and then the launcher.
class Layout {
 public:
  explicit Layout(const Plan& plan);

  [[nodiscard]] std::size_t workers() const { return seats_.size(); }
  [[nodiscard]] std::size_t launcher() const { return seats_.size(); }
  [[nodiscard]] const Seat& seat(std::size_t worker) const { return seats_.at(worker); }
  /// The worker with physical id 0 at a location; the one with id `member * shards + shard` is so many further on.
  [[nodiscard]] std::size_t first(std::size_t location) const { return first_.at(location); }

 private:
  std::vector<Seat> seats_;
  std::vector<std::size_t> first_;
};

}  // namespace cleave::plan
