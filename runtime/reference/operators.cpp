#include "runtime/reference/operators.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/columns/row_json.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/reference/cancellation.hpp"
#include "runtime/reference/cells.hpp"
#include "runtime/reference/delivery.hpp"
#include "runtime/reference/node_run.hpp"

namespace cleave::reference {

using ir::Columns;
using ir::Fault;
using ir::VariableId;

namespace {

std::vector<ir::Field> fields_of(const ir::Graph& graph, const Columns& columns) {
  std::vector<ir::Field> fields;
  fields.reserve(columns.size());
  for (const VariableId column : columns) fields.push_back({graph[column].name, graph[column].type});
  return fields;
}

}  // namespace

void NodeRun::apply(const ir::Read& read) {
  out_ = files_.read(read.input, id_, wanted_rows_);
  if (read.fields == node_.columns) return;
  const Side fields(out_, read.fields);
  for (Row& row : out_.rows) row.values = fields.at(row, node_.columns);
}

void NodeRun::apply(const ir::Range& range) {
  const auto locate = [name = graph_[range.value].name](std::int64_t value) {
    return fmt::format("where {} = {}", name, value);
  };
  out_.origin = std::make_shared<Origin>(Origin{id_, locate});
  try {
    const Value begin = scope_.evaluate(range.begin);
    const Value end = scope_.evaluate(range.end);
    each_between(begin, end, [&](const Value& value) {
      Cancellation::check();
      scope_[range.value] = value;
      emit({value.integer()});
    });
  } catch (const Stop& stop) {
    out_.fail({id_, {}, stop.span, describe(graph_.source, stop.span, stop.fault, stop.detail, {})});
  }
}

/// Not a send, which `deliver` runs for all members at once.
void NodeRun::apply(const ir::Exchange& /*exchange*/) { pass_through(); }

void NodeRun::apply(const ir::Pin& /*pin*/) { pass_through(); }

/// It is given only the rows of this round's span.
void NodeRun::apply(const ir::SpanRows& /*spans*/) { pass_through(); }

void NodeRun::apply(const ir::Renumber& /*renumber*/) { pass_through(); }

/// A sieve may pass any row, so here it needs no keys.
void NodeRun::apply(const ir::SieveKeys& /*keys*/) {}
void NodeRun::apply(const ir::Sieve& /*sieve*/) { pass_through(); }

/// The rows of the first round.
void NodeRun::apply(const ir::Carry& carry) { keep_for_round(carry.from); }

void NodeRun::apply(const ir::Next& next) { keep_for_round(next.from); }

void NodeRun::apply(const ir::Repeat& /*repeat*/) {}

void NodeRun::apply(const ir::Leave& /*leave*/) {
  if (!left().stream.cut) out_.rows = left().stream.rows;
}

/// Its input has the rows of all the rounds.
void NodeRun::apply(const ir::Emit& /*emit*/) {
  out_.origin = std::make_shared<Origin>(Origin{id_});
  each_row(left(), [&](const Row& /*row*/) { emit({static_cast<std::int64_t>(out_.rows.size())}); });
}

void NodeRun::apply(const ir::Write& write) {
  if (left().stream.cut) return;
  std::vector<Row> rows = left().stream.rows;
  if (!left().stream.origin) {
    std::ranges::sort(rows, [](const Row& a, const Row& b) { return compare(a.values, b.values) < 0; });
  }
  files_.write(write.output, std::move(rows));
}

void NodeRun::emit(const Position& position) {
  if (out_.rows.size() == wanted_rows_) throw Enough();
  out_.rows.push_back({scope_.read(node_.columns), node_.ordered ? position : Position()});
}

void NodeRun::pass_through() {
  each_row(left(), [&](const Row& row) { emit(row.position); });
}

void NodeRun::keep_for_round(const Columns& columns) {
  out_.rows.reserve(left().stream.rows.size());
  for (const Row& row : left().stream.rows) out_.rows.push_back({left().at(row, columns)});
}

void NodeRun::each_between(const Value& begin, const Value& end, const std::function<void(const Value&)>& use) {
  if (begin.is_null() || end.is_null()) return;
  for (std::int64_t value = begin.integer(); value < end.integer(); ++value) use(Value(value));
}

void NodeRun::each_row(const Side& side, const std::function<void(const Row&)>& visit) {
  for (const Row& row : side.stream.rows) {
    scope_.bind(side.columns, row.values);
    try {
      visit(row);
    } catch (const Stop& stop) {
      const bool can_skip = ir::is_skippable(stop.fault);
      if (can_skip && graph_.failing_rows != ir::FailingRows::Stop) {
        skip(side, row, stop);
        continue;
      }
      const Origin* const origin = side.stream.origin.get();
      // The detail of an assertion has the row's values already.
      std::string name = stop.fault == Fault::Assertion ? "" : "with " + show(side.columns);
      if (origin != nullptr && origin->locate) name = origin->locate(row.position.front());
      return out_.fail({origin != nullptr ? origin->node : id_, row.position, stop.span,
                        describe(graph_.source, stop.span, stop.fault, stop.detail, name, can_skip)});
    }
  }
}

void NodeRun::skip(const Side& side, const Row& row, const Stop& stop) {
  io::FailedRow failed;
  if (const Origin* const origin = side.stream.origin.get(); origin != nullptr && origin->locate) {
    failed = {graph_.nodes[origin->node].span, row.position.front()};
  }
  if (graph_.failing_rows == ir::FailingRows::List) {
    const std::vector<ir::Field> fields = fields_of(graph_, side.columns);
    const std::string json = columns::row_as_json(fields, batch_of(fields, {&row, 1}), 0);
    failed.line = io::failure_line(graph_.source, stop.span, stop.fault, stop.detail, json);
  }
  out_.skipped.push_back({row.position, std::move(failed)});
}

std::string NodeRun::show(const Columns& columns) {
  const std::vector<ir::Field> fields = fields_of(graph_, columns);
  const Row row{scope_.read(columns)};
  return columns::describe_row(fields, batch_of(fields, {&row, 1}), 0);
}

Streams run_node(const ir::Graph& graph, ir::NodeId node, const std::vector<const Streams*>& inputs,
                 Evaluator& evaluator, Files& files, std::size_t wanted_rows) {
  const auto* exchange = std::get_if<ir::Exchange>(&graph.nodes[node].op);
  if (exchange != nullptr && exchange->send)
    return deliver(graph, graph.nodes[node], *exchange->send, *inputs[0], evaluator);
  Streams members(graph.locations[graph.nodes[node].location].members);
  for (std::size_t member = 0; member < members.size(); ++member) {
    std::vector<const Stream*> own;
    own.reserve(inputs.size());
    for (const Streams* input : inputs) own.push_back(&(*input)[member]);
    evaluator.act_as(member);
    members[member] = NodeRun(graph, node, own, evaluator, files, wanted_rows).run();
    if (std::optional<Failure>& failure = members[member].failure) failure->member = member;
  }
  // A right side that fails at one member keeps them all from reading their left.
  if (std::ranges::none_of(members, &Stream::starved)) return members;
  for (Stream& member : members) {
    if (!member.starved) member = {.origin = member.origin, .cut = true};
  }
  return members;
}

}  // namespace cleave::reference
