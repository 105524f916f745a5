#include "runtime/state/changes/multiset.hpp"

#include <algorithm>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/columns/fields.hpp"

namespace cleave::state {
namespace {

std::size_t multiset_batch_rows(const std::vector<columns::Type>& types) {
  std::vector<ir::Field> fields(types.size());
  std::ranges::transform(types, fields.begin(), [](const columns::Type& type) { return ir::Field{"", type}; });
  return columns::rows_per_batch(fields);
}

}  // namespace

Multiset::Multiset(const std::vector<columns::Type>& types)
    : packer_(types), pending_(packer_.width()), lists_(packer_.width()), rows_per_batch_(multiset_batch_rows(types)) {
  lists_.grow_to(1);
}

void Multiset::add(const columns::Batch& changes) {
  if (changes.rows != 0) pending_.add(packer_, changes.columns, changes.rows, {}, weights_of(changes));
}

void Multiset::add(const columns::Batch& rows, std::int64_t weight) {
  pending_.add(packer_, rows.columns, rows.rows, {}, {&weight, 1});
}

void Multiset::commit() {
  make_net();
  apply_net_changes();
}

std::vector<columns::Batch> Multiset::take_changes() {
  make_net();
  std::vector<columns::Batch> batches = pending_.batches(packer_, rows_per_batch_);
  apply_net_changes();
  return batches;
}

/// Rows that replace others mostly come in the same order. One that stands where it stood is never hashed.
void Multiset::make_net() {
  if (std::exchange(replaces_, false)) {
    const WeightedRecords old = lists_.of(0);
    const ChangeRun fresh = pending_.all();
    std::vector<bool> stays(old.count);
    pending_.drop_if([&](std::size_t at) {
      const bool same =
          at < old.count && old.weight(at) == fresh.weight(at) && same_record(old[at], fresh.record(at), old.width);
      if (same) stays[at] = true;
      return same;
    });
    for (std::size_t at = 0; at < old.count; ++at) {
      if (!stays[at] && old.weight(at) != 0) pending_.add(0, old[at], -old.weight(at));
    }
  }
  pending_.make_net();
}

void Multiset::apply_net_changes() {
  const ChangeRun changes = pending_.all();
  for (std::size_t at = 0; at < changes.size(); ++at) size_ += changes.weight(at);
  lists_.apply(pending_.retractions());
  lists_.apply(pending_.insertions());
  pending_.clear();
  lists_.trim();
  if (packer_.wants_sweep(lists_.size())) packer_.sweep([this](const RecordVisitor& keep) { lists_.visit(keep); });
}

std::vector<columns::Batch> Multiset::rows() const {
  std::vector<columns::Batch> batches;
  std::vector<const Word*> chosen;
  const auto make_batch = [&] {
    packer_.unpack(chosen, batches.emplace_back(columns::Batch{chosen.size()}).columns);
    chosen.clear();
  };
  const WeightedRecords records = lists_.of(0);
  for (std::size_t at = 0; at < records.count; ++at) {
    ensure(records.weight(at) >= 0, "a row is retracted on the shard that has it");
    for (std::int64_t copies = records.weight(at); copies > 0; --copies) {
      chosen.push_back(records[at]);
      if (chosen.size() == rows_per_batch_) make_batch();
    }
  }
  if (!chosen.empty()) make_batch();
  return batches;
}

}  // namespace cleave::state
