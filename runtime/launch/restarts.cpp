#include "runtime/launch/restarts.hpp"

#include <fmt/format.h>

#include <utility>

namespace cleave::launch {
namespace {

constexpr std::size_t max_restarts_in_a_row = 3;
/// A live job has no such bound, since it may run for any time.
constexpr std::size_t max_restarts = 20;

void announce_restart(const WorkerLost& lost) {
  warn(fmt::format("{}; restarting from the last checkpoint", lost.what_happened));
}

}  // namespace

void Restarts::excuse(const WorkerLost& lost) {
  ++injected_;
  announce_restart(lost);
}

void Restarts::allow(const WorkerLost& lost, std::size_t checkpoints, bool live) {
  if (std::exchange(checkpoints_, checkpoints) != checkpoints) in_a_row_ = 0;
  const bool stuck = in_a_row_ == max_restarts_in_a_row;
  if (stuck || (!live && count_ == max_restarts)) {
    throw Aborted(fmt::format("{}\nThe job was restarted {} times{}; cure the cause, and go on with --resume",
                              lost.what(), stuck ? in_a_row_ : count_, stuck ? " without a new checkpoint" : ""));
  }
  ++in_a_row_;
  ++count_;
  announce_restart(lost);
}

}  // namespace cleave::launch
