#include "runtime/coordinator/failed_row_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>
#include <variant>

#include "planner/ir/source.hpp"
#include "planner/plan/skipping.hpp"
#include "runtime/columns/position.hpp"
#include "runtime/coordinator/split_assigner.hpp"

namespace cleave::worker {

void FailedRowLog::receive(message::Skipped skipped) {
  const ir::SourceText& source = context_.plan.source;
  const bool is_limited = plan::is_before_limit(context_.plan, skipped.stage);
  context_.progress.dropped.failed += skipped.unlisted;
  for (operators::RowFault& fault : skipped.rows) {
    Row row;
    if (live_ && !has_warned_ && !fault.values.empty()) {
      row.warning = first_skip_warning(
          ir::name_place(source, fault.span), "failing",
          fmt::format("{}, in {:.600}", ir::cause_and_hint(fault.fault, fault.detail).first, fault.values));
    }
    if (context_.rejects)
      row.line = io::failure_line(source, fault.span, fault.fault, fault.detail, std::move(fault.values));
    if (is_limited) {
      stages_[skipped.stage].uncounted.emplace(std::move(fault.position), std::move(row));
    } else {
      count(skipped.stage, fault.position, std::move(row));
    }
  }
  settle();
}

void FailedRowLog::settle() {
  for (auto& [id, stage] : stages_) {
    if (stage.uncounted.empty()) continue;
    const std::optional<std::string> bound = context_.limits.counts_below(id);
    while (!stage.uncounted.empty() && (!bound || stage.uncounted.begin()->first < *bound)) {
      auto entry = stage.uncounted.extract(stage.uncounted.begin());
      count(id, entry.key(), std::move(entry.mapped()));
    }
    if (context_.limits.has_final_bound(id)) stage.uncounted.clear();
  }
  write_counted();
}

void FailedRowLog::count(plan::StageId stage, const std::string& position, Row row) {
  ++context_.progress.dropped.failed;
  if (!row.warning.empty() && !std::exchange(has_warned_, true)) warn(row.warning);
  if (!context_.rejects || row.line.empty()) return;
  if (live_) {
    lines_ += row.line;
  } else {
    stages_[stage].unwritten.push_back(place(stage, position, std::move(row.line)));
  }
}

io::FailedRow FailedRowLog::place(plan::StageId stage, const std::string& position, std::string line) const {
  const std::vector<plan::Stage>& stages = context_.plan.stages;
  const plan::Stage& origin = stages[stages[stages[stage].inputs[0].stage].origin];
  const bool is_source =
      std::holds_alternative<plan::Read>(origin.action) || std::holds_alternative<plan::Range>(origin.action);
  if (!is_source || position.empty()) return {.line = std::move(line)};
  return {origin.span, columns::leading_position(position), std::move(line)};
}

void FailedRowLog::write_counted() {
  if (!lines_.empty()) context_.rejects->write(std::exchange(lines_, {}));
}

void FailedRowLog::finish() {
  settle();
  std::vector<io::FailedRow> rows;
  for (auto& [id, stage] : std::exchange(stages_, {})) std::ranges::move(stage.unwritten, std::back_inserter(rows));
  std::ranges::sort(rows);
  for (io::FailedRow& row : rows) {
    lines_ += std::exchange(row.line, {});
    if (lines_.size() >= columns::batch_bytes) write_counted();
  }
  write_counted();
}

/// A row has its line, and either the bytes of its position, if it is uncounted, or else the number that orders it.
void FailedRowLog::save(const std::function<void(plan::StageId, const columns::Batch&)>& add) const {
  using columns::Scalar;
  for (const auto& [id, stage] : stages_) {
    columns::Batch batch{stage.uncounted.size() + stage.unwritten.size()};
    if (batch.rows == 0) continue;
    for (const Scalar scalar : {Scalar::Str, Scalar::Str, Scalar::I64}) {
      batch.columns.push_back(columns::Column::make({scalar}, batch.rows));
    }
    std::size_t index = 0;
    const auto put = [&](std::string_view line, std::string_view position, std::int64_t number) {
      batch.columns[0].as<columns::Text>()[index] = columns::Text(line);
      batch.columns[1].as<columns::Text>()[index] = columns::Text(position);
      batch.columns[2].as<std::int64_t>()[index++] = number;
    };
    for (const auto& [position, row] : stage.uncounted) put(row.line, position, 0);
    for (const io::FailedRow& row : stage.unwritten) put(row.line, "", row.position);
    columns::in_runs(batch.rows, columns::batch_rows, [&, at = id](std::size_t first, std::size_t rows) {
      add(at, columns::slice(batch, first, rows));
    });
  }
}

bool FailedRowLog::holds(plan::StageId stage) const { return plan::can_skip(context_.plan, stage); }

void FailedRowLog::restore(plan::StageId stage, const columns::Batch& batch) {
  const bool has_positions = context_.plan.stages[context_.plan.stages[stage].inputs[0].stage].positioned;
  for (std::size_t row = 0; row < batch.rows; ++row) {
    std::string line(batch.columns.at(0).as<columns::Text>()[row].view());
    const std::string_view position = batch.columns.at(1).as<columns::Text>()[row].view();
    if (!position.empty()) {
      stages_[stage].uncounted.emplace(position, Row{std::move(line)});
    } else if (context_.rejects) {
      const std::string number = columns::position_bytes(batch.columns.at(2).as<std::int64_t>()[row]);
      stages_[stage].unwritten.push_back(place(stage, has_positions ? number : "", std::move(line)));
    }
  }
}

}  // namespace cleave::worker
