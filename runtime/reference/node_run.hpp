#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "runtime/reference/operators.hpp"

namespace cleave::reference {

template <class Entry>
using ByKey = boost::unordered_flat_map<Values, Entry, KeyHash, SameKey>;
using Rows = std::vector<const Row*>;

/// One input of a node.
struct Side {
  Side(const Stream& rows, const ir::Columns& its_columns) : stream(rows), columns(its_columns) {
    for (std::size_t index = 0; index < columns.size(); ++index) indices.emplace(columns[index], index);
  }

  const Stream& stream;
  const ir::Columns& columns;
  boost::unordered_flat_map<ir::VariableId, std::size_t> indices;

  [[nodiscard]] const Value& at(const Row& row, ir::VariableId column) const {
    const auto found = indices.find(column);
    ensure(found != indices.end(), "an operator reads only the columns of its input");
    return row.values[found->second];
  }
  [[nodiscard]] Values at(const Row& row, const ir::Columns& chosen) const {
    Values values;
    values.reserve(chosen.size());
    for (const ir::VariableId column : chosen) values.push_back(at(row, column));
    return values;
  }
  [[nodiscard]] Values key(const Row& row, const ir::Columns& keys) const {
    Values key = at(row, keys);
    for (Value& value : key) value = canonical(value);
    return key;
  }
};

/// Each operator binds its scope in the evaluator, from which `emit` takes the node's columns.
class NodeRun {
 public:
  NodeRun(const ir::Graph& graph, ir::NodeId id, const std::vector<const Stream*>& inputs, Evaluator& scope,
          Files& files, std::size_t wanted_rows)
      : graph_(graph), id_(id), node_(graph.nodes[id]), scope_(scope), files_(files), wanted_rows_(wanted_rows) {
    for (std::size_t at = 0; at < inputs.size(); ++at) {
      sides_.emplace_back(*inputs[at], graph.nodes[node_.inputs[at]].columns);
      out_.cut = out_.cut || inputs[at]->cut;
    }
    if (node_.ordered && !inputs.empty()) out_.origin = inputs[0]->origin;
  }

  Stream run() && {
    try {
      std::visit([this](const auto& op) { this->apply(op); }, node_.op);
    } catch (const Enough&) {
      out_.cut = out_.truncated = true;
    }
    return std::move(out_);
  }

 private:
  struct Enough {};

  // operators.cpp
  void apply(const ir::Read& read);
  void apply(const ir::Range& range);
  void apply(const ir::Exchange& exchange);
  void apply(const ir::Pin& pin);
  void apply(const ir::SpanRows& spans);
  void apply(const ir::Renumber& renumber);
  void apply(const ir::SieveKeys& keys);
  void apply(const ir::Sieve& sieve);
  void apply(const ir::Carry& carry);
  void apply(const ir::Next& next);
  void apply(const ir::Repeat& repeat);
  void apply(const ir::Leave& leave);
  void apply(const ir::Emit& emit);
  void apply(const ir::Write& write);
  template <class Op>
    requires ir::is_one_of<Op, ir::TableRows, ir::TableFetch, ir::TableEdit>
  static void apply(const Op& /*op*/) {
    throw InternalError("the reference was given a graph with tables");
  }

  // row_operators.cpp
  void apply(const ir::Map& map);
  void apply(const ir::Assert& assertion);
  void apply(const ir::Number& number);
  void apply(const ir::Take& take);
  void apply(const ir::Explode& explode);

  // scans.cpp
  void apply(const ir::Scan& scan);
  void scan_until(const ir::Scan& scan, const ir::Until& until);
  /// Runs the steps on the row that is bound. `kept` is its key's states, or empty for a first row.
  void step_scan(const ir::Scan& scan, Values& kept);

  // grouping_operators.cpp
  void apply(const ir::Group& group);
  void apply(const ir::Window& window);
  void apply(const ir::Quorum& quorum);
  void apply(const ir::Distinct& distinct);
  void apply(const ir::Sort& sort);
  void apply(const ir::Stack& stack);
  void apply(const ir::Halo& halo);

  // rolling.cpp
  void apply(const ir::Rolling& rolling);

  // two_input_operators.cpp
  void apply(const ir::Join& join);
  void apply(const ir::Lookup& lookup);
  void apply(const ir::Without& without);
  void apply(const ir::Union& both);

  // interval_operators.cpp
  void apply(const ir::IntervalJoin& join);
  void apply(const ir::IntervalWithout& without);

  // as_of_lookup.cpp
  void apply(const ir::AsOfLookup& lookup);

  [[nodiscard]] const Side& left() const { return sides_[0]; }
  [[nodiscard]] const Side& right() const { return sides_[1]; }

  void emit(const Position& position = {});
  void pass_through();
  /// Rows of a carried stream, which have the columns of its Carry and its Leave.
  void keep_for_round(const ir::Columns& columns);
  void append(const std::vector<ir::Copy>& appended, const Row& partner);
  void append_zeros(const std::vector<ir::Copy>& appended);
  static void each_between(const Value& begin, const Value& end, const std::function<void(const Value&)>& use);
  /// Visits each row with its columns bound, up to the first that fails and is not skipped.
  void each_row(const Side& side, const std::function<void(const Row&)>& visit);
  void skip(const Side& side, const Row& row, const Stop& stop);
  /// What these columns hold now, for a message.
  std::string show(const ir::Columns& columns);
  void bind_group(const ir::Group& group, const Rows& rows);
  [[nodiscard]] Value summarise(const ir::Aggregate& aggregate, const Rows& rows) const;

  const ir::Graph& graph_;
  ir::NodeId id_;
  const ir::Node& node_;
  Evaluator& scope_;
  Files& files_;
  std::size_t wanted_rows_;
  std::vector<Side> sides_;
  Stream out_;
};

}  // namespace cleave::reference
