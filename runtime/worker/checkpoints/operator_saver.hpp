#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "runtime/state/saver.hpp"
#include "runtime/worker/checkpoints/snapshot.hpp"

namespace cleave::worker {

/// Files what a stage saves in its shard's snapshot.
class OperatorSaver final : public state::Saver {
 public:
  OperatorSaver(Snapshot& snapshot, plan::StageId stage, std::uint32_t version, bool feeds_copy,
                std::function<void(const columns::Batch&)> pending_output)
      : snapshot_(snapshot),
        stage_(stage),
        version_(version),
        feeds_copy_(feeds_copy),
        pending_output_(std::move(pending_output)) {}

  void keyed_state(const state::SavedTable& table, columns::Batch batch) override {
    snapshot_.add(Holder::KeyedState, stage_, table.port, table.kind, batch, version_, table.names);
  }
  void broadcast_state(const state::SavedTable& table, columns::Batch batch) override {
    snapshot_.add(Holder::BroadcastState, stage_, table.port, table.kind, batch, version_, table.names);
  }
  void pending_output(columns::Batch batch) override { pending_output_(batch); }
  void pending_input(std::size_t port, columns::Batch batch) override {
    snapshot_.add(Holder::Queue, stage_, port, 0, batch);
  }
  void erased_keys(const state::SavedTable& table, columns::Batch keys) override {
    snapshot_.add(Holder::ErasedKeys, stage_, table.port, table.kind, keys, version_, table.names);
  }

  bool takes(std::size_t port, std::size_t rows) override { return snapshot_.takes(stage_, port, rows); }
  state::Segments* state_segments(std::size_t port) override {
    return snapshot_.saves(stage_, port) ? &snapshot_ : nullptr;
  }
  state::Segments* output_segments() override { return snapshot_.is_survey() || feeds_copy_ ? nullptr : &snapshot_; }

 private:
  Snapshot& snapshot_;
  plan::StageId stage_;
  std::uint32_t version_;
  bool feeds_copy_;  ///< Then which of its readers' rows are saved may differ from one checkpoint to the next.
  std::function<void(const columns::Batch&)> pending_output_;
};

inline void check_state_version(const Label& label, std::uint32_t version) {
  if (label.version == version) return;
  throw RunError("error: another version of Cleave saved the state of `" + label.step +
                 "`; resume with that one, or remove the checkpoint folder to start over");
}

}  // namespace cleave::worker
