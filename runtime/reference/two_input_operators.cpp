// The operators with a second input.

#include <algorithm>
#include <utility>

#include "runtime/reference/node_run.hpp"

namespace cleave::reference {

using ir::Columns;
using ir::Fault;

namespace {

/// A null matches nothing.
bool can_match(const Values& key) { return std::ranges::none_of(key, &Value::is_null); }

ByKey<Rows> index_rows(const Side& side, const Columns& keys) {
  ByKey<Rows> index;
  for (const Row& row : side.stream.rows) {
    if (Values key = side.key(row, keys); can_match(key)) index[std::move(key)].push_back(&row);
  }
  return index;
}

}  // namespace

void NodeRun::apply(const ir::Join& join) {
  out_.starved = join.matched && right().stream.cut;
  if (out_.starved) return;
  const ByKey<Rows> index = index_rows(right(), join.match.right);
  each_row(left(), [&](const Row& row) {
    const auto found = index.find(left().key(row, join.match.left));
    if (join.matched) scope_[*join.matched] = Value(found != index.end());
    if (found == index.end()) {
      if (!join.matched) return;
      append_zeros(join.appended);
      return emit();
    }
    for (const Row* partner : found->second) {
      append(join.appended, *partner);
      emit();
    }
  });
}

void NodeRun::apply(const ir::Lookup& lookup) {
  ByKey<const Row*> index;
  each_row(right(), [&](const Row& row) {
    Values key = right().key(row, lookup.match.right);
    if (can_match(key) && !index.try_emplace(std::move(key), &row).second) {
      throw Stop{Fault::RepeatedKey, node_.span, show(lookup.match.right)};
    }
  });
  out_.starved = right().stream.cut || out_.failure;
  if (out_.starved) return;

  each_row(left(), [&](const Row& row) {
    const auto found = index.find(left().key(row, lookup.match.left));
    if (lookup.matched) scope_[*lookup.matched] = Value(found != index.end());
    if (found != index.end()) {
      append(lookup.appended, *found->second);
      return emit(row.position);
    }
    switch (lookup.unmatched) {
      case ir::Unmatched::Fail: throw Stop{Fault::NoMatch, node_.span, show(lookup.match.left)};
      case ir::Unmatched::Drop: break;
      case ir::Unmatched::Flag: append_zeros(lookup.appended); emit(row.position);
    }
  });
}

void NodeRun::apply(const ir::Without& without) {
  out_.starved = right().stream.cut;
  if (out_.starved) return;
  const ByKey<Rows> index = index_rows(right(), without.match.right);
  each_row(left(), [&](const Row& row) {
    if (index.contains(left().key(row, without.match.left)) == without.within) emit(row.position);
  });
}

void NodeRun::apply(const ir::Union& both) {
  const auto pass_on = [&](const Side& side, const Columns& columns) {
    for (const Row& row : side.stream.rows) {
      scope_.bind(both.merged, side.at(row, columns));
      emit();
    }
  };
  pass_on(left(), both.left);
  pass_on(right(), both.right);
}

void NodeRun::append(const std::vector<ir::Copy>& appended, const Row& partner) {
  for (const ir::Copy& copy : appended) scope_[copy.to] = right().at(partner, copy.from);
}

void NodeRun::append_zeros(const std::vector<ir::Copy>& appended) {
  for (const ir::Copy& copy : appended) scope_[copy.to] = zero(graph_[copy.to].type);
}

}  // namespace cleave::reference
