// `scan`, with deadlines and without.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <utility>

#include "runtime/reference/node_run.hpp"

namespace cleave::reference {
namespace {

/// A key that has a deadline: that, and then the key.
using Appointment = std::pair<std::int64_t, Values>;

struct EarlierAppointment {
  bool operator()(const Appointment& one, const Appointment& other) const {
    return one.first != other.first ? one.first < other.first : compare(one.second, other.second) < 0;
  }
};

}  // namespace

void NodeRun::step_scan(const ir::Scan& scan, Values& kept) {
  for (std::size_t index = 0; index < scan.states.size(); ++index) {
    const ir::Scan::State& state = scan.states[index];
    Value value = kept.empty() ? scope_.evaluate(state.first) : kept[index];
    scope_[state.variable] = std::move(value);
  }
  for (const ir::Define& step : scan.steps) scope_.define(step);
  kept.resize(scan.states.size());
  for (std::size_t index = 0; index < kept.size(); ++index) kept[index] = scope_[scan.states[index].next];
}

void NodeRun::apply(const ir::Scan& scan) {
  if (scan.until) return scan_until(scan, *scan.until);
  ByKey<Values> states;
  each_row(left(), [&](const Row& row) {
    step_scan(scan, states[left().key(row, scan.keys)]);
    emit(row.position);
  });
}

void NodeRun::scan_until(const ir::Scan& scan, const ir::Until& until) {
  ByKey<Values> states;
  std::map<Appointment, Values, EarlierAppointment> last_rows;
  const auto emit_flagged = [&](std::int64_t time, bool flag) {
    scope_[until.expiries->time] = Value(time);
    scope_[until.expiries->flag] = Value(flag);
    emit({static_cast<std::int64_t>(out_.rows.size())});
  };
  std::int64_t now = std::numeric_limits<std::int64_t>::min();
  const auto expire_up_to = [&](std::int64_t time) {
    while (!last_rows.empty() && last_rows.begin()->first.first <= time) {
      const auto due = last_rows.extract(last_rows.begin());
      states.erase(due.key().second);
      if (!until.expiries) continue;
      scope_.bind(node_.columns, due.mapped());
      emit_flagged(std::max(due.key().first, now), true);
    }
  };

  if (until.expiries) out_.origin = std::make_shared<Origin>(Origin{id_});
  each_row(left(), [&](const Row& row) {
    const Value& written = left().at(row, until.time);
    const std::int64_t time = written.is_null() ? now : written.integer();
    expire_up_to(time);
    now = time;
    scope_.bind(left().columns, row.values);
    const Values key = left().key(row, scan.keys);
    Values& kept = states[key];
    const Value deadline = kept.empty() ? Value() : kept.back();
    step_scan(scan, kept);
    if (!deadline.is_null()) last_rows.erase({deadline.integer(), key});
    until.expiries ? emit_flagged(now, false) : emit(row.position);
    if (!kept.back().is_null()) last_rows.emplace(Appointment{kept.back().integer(), key}, out_.rows.back().values);
    expire_up_to(now);
  });
  if (!out_.cut) expire_up_to(std::numeric_limits<std::int64_t>::max());
}

}  // namespace cleave::reference
