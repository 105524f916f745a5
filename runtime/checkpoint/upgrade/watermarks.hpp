#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/checkpoint/metadata.hpp"
#include "runtime/checkpoint/upgrade/stage_pair.hpp"

namespace cleave::checkpoint::upgrade {

/// Sees to it that no operator that goes on has its watermark go back, which would open closed windows again.
class Watermarks {
 public:
  /// For each input of a plan, how far it has come. Nothing for one that has ended, or is not known.
  using Marks = std::vector<std::optional<InputMark>>;

  /// The plans must outlive it.
  Watermarks(const plan::Plan& before, Marks old, const plan::Plan& after, Marks fresh);

  /// Throws a Misfit if an input that has had rows would bring the new stage times that the old one has passed.
  void check(const StagePair& pair) const;
  /// Where the watermark of a new input that has none yet must start, so that it brings no such times to these stages.
  [[nodiscard]] std::optional<std::int64_t> first_watermark(std::size_t input,
                                                            const std::vector<StagePair>& pairs) const;

 private:
  /// The watermark that released a port of the old stage, if it had one, and the new stage goes by the same column.
  [[nodiscard]] std::optional<std::int64_t> passed(const StagePair& pair, std::size_t port) const;

  const plan::Plan& before_;
  Marks old_;
  const plan::Plan& after_;
  Marks fresh_;
};

/// A sentence on an input whose watermark is ahead of its rows.
std::string describe_standstill(const ir::Input& input, const InputMark& mark);

}  // namespace cleave::checkpoint::upgrade
