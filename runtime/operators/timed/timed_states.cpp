#include "runtime/operators/timed/timed_states.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "runtime/columns/encoding.hpp"
#include "runtime/columns/fields.hpp"

namespace cleave::operators {

TimedStates::TimedStates(state::Records records, plan::RecordColumn deadline, std::vector<ir::Field> repeated)
    : records_(std::move(records)),
      deadline_(std::move(deadline)),
      repeated_(std::move(repeated)),
      last_rows_(columns::types_of(repeated_)) {}

void TimedStates::grow_to(std::size_t slots) {
  records_.grow_to(slots);
  last_rows_.grow_to(slots);
  for (; slots_ < slots; ++slots_) mark_free(slots_);
}

void TimedStates::erase(columns::Rows slots) {
  for (const std::uint32_t slot : slots) mark_free(slot);
}

void TimedStates::clear() { erase(columns::row_run(0, slots_)); }

void TimedStates::mark_free(std::size_t slot) {
  columns::store(records_.at(slot) + deadline_.offset, std::numeric_limits<std::int64_t>::min());
  records_.at(slot)[deadline_.null_offset] = std::byte{0};
}

std::vector<ir::Field> TimedStates::fields() const { return columns::joined(records_.fields(), repeated_); }

void TimedStates::save(columns::Rows slots, const state::ValueSink& sink) const {
  records_.save(slots, [&](columns::Rows saved, std::vector<columns::Column> values) {
    std::ranges::move(last_rows_.read(saved), std::back_inserter(values));
    sink(saved, std::move(values));
  });
}

void TimedStates::restore(columns::Rows slots, state::SavedValues values) {
  records_.restore(slots, values.first(values.size() - repeated_.size()));
  last_rows_.write(slots, values.last(repeated_.size()), columns::row_run(0, slots.size()));
}

}  // namespace cleave::operators
