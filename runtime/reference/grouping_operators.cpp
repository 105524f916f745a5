// The operators that bring the rows of one input together.

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <map>
#include <span>
#include <utility>

#include "runtime/reference/aggregates.hpp"
#include "runtime/reference/node_run.hpp"
#include "runtime/reference/tiles.hpp"

namespace cleave::reference {

using ir::Fault;
using ir::VariableId;

namespace {

__int128_t multiple_below(__int128_t time, std::int64_t unit) { return time - (time % unit + unit) % unit; }

}  // namespace

void NodeRun::apply(const ir::Group& group) {
  if (left().stream.cut) return;
  // Groups come out as they first appeared, so that the failure found among them does not depend on the hash.
  std::vector<Rows> groups;
  ByKey<std::size_t> indices;
  const auto members = [&](Values key) -> Rows& {
    const auto [entry, is_new] = indices.try_emplace(std::move(key), groups.size());
    return is_new ? groups.emplace_back() : groups[entry->second];
  };
  if (group.keys.empty()) members({});
  for (const Row& row : left().stream.rows) members(left().key(row, group.keys)).push_back(&row);

  for (const Rows& rows : groups) {
    bind_group(group, rows);
    emit();
  }
}

void NodeRun::apply(const ir::Window& window) {
  out_.origin = std::make_shared<Origin>(Origin{id_});
  if (left().stream.cut) return;
  const auto in_order = [](const Values& a, const Values& b) { return compare(a, b) < 0; };
  std::map<Values, Rows, decltype(in_order)> groups;  // By the start, and then the keys.
  for (const Row& row : left().stream.rows) {
    const Value& time = left().at(row, window.time);
    if (time.is_null()) continue;
    Values key = left().key(row, window.group.keys);
    key.emplace(key.begin());
    const __int128_t instant = time.integer();
    __int128_t start = multiple_below(instant, window.every);
    for (; start + window.size > instant && start >= INT64_MIN; start -= window.every) {
      if (start + window.size > INT64_MAX) continue;
      key[0] = Value(static_cast<std::int64_t>(start));
      groups[key].push_back(&row);
    }
  }
  ByKey<Rows> totals;  // With `since`: the rows so far, by the start of their span and the keys.
  for (const auto& [key, rows] : groups) {
    scope_[window.start] = key[0];
    scope_[window.end] = Value(key[0].integer() + window.size);
    if (window.since == 0) {
      bind_group(window.group, rows);
    } else {
      const __int128_t start = multiple_below(key[0].integer(), window.since);
      if (start < INT64_MIN) continue;
      Values span = key;
      scope_[window.start] = span[0] = Value(static_cast<std::int64_t>(start));
      Rows& so_far = totals[span];
      so_far.insert(so_far.end(), rows.begin(), rows.end());
      std::ranges::sort(so_far);  // Into the order of the input.
      bind_group(window.group, so_far);
    }
    emit({static_cast<std::int64_t>(out_.rows.size())});
  }
}

void NodeRun::apply(const ir::Quorum& quorum) {
  struct Tally {
    std::int64_t rows = 0;
    std::int64_t passed = 0;
    Rows counted;
  };
  ByKey<Tally> tallies;
  const ir::Group group{quorum.keys, quorum.aggregates};
  each_row(left(), [&](const Row& row) {
    const Values key = left().key(row, quorum.keys);
    Tally& tally = tallies[key];
    if (quorum.of && ++tally.rows > *quorum.of) throw Stop{Fault::TooManyRows, node_.span, show(quorum.keys)};
    if (quorum.when && !scope_[*quorum.when].is_true()) return;
    if (++tally.passed <= quorum.count) tally.counted.push_back(&row);
    if (tally.passed != quorum.count) return;
    bind_group(group, std::exchange(tally.counted, {}));
    emit(quorum.keeps_order ? row.position : Position());
  });
}

void NodeRun::apply(const ir::Distinct& distinct) {
  boost::unordered_flat_set<Values, KeyHash, SameKey> seen;
  for (const Row& row : left().stream.rows) {
    const auto [key, is_new] = seen.insert(left().key(row, distinct.keys));
    if (!is_new) continue;
    scope_.bind(distinct.keys, *key);
    emit();
  }
}

void NodeRun::apply(const ir::Sort& sort) {
  out_.origin = std::make_shared<Origin>(Origin{id_});
  if (left().stream.cut) return;
  Rows rows;
  for (const Row& row : left().stream.rows) rows.push_back(&row);
  std::ranges::sort(rows, [&](const Row* a, const Row* b) {
    for (const ir::SortKey& key : sort.keys) {
      const auto order = compare(left().at(*a, key.column), left().at(*b, key.column));
      if (order != 0) return key.descending ? order > 0 : order < 0;
    }
    return a < b;  // Ties stay in input order.
  });
  for (const Row* row : rows) {
    scope_.bind(left().columns, row->values);
    emit({static_cast<std::int64_t>(out_.rows.size())});
  }
}

void NodeRun::apply(const ir::Stack& stack) {
  out_.origin = std::make_shared<Origin>(Origin{id_});
  const auto size = static_cast<std::size_t>(stack.size);
  std::span<const Row> rest = left().stream.rows;
  for (std::int64_t block = 0; rest.size() >= size || (!rest.empty() && !left().stream.cut); ++block) {
    const std::span<const Row> rows = rest.first(std::min(size, rest.size()));
    rest = rest.subspan(rows.size());
    scope_[stack.block] = Value(block);
    scope_[stack.rows] = Value(std::int64_t{std::ssize(rows)});
    for (std::size_t at = 0; at < stack.values.size(); ++at) {
      Value& array = scope_[stack.arrays[at]] = zero(graph_[stack.arrays[at]].type);
      auto next = array.own_elements().begin();
      for (const Row& row : rows) next = std::ranges::copy(left().at(row, stack.values[at]).scalars(), next).out;
    }
    emit({block});
  }
}

void NodeRun::apply(const ir::Halo& halo) {
  out_.starved = left().stream.cut;
  if (out_.starved) return;
  Tiles tiles(graph_, halo);
  for (const Row& row : left().stream.rows) tiles.add(left().at(row, halo.keys), left().at(row, halo.tile));
  try {
    tiles.check(node_.span);
  } catch (const Stop& stop) {
    out_.starved = true;
    return out_.fail({id_, {}, stop.span, describe(graph_.source, stop.span, stop.fault, stop.detail, {})});
  }
  each_row(left(), [&](const Row& row) {
    scope_[halo.padded] = tiles.padded(scope_.read(halo.keys));
    emit(row.position);
  });
}

void NodeRun::bind_group(const ir::Group& group, const Rows& rows) {
  if (!rows.empty()) scope_.bind(group.keys, left().key(*rows.front(), group.keys));
  for (const ir::Aggregate& aggregate : group.aggregates) scope_[aggregate.result] = summarise(aggregate, rows);
}

Value NodeRun::summarise(const ir::Aggregate& aggregate, const Rows& rows) const {
  std::vector<Values> arguments;
  for (const VariableId column : aggregate.arguments) {
    Values& values = arguments.emplace_back();
    values.reserve(rows.size());
    for (const Row* row : rows) values.push_back(left().at(*row, column));
  }
  return reduce(graph_, aggregate, rows.size(), arguments);
}

}  // namespace cleave::reference
