#pragma once

#include "runtime/columns/position.hpp"
#include "runtime/operators/operator.hpp"
#include "tests/runtime/state/saved_state.hpp"

namespace cleave::operators::testing {

using namespace state::testing;

struct RigSetting {
  std::size_t shard = 0;
  std::size_t shards = 1;
  std::size_t block = columns::batch_rows;
  bool rewinds = false;
  std::optional<std::size_t> kept_port{};
  bool recoverable = false;
  std::vector<std::size_t> watermarks{};  ///< Of every port. The first releases it.
};

/// An operator, driven as a worker drives it, and all that it has said.
class Rig : public Emitter {
 public:
  template <class Action>
  Rig(const Action& action, const std::vector<Types>& inputs, const Types& outputs, RigSetting setting = {0, 1, 1})
      : stage_{.action = action, .fields = named(outputs), .positioned = true, .span = {7, 3}},
        context_{stage_, {}, {.shard = setting.shard}, setting.shards, setting.block} {
    if (setting.rewinds) stage_.kept_in = 0;
    stage_.kept_port = setting.kept_port;
    for (const Types& types : inputs) {
      context_.inputs.push_back(named(types));
      plan::Port& port = stage_.inputs.emplace_back();
      while (port.columns.size() < types.size()) port.columns.push_back(port.columns.size());
      port.watermarks = setting.watermarks;
      if (!port.watermarks.empty()) port.released_by = port.watermarks[0];
      if (stage_.inputs.size() == 2) port.blocking = ir::Blocking::IfItEnds;
    }
    context_.recoverable = setting.recoverable;
    op = make_operator(action, context_);
    drain();
  }

  Rig& give(std::size_t port, const Batch& batch) {
    op->accept(port, batch, *this);
    return drain();
  }
  Rig& watermark(std::int64_t time, std::size_t column = 0) {
    op->watermark(0, column, time, *this);
    return drain();
  }
  Rig& finish(std::size_t port) {
    op->finish(port, *this);
    return drain();
  }

  /// Takes up what another has saved, and gives that.
  SavedState restore_from(const Rig& other) {
    SavedState saved;
    other.op->save(saved);
    for (const auto& [table, batch] : saved.parts) op->restore(table.port, table.kind, batch);
    return saved;
  }

  [[nodiscard]] Lines lines() const { return batches.empty() ? Lines() : spelled(columns::concatenate(batches)); }
  [[nodiscard]] Lines positions() const {
    Lines all;
    for (const Batch& batch : batches) {
      for (std::size_t row = 0; row < batch.rows; ++row) all.push_back(columns::position_bytes(*batch.position, row));
    }
    return all;
  }

  std::optional<Types> passed_on;  ///< The columns of rows that a combiner may let past.

  void emit(Batch batch) override {
    Types types;
    Types promised;
    for (const Column& column : batch.columns) types.push_back(column.type);
    for (const ir::Field& field : stage_.fields) promised.push_back(field.type);
    EXPECT_TRUE(types == (batch.uncombined ? passed_on : promised));
    if (batch.rows == 0) return;
    if (!frontiers.empty()) {
      EXPECT_GE(columns::position_bytes(*batch.position, 0), frontiers.back());
    }
    batches.push_back(std::move(batch));
  }
  void advance(std::string frontier) override { frontiers.push_back(std::move(frontier)); }
  void fail(RowFault found) override { fault = std::move(found); }

  std::unique_ptr<Operator> op;
  std::vector<Batch> batches;
  Lines frontiers;
  std::optional<RowFault> fault;

 private:
  Rig& drain() {
    while (!fault && op->busy()) op->resume(*this);
    return *this;
  }

  plan::Stage stage_;
  Context context_;
};

inline void expect_fault(const Rig& rig, ir::Fault fault, std::int64_t row, const char* detail, const char* values) {
  ASSERT_TRUE(rig.fault);
  EXPECT_TRUE(rig.fault->fault == fault && rig.fault->span == (ir::SourceSpan{7, 3}));
  EXPECT_EQ((Lines{rig.fault->position, rig.fault->detail, rig.fault->values}),
            (Lines{columns::position_bytes(row), detail, values}));
}

inline Numbers numbers_of(const Rig& rig) {
  Numbers rows;
  for (const Batch& batch : rig.batches) {
    for (std::size_t row = 0; row < batch.rows; ++row) {
      std::vector<std::int64_t>& cells = rows.emplace_back(batch.columns.size());
      std::ranges::transform(batch.columns, cells.begin(),
                             [&](const Column& column) { return column.as<std::int64_t>()[row]; });
    }
  }
  return rows;
}

/// Gives two million times, as key and time, each in two batches in a row. Keeping them all would take over 30 MB.
inline void expect_flat_memory(Rig& rig, std::size_t expected_rows, std::size_t time_column = 0) {
  std::int64_t warm = 0;
  std::size_t emitted = 0;
  for (std::int64_t first = 0; first < 2'000'000; first += 2000) {
    if (first == 700'000) warm = resident_bytes();
    const Column times = Column::make(instant, 4000);
    std::iota(times.as<std::int64_t>(), times.as<std::int64_t>() + 4000, first);
    rig.give(0, {4000, {times, times}}).watermark(first + 2000, time_column);
    for (const Batch& batch : std::exchange(rig.batches, {})) emitted += batch.rows;
  }
  EXPECT_EQ(emitted, expected_rows);
  EXPECT_LT(resident_bytes() - warm, 12 << 20);
}

}  // namespace cleave::operators::testing
