#pragma once

#include <cstdint>
#include <optional>

#include "runtime/checkpoint/upgrade/stage_pair.hpp"
#include "runtime/worker/checkpoints/snapshot.hpp"

namespace cleave::checkpoint::upgrade {

/// What a saved table is to the new stage.
struct SavedLayout {
  worker::Holder holder = worker::Holder::KeyedState;
  std::uint8_t kind = 0;
  Sources columns{};
  bool keeps_positions = true;
};

/// Nothing if the new stage has no such table. Throws a Misfit.
std::optional<SavedLayout> convert_layout(const StagePair& pair, const worker::PartHeading& saved);

}  // namespace cleave::checkpoint::upgrade
