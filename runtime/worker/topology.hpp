#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "planner/plan/plan.hpp"

namespace cleave::worker {

/// Questions about how a plan's stages depend on each other.
class Topology {
 public:
  explicit Topology(const plan::Plan& plan);

  /// True is a proof that leaving a stage's rows untaken stalls nothing but the stages that feed only it.
  [[nodiscard]] bool can_hold_back(plan::StageId id) const { return can_hold_back_[id]; }

  /// Whether a stage must let rows pile up rather than hold them back: those of its first input while it waits for its
  /// second, or those of a join's second while its own are held back.
  [[nodiscard]] bool piles_up(plan::StageId id, std::size_t port) const;

  /// Whether a Sieve may hold back its rows until it has its keys. True is a proof that the keys will come even so.
  [[nodiscard]] bool sieve_waits(plan::StageId id) const { return stalled_by_.contains(id); }

  struct Field {
    plan::StageId read = 0;
    std::size_t index = 0;
  };
  /// The field of an input that a waiting Sieve tests, if all of the input's rows come to it or to sieves before it.
  [[nodiscard]] std::optional<Field> sifted_field(plan::StageId id) const;

  /// The stages that get no rows to work on until this one has ended, since it feeds the right side of a `lookup` or
  /// `without` at or before them. With `from_right`, `id` is itself such an operator, and is included.
  [[nodiscard]] std::vector<bool> waiting_for(plan::StageId id, bool from_right) const;

  [[nodiscard]] plan::StageId right_input(plan::StageId id) const { return plan_.stages[id].inputs[1].stage; }

 private:
  using Stages = std::vector<bool>;

  [[nodiscard]] bool passes_back_pressure(plan::StageId id, std::size_t port) const;
  [[nodiscard]] Stages upstream_of(plan::StageId id, bool by_back_pressure) const;
  [[nodiscard]] bool depends_on(plan::StageId id, const Stages& stalled) const;

  const plan::Plan& plan_;
  std::vector<std::size_t> readers_;
  std::map<plan::StageId, Stages> stalled_by_;  ///< For each Sieve that waits.
  std::vector<bool> can_hold_back_;
};

}  // namespace cleave::worker
