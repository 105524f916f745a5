#include "runtime/operators/spilling/parts.hpp"

#include <algorithm>
#include <utility>

#include "planner/ir/error.hpp"

namespace cleave::operators {
namespace {

constexpr std::size_t deepest_level = 4;
constexpr std::size_t fewest_divided_rows = 16;

void list_rows(auto& rows, const state::SavedTable* table, PortPieces& out) {
  rows.list(out.pieces);
  out.tables.resize(out.pieces.size(), table);
}

void list_port(auto& tables, auto& inputs, std::size_t port, PortPieces& out) {
  for (auto& [label, rows] : tables) {
    if (label.port == port) list_rows(rows, &label, out);
  }
  if (port < inputs.size()) list_rows(inputs[port], nullptr, out);
}

std::size_t total_of(const Part& part, std::size_t (spill::Run::*measure)() const) {
  std::size_t total = 0;
  for (const Part::Table& table : part.tables) total += (table.rows.*measure)();
  for (const spill::Run& input : part.inputs) total += (input.*measure)();
  return total;
}

}  // namespace

std::size_t Part::rows() const { return total_of(*this, &spill::Run::rows); }
std::size_t Part::bytes() const { return total_of(*this, &spill::Run::bytes); }
void Part::list(std::size_t port, PortPieces& out) { list_port(tables, inputs, port, out); }

Division::Division(spill::Budget& budget, std::size_t keys, std::size_t ports, std::size_t level, spill::Run& output)
    : budget_(budget), keys_(keys), level_(level), output_(output), inputs_(ports, spill::Partitions(budget, level)) {}

void Division::keyed_state(const state::SavedTable& table, columns::Batch batch) {
  auto known = std::ranges::find_if(
      tables_, [&](const Table& one) { return one.label.port == table.port && one.label.kind == table.kind; });
  if (known == tables_.end()) known = tables_.insert(known, {table, spill::Partitions(budget_, level_)});
  known->rows.add(batch, keys_);
  tables_have_waiting_rows_ = true;
}

void Division::pending_input(std::size_t port, columns::Batch batch) {
  flush_tables();
  inputs_[port].add(batch, keys_);
}

void Division::broadcast_state(const state::SavedTable& /*table*/, columns::Batch /*batch*/) {
  throw InternalError("an operator that spills has state without keys");
}

void Division::erased_keys(const state::SavedTable& /*table*/, columns::Batch /*keys*/) {
  throw InternalError("keys were erased outside a segment");
}

void Division::flush_tables() {
  if (!std::exchange(tables_have_waiting_rows_, false)) return;
  for (Table& table : tables_) table.rows.flush();
}

void Division::list(std::size_t port, PortPieces& out) { list_port(tables_, inputs_, port, out); }

void Division::finish(std::vector<Part>& parts) {
  flush_tables();
  for (spill::Partitions& input : inputs_) input.flush();
  std::vector<Part> made(inputs_.front().size());
  std::size_t bytes = 0;
  for (std::size_t index = 0; index < made.size(); ++index) {
    for (Table& table : tables_) made[index].tables.push_back({table.label, std::move(table.rows[index])});
    for (spill::Partitions& input : inputs_) made[index].inputs.push_back(std::move(input[index]));
    bytes += made[index].bytes();
  }
  for (Part& part : made) {
    part.level = level_ + 1;
    // A large part whose siblings have next to nothing is all but one key.
    const bool has_many_keys = bytes - part.bytes() > budget_.bytes() / 8;
    part.is_divisible = has_many_keys && part.level < deepest_level && part.rows() >= fewest_divided_rows;
    if (part.rows() != 0) parts.push_back(std::move(part));
  }
}

}  // namespace cleave::operators
