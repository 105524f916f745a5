#include "runtime/launch/roster.hpp"

#include <fmt/format.h>

namespace cleave::launch {

Roster::Roster(const plan::Plan& plan) {
  const plan::Layout layout(plan);
  workers_.reserve(layout.workers());
  for (std::size_t worker = 0; worker < layout.workers(); ++worker) {
    const plan::Seat& seat = layout.seat(worker);
    workers_.push_back({.location = plan.locations[seat.location].name, .member = seat.member, .shard = seat.shard});
  }
}

std::string Roster::name(std::size_t worker) const {
  const WorkerFigures& it = workers_.at(worker);
  return fmt::format("the worker for location {}, member {}, shard {} on host {}{}", it.location, it.member, it.shard,
                     it.host, it.pid == 0 ? "" : fmt::format(" (pid {})", it.pid));
}

void Roster::lose(std::size_t worker, std::string_view how) const {
  throw WorkerLost(fmt::format("{} {}", name(worker), how));
}

}  // namespace cleave::launch
