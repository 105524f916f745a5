// The lookup of the newest row at a time.

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "runtime/reference/node_run.hpp"

namespace cleave::reference {

void NodeRun::apply(const ir::AsOfLookup& lookup) {
  out_.starved = right().stream.cut;
  if (out_.starved) return;

  const ir::Columns time_and_key = ir::Columns{lookup.right_time} + lookup.match.right;
  ByKey<std::map<std::int64_t, const Row*>> index;
  std::optional<Values> least_tie;
  for (const Row& row : right().stream.rows) {
    const Values moment = right().key(row, time_and_key);
    if (std::ranges::any_of(moment, &Value::is_null)) continue;
    const bool is_new = index[right().key(row, lookup.match.right)].insert_or_assign(moment[0].integer(), &row).second;
    if (!is_new && (!least_tie || compare(moment, *least_tie) < 0)) least_tie = moment;
  }
  if (lookup.ties_fail && least_tie) {
    out_.starved = true;
    scope_.bind(time_and_key, *least_tie);
    const std::string detail = show(lookup.match.right + ir::Columns{lookup.right_time});
    return out_.fail({id_, {}, node_.span, describe(graph_.source, node_.span, ir::Fault::TiedMatch, detail, {})});
  }

  const auto partner_of = [&](const Row& row) -> const Row* {
    const Value& time = left().at(row, lookup.left_time);
    const auto found = index.find(left().key(row, lookup.match.left));
    if (time.is_null() || found == index.end()) return nullptr;
    const auto later = found->second.upper_bound(time.integer());
    return later == found->second.begin() ? nullptr : std::prev(later)->second;
  };
  each_row(left(), [&](const Row& row) {
    const Row* const partner = partner_of(row);
    if (lookup.matched) scope_[*lookup.matched] = Value(partner != nullptr);
    if (partner == nullptr && lookup.unmatched == ir::Unmatched::Fail) {
      throw Stop{ir::Fault::NoMatch, node_.span, show(lookup.match.left + ir::Columns{lookup.left_time})};
    }
    if (partner == nullptr && lookup.unmatched == ir::Unmatched::Drop) return;
    partner != nullptr ? append(lookup.appended, *partner) : append_zeros(lookup.appended);
    emit(row.position);
  });
}

}  // namespace cleave::reference
