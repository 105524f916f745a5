#include "planner/ir/until.hpp"

namespace cleave::ir {

void Until::amend(Traits& traits) const {
  PortTraits& port = traits.ports[0];
  port.reads.push_back(time);
  port.watched = port.key + Columns{time};
  if (!expiries) return;
  // An expiry repeats old values of every other column.
  port.watermarks = Watermarks::OnlyDerived;
  port.derived = {{time, expiries->time}};
  traits.binds.insert(traits.binds.end(), {expiries->time, expiries->flag});
  traits.order = RowOrder::Made;
}

}  // namespace cleave::ir
