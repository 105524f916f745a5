#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "planner/plan/plan.hpp"
#include "runtime/columns/batch.hpp"
#include "runtime/worker/held_values.hpp"

namespace cleave::worker {

/// No value from this one up gives less when it is put through the steps.
std::int64_t after_steps(std::int64_t value, const ir::WatermarkSteps& steps);

/// The source's own, unless it is a window's time that is also a key. In an open window that may be as low as the
/// start.
const ir::WatermarkSteps& steps_of(const plan::Stage& stage, std::size_t flow,
                                   const plan::WatermarkFlow::Source& source);

inline bool is_released(const plan::Stage& stage) { return !stage.inputs.empty() && stage.inputs[0].released_by; }

/// The type of the watermark in a stage's counters: the one that releases it, or else the first that it emits.
ir::Scalar counted_watermark(const plan::Plan& plan, const plan::Stage& stage);

/// Works out the watermarks that a stage emits, from those that it has taken and the rows that it holds.
class WatermarkFlows {
 public:
  explicit WatermarkFlows(const plan::Stage& stage);

  /// Notes a watermark of a port. False if that tells nothing new.
  bool raise(std::size_t port, std::size_t column, std::int64_t time);
  /// Notes rows that the stage's operator is given.
  void accept(std::size_t port, const columns::Batch& batch);
  void restore(std::size_t port, std::uint8_t kind, const columns::Batch& batch);
  /// The value that `Stage::watermarks[flow]` can have, once the operator has done what its watermarks allow.
  std::int64_t value(std::size_t flow);

 private:
  struct Input {
    std::vector<std::int64_t> watermarks;  ///< For each column, if any has one.
    std::vector<HeldValues> held{};        ///< For the columns of which the bound says too little.
  };

  std::int64_t least_to_come(std::size_t port, std::size_t column);

  const plan::Stage* stage_;
  std::vector<Input> inputs_;
};

}  // namespace cleave::worker
