#include "runtime/checkpoint/identity/operator_names.hpp"

#include <fmt/format.h>

#include <map>
#include <type_traits>
#include <utility>
#include <variant>

namespace cleave::checkpoint {
namespace {

/// These keep nothing between batches, or else their state is the planner's affair and has no name in the program.
template <class Action>
constexpr bool is_nameless =
    ir::is_one_of<Action, plan::Unit, plan::Explode, plan::Union, plan::Exchange, plan::Assert, plan::GroupCombiner,
                  plan::RunningCount, plan::Edges, plan::Halo, plan::SieveKeys, plan::Sieve> ||
    ir::is_one_of<Action, plan::SampleKeys, plan::ChooseSplitters, plan::LabelBuckets, plan::SortBuckets> ||
    ir::is_one_of<Action, plan::Loop, plan::Next, plan::Leave, plan::Emit, plan::PlayBuffer, plan::EmitThrough> ||
    ir::is_one_of<Action, plan::MatchChanges, plan::GroupChanges, plan::DistinctChanges, plan::ToChanges,
                  plan::ToWhole> ||
    ir::is_one_of<Action, plan::TableRows, plan::TableFetch, plan::TableEdit, plan::TableLookup, plan::TableWithout,
                  plan::TableJoin, plan::TableCommit, plan::TableMirror, plan::TableChanges> ||
    ir::is_one_of<Action, plan::IndexEdges, plan::AskForValues, plan::KeepAsks, plan::Product>;

/// Empty for a stage that has no name.
std::string_view operator_kind(const plan::Stage& stage) {
  using Kind = std::string_view;
  return std::visit(
      ir::Overloaded{
          [](const plan::Read&) -> Kind { return "input"; }, [](const plan::Write&) -> Kind { return "output"; },
          [](const plan::Compute& compute) -> Kind { return compute.scans ? "scan" : ""; },
          [](const plan::Take& take) -> Kind { return take.combiner ? "" : "take"; },
          [](const plan::Limit&) -> Kind { return "take"; },
          [](const plan::Distinct& distinct) -> Kind { return distinct.combiner ? "" : "distinct"; },
          [](const plan::Window& window) -> Kind { return window.group.phase == plan::Phase::Partial ? "" : "window"; },
          [](const plan::Without& without) -> Kind { return without.within ? "within" : "without"; },
          [](const plan::IntervalWithout& without) -> Kind { return without.within ? "within" : "without"; },
          [](const plan::IntervalJoin&) -> Kind { return "join"; },
          [](const plan::AsOfLookup&) -> Kind { return "lookup"; },
          [](const plan::SpanRows&) -> Kind { return "loop"; },
          [](const plan::Hold&) -> Kind { return plan::Carry::stored_as; },
          []<class Action>(const Action&) -> Kind {
            constexpr bool is_named =
                ir::is_one_of<Action, plan::Number, plan::Group, plan::Quorum, plan::Join, plan::Lookup, plan::Sort,
                              plan::Rolling, plan::Stack, plan::Renumber, plan::Range, plan::Carry, plan::Pin>;
            static_assert(is_named != is_nameless<Action>, "say whether an upgrade takes over this action's state");
            return is_named ? Action::stored_as : "";
          }},
      stage.action);
}

}  // namespace

std::string OperatorName::describe() const {
  if (kind == "input" || kind == "output") return fmt::format("{} `{}`", kind, stream);
  if (kind == "carry") return fmt::format("the carried stream `{}`", stream);
  const std::string step = place == 1 ? fmt::format("the `{}`", kind) : fmt::format("`{}` number {}", kind, place);
  return stream.empty() ? step : fmt::format("{} {} `{}`", step, kind == "loop" ? "over" : "of", stream);
}

std::vector<std::optional<OperatorName>> name_operators(const plan::Plan& plan) {
  std::vector<std::optional<OperatorName>> names(plan.stages.size());
  std::map<std::pair<std::string, std::string_view>, std::size_t> counts;
  for (plan::StageId id = 0; id < names.size(); ++id) {
    const plan::Stage& stage = plan.stages[id];
    const std::string_view kind = operator_kind(stage);
    if (kind.empty() || plan.is_by_changes(stage)) continue;
    std::string stream = stage.stream;
    if (const auto* read = std::get_if<plan::Read>(&stage.action)) stream = plan.inputs.at(read->input).name;
    if (const auto* write = std::get_if<plan::Write>(&stage.action)) stream = plan.outputs.at(write->output).name;
    names[id] = OperatorName{stream, kind, ++counts[{stream, kind}]};
  }
  return names;
}

std::size_t key_count(const plan::Stage& stage) {
  return std::visit(ir::Overloaded{[](const plan::Window& window) { return window.group.keys - 1; },
                                   [&](const plan::Distinct&) { return stage.inputs.at(0).columns.size(); },
                                   [](const auto& action) -> std::size_t {
                                     if constexpr (requires { std::size_t{action.keys}; }) {
                                       return action.keys;
                                     } else if constexpr (requires { action.match.keys; }) {
                                       return action.match.keys;
                                     }
                                     return 0;
                                   }},
                    stage.action);
}

const std::vector<plan::Aggregate>* aggregates_of(const plan::Stage& stage) {
  return std::visit(
      [](const auto& action) -> const std::vector<plan::Aggregate>* {
        if constexpr (requires { action.aggregates; }) {
          return &action.aggregates;
        } else if constexpr (requires { action.group.aggregates; }) {
          return &action.group.aggregates;
        }
        return nullptr;
      },
      stage.action);
}

}  // namespace cleave::checkpoint
