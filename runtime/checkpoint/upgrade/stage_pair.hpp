#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "planner/plan/plan.hpp"
#include "runtime/columns/fields.hpp"

namespace cleave::checkpoint::upgrade {

/// Why a stage cannot take over saved rows, as a clause for the user.
struct Misfit : std::runtime_error {
  using std::runtime_error::runtime_error;
  static Misfit lacking(const ir::Field& column) {
    return Misfit("its saved rows lack `" + column.name + "`, which the old program did not need");
  }
};

/// For each of some new columns or aggregates, the place of the old one that it takes over from.
using Sources = std::vector<std::size_t>;

/// A stage, with its plan.
struct PlacedStage {
  const plan::Plan& plan;
  plan::StageId id;

  [[nodiscard]] const plan::Stage& stage() const { return plan.stages.at(id); }
  template <class Action>
  [[nodiscard]] const Action* as() const {
    return std::get_if<Action>(&stage().action);
  }
  [[nodiscard]] std::vector<ir::Field> fields(std::size_t port) const { return plan.fields(stage().inputs.at(port)); }
  [[nodiscard]] PlacedStage source(std::size_t port) const { return {plan, stage().inputs.at(port).stage}; }
  /// It holds a stream that a loop carries.
  [[nodiscard]] bool carries() const { return as<plan::Carry>() != nullptr || as<plan::Hold>() != nullptr; }
};

/// A stage of the old program, and the one that stands for it in the new. Each call may throw a Misfit.
class StagePair {
 public:
  StagePair(PlacedStage old, PlacedStage fresh) : before(old), after(fresh) {}

  /// Whether the new operator would have kept no more than the old one has, whichever of its tables have rows.
  void check_settings() const;
  /// Whether the positions of a port's rows can be compared with those of the rows to come.
  void check_order(std::size_t port) const;

  [[nodiscard]] Sources keys(std::size_t port) const;
  [[nodiscard]] Sources columns(std::size_t port) const { return by_name(before.fields(port), after.fields(port)); }
  [[nodiscard]] Sources aggregates() const;
  /// Of a scan.
  [[nodiscard]] Sources states() const;
  /// Of a scan: a clause for each state that is taken over under another name.
  [[nodiscard]] std::vector<std::string> renamed_states() const;

  /// Where several columns have one name, they are taken in their order.
  static Sources by_name(columns::Fields old, columns::Fields fresh);

  PlacedStage before;
  PlacedStage after;
};

}  // namespace cleave::checkpoint::upgrade
