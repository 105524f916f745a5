// The operator that aggregates each row's frame.

#include "runtime/reference/node_run.hpp"

namespace cleave::reference {

void NodeRun::apply(const ir::Rolling& rolling) {
  ByKey<Rows> frames;
  each_row(left(), [&](const Row& row) {
    Rows& frame = frames[left().key(row, rolling.keys)];
    if (rolling.time) {
      const Value& now = left().at(row, *rolling.time);
      std::erase_if(frame, [&](const Row* earlier) {
        const Value& then = left().at(*earlier, *rolling.time);
        return now.is_null() || then.is_null() || then.integer() <= __int128_t{now.integer()} - rolling.size;
      });
    } else if (std::ssize(frame) == rolling.size) {
      frame.erase(frame.begin());
    }
    frame.push_back(&row);
    for (const ir::Aggregate& aggregate : rolling.aggregates) scope_[aggregate.result] = summarise(aggregate, frame);
    emit(row.position);
  });
}

}  // namespace cleave::reference
