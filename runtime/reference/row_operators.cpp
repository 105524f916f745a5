// The operators that take one row at a time, and keep the order.

#include <algorithm>
#include <optional>

#include "runtime/reference/node_run.hpp"

namespace cleave::reference {

using ir::Fault;

void NodeRun::apply(const ir::Map& map) {
  const ir::Overloaded passes{
      [this](const ir::Define& step) {
        scope_.define(step);
        return true;
      },
      [this](const ir::Filter& step) { return scope_.evaluate(step.condition).is_true(); },
  };
  each_row(left(), [&](const Row& row) {
    for (const ir::RowStep& step : map.steps) {
      if (!std::visit(passes, step)) return;
    }
    emit(row.position);
  });
}

void NodeRun::apply(const ir::Assert& assertion) {
  const auto stop = [&] {
    throw Stop{Fault::Assertion, node_.span,
               ir::assertion_detail(scope_[assertion.complaint].text(), show(assertion.shown))};
  };
  std::optional<Values> least;
  for (const Row& row : left().stream.rows) {
    if (node_.ordered || left().at(row, assertion.complaint).is_null()) continue;
    if (Values values = left().at(row, assertion.shown); !least || compare(values, *least) < 0)
      least = std::move(values);
  }
  each_row(left(), [&](const Row& row) {
    if (scope_[assertion.complaint].is_null()) return emit(row.position);
    if (!least || compare(scope_.read(assertion.shown), *least) == 0) stop();
  });
}

void NodeRun::apply(const ir::Number& number) {
  ByKey<std::int64_t> seen;
  each_row(left(), [&](const Row& row) {
    scope_[number.ordinal] = Value(seen[left().key(row, number.keys)]++);
    emit(row.position);
  });
}

void NodeRun::apply(const ir::Take& take) {
  ByKey<std::int64_t> seen;
  each_row(left(), [&](const Row& row) {
    if (seen[left().key(row, take.keys)]++ < take.count) emit(row.position);
  });
}

void NodeRun::apply(const ir::Explode& explode) {
  each_row(left(), [&](const Row& row) {
    const Values arguments = scope_.read(explode.arguments);
    if (std::ranges::any_of(arguments, &Value::is_null)) return;
    Position position = row.position;
    position.push_back(0);
    const auto give = [&](const Value& piece) {
      scope_[explode.element] = piece;
      emit(position);
      ++position.back();
    };
    switch (explode.pieces) {
      case ir::Pieces::Range: each_between(arguments[0], arguments[1], give); break;
      case ir::Pieces::Array: std::ranges::for_each(arguments[0].elements(), give); break;
      case ir::Pieces::Words: std::ranges::for_each(words(arguments[0].text()), give); break;
      case ir::Pieces::Elements: std::ranges::for_each(json_elements(arguments[0].text(), node_.span), give); break;
      case ir::Pieces::Split:
        if (arguments[1].text().empty()) throw Stop{Fault::EmptySeparator, node_.span};
        std::ranges::for_each(split(arguments[0].text(), arguments[1].text()), give);
    }
  });
}

}  // namespace cleave::reference
