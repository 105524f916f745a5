#include "planner/lowering/changes/weighted_stage.hpp"

#include <iterator>
#include <utility>
#include <variant>

namespace cleave::planner {
namespace {

/// Returns the index of the weight, which comes before the column that names a member and that of the sender.
std::size_t weigh_exchange(const plan::Plan& plan, plan::Stage& stage, plan::Exchange& exchange) {
  plan::Port& port = stage.inputs[0];
  std::size_t moved = port.columns.size() - 1;
  if (exchange.audience == plan::Audience::Named) {
    --moved;
    std::swap(port.columns[moved], port.columns.back());
    std::swap(port.names[moved], port.names.back());
  }
  if (exchange.combined) {
    stage.fields = plan.fields(port);
    stage.fields.pop_back();
  }
  for (std::size_t& column : exchange.key) column += column < moved ? 0 : 1;
  if (exchange.route == plan::Route::Any) {
    // A retraction must go where its row went.
    for (std::size_t column = 0; column < moved; ++column) {
      if (!stage.fields[column].type.is_array()) exchange.key.push_back(column);
    }
    exchange.route = exchange.key.empty() ? plan::Route::Gather : plan::Route::Hash;
  }
  exchange.combined = exchange.extends_positions = false;
  exchange.uncombined.clear();
  return moved;
}

/// Changes the action of a stage whose ports have their weights. Returns where that puts the weight among its fields.
std::size_t weigh_action(const plan::Plan& plan, plan::Stage& stage) {
  const auto replace = [&](plan::Action action) {
    stage.action = std::move(action);
    return stage.fields.size();
  };
  return std::visit(ir::Overloaded{[&](plan::Compute& compute) {
                                     compute.weighted = true;
                                     compute.passed.push_back(stage.inputs[0].columns.size() - 1);
                                     return compute.passed.size() - 1;
                                   },
                                   [&](plan::Exchange& exchange) { return weigh_exchange(plan, stage, exchange); },
                                   [&](plan::Explode&) { return stage.fields.size() - 1; },
                                   [&](plan::Distinct&) { return replace(plan::DistinctChanges{}); },
                                   [&](plan::Group& group) {
                                     group.phase = plan::Phase::Whole;
                                     return replace(plan::GroupChanges{group});
                                   },
                                   [&]<class Kind>(Kind& action) {
                                     if constexpr (ir::is_one_of<Kind, plan::Join, plan::Lookup, plan::Without>) {
                                       return replace(plan::on_changes(action));
                                     } else {
                                       ensure(ir::is_one_of<Kind, plan::Assert, plan::Union>,
                                              "a stage that is put on changes has a form for them");
                                       return stage.fields.size();
                                     }
                                   }},
                    stage.action);
}

}  // namespace

ChangeStream ChangeStream::chosen_by(const plan::Port& port) const {
  ChangeStream chosen{stage, {}, weight};
  for (const std::size_t column : port.columns) chosen.columns.push_back(columns[column]);
  return chosen;
}

plan::Port ChangeStream::port(const plan::Plan& plan) const {
  plan::Port made{stage, columns};
  made.columns.push_back(weight);
  for (const std::size_t column : made.columns) made.names.push_back(plan.stages[stage].fields[column].name);
  return made;
}

ChangeStream add_weight(plan::Stage& stage, plan::StageId id, std::size_t index) {
  ChangeStream stream{id, {}, index};
  for (std::size_t column = 0; column < stage.fields.size(); ++column) {
    stream.columns.push_back(column < index ? column : column + 1);
  }
  stage.fields.insert(std::next(stage.fields.begin(), static_cast<std::ptrdiff_t>(index)),
                      {"weight", {ir::Scalar::I64}});
  stage.positioned = false;
  stage.origin = id;
  return stream;
}

ChangeStream put_on_changes(const plan::Plan& plan, plan::Stage& stage, plan::StageId id,
                            const std::vector<ChangeStream>& taken) {
  for (std::size_t port = 0; port < taken.size(); ++port) {
    const ir::Blocking blocking = stage.inputs[port].blocking;
    stage.inputs[port] = taken[port].port(plan);
    stage.inputs[port].blocking = blocking;
  }
  stage.kept_port.reset();
  return add_weight(stage, id, weigh_action(plan, stage));
}

}  // namespace cleave::planner
