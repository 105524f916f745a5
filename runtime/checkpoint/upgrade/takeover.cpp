#include "runtime/checkpoint/upgrade/takeover.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <variant>

namespace cleave::checkpoint::upgrade {
namespace {

using worker::Holder;

std::vector<bool> has_files(const std::vector<Files>& files) {
  std::vector<bool> found;
  found.reserve(files.size());
  for (const Files one : files) found.push_back(one != Files::None);
  return found;
}

bool is_match(const plan::Stage& stage) {
  return std::visit(
      []<class Action>(const Action&) {
        return ir::is_one_of<Action, plan::Join, plan::Lookup, plan::Without, plan::AsOfLookup, plan::IntervalJoin,
                             plan::IntervalWithout>;
      },
      stage.action);
}

/// Whether the rows that it saves for a port, as a queue or not, are there for longer than it takes to pass them on.
bool is_lasting(PlacedStage at, Holder holder) {
  // Rows that only wait for a table pass once it has been read.
  if (holder == Holder::Queue) return at.stage().loop || (is_match(at.stage()) && at.stage().inputs[1].released_by);
  return holder != Holder::Launcher;
}

/// Whether the program has it as a step that keeps rows or values from one row of a live input to the next.
bool is_worth_naming(PlacedStage at, const OperatorName& name) {
  if (at.stage().loop) return at.carries() || at.as<plan::SpanRows>() != nullptr;
  return name.kind != "input" && name.kind != "output" && at.as<plan::Renumber>() == nullptr;
}

}  // namespace

Takeover::Takeover(Programs programs, Tables tables)
    : programs_(std::move(programs)),
      tables_(std::move(tables)),
      counterparts_(find_counterparts(before_, after_, programs_.naming)),
      origins_(after_.stages.size()),
      old_sides_(before_, programs_.had_files),
      new_sides_(after_, has_files(programs_.files)) {
  for (plan::StageId old = 0; old < counterparts_.size(); ++old) {
    const std::optional<OperatorName>& name = old_names_[old];
    if (name && name->kind == "output" && programs_.new_outputs.contains(name->stream)) counterparts_[old].reset();
    if (counterparts_[old]) origins_[*counterparts_[old]] = old;
  }
  for (plan::StageId id = 0; id < origins_.size(); ++id) {
    if (!origins_[id] || would_go_back(*origins_[id])) afresh_.insert(id);
  }
  // A stage that turns out to start empty may need its side table made again, which in turn may cure it.
  const std::set<plan::StageId> unmatched = afresh_;
  choose_remade();
  convert_tables();
  choose_remade();
  afresh_ = unmatched;
  convert_tables();
  find_starved();
}

StagePair Takeover::pair_of(plan::StageId old) const { return {{before_, old}, {after_, counterparts_[old].value()}}; }

/// Such an operator starts empty even if it has no rows saved, since it may repeat what it has emitted.
bool Takeover::would_go_back(plan::StageId old) const try {
  if (old_names_[old]) programs_.watermarks.check(pair_of(old));
  return false;
} catch (const Misfit&) {
  return true;
}

/// A side table is made again so that changes to its steps take effect, but a file that has changed is read only if
/// nothing else will do.
void Takeover::choose_remade() {
  remade_.clear();
  for (const SideTable& side : new_sides_.all) {
    const auto any_input_is = [&](Files state) {
      return std::ranges::any_of(side.inputs, [&](std::size_t input) { return programs_.files[input] == state; });
    };
    const bool is_needed =
        std::ranges::any_of(side.exits, [&](SideTable::Exit exit) { return afresh_.contains(exit.stage); });
    remade_.push_back(
        std::ranges::all_of(side.exits, [&](SideTable::Exit exit) { return may_take_rows_again(exit); }) &&
        !any_input_is(Files::Gone) && (is_needed || !any_input_is(Files::Changed)));
  }
}

/// It only keeps them, or has had none of them.
bool Takeover::may_take_rows_again(SideTable::Exit exit) const {
  const PlacedStage at{after_, exit.stage};
  if (at.carries() || at.as<plan::SpanRows>() != nullptr) return afresh_.contains(exit.stage);
  if (at.stage().loop) return true;
  if (at.as<plan::Write>() != nullptr) return afresh_.contains(exit.stage);
  if (!is_match(at.stage()) || exit.port != 1) return false;
  // Left rows that a `join` has stored would meet them a second time.
  const std::optional<plan::StageId> old = origins_[exit.stage];
  return !old || !tables_.contains({Holder::KeyedState, *old, 0, 0, false});
}

bool Takeover::is_remade(plan::StageId stage) const {
  const std::optional<std::size_t> side = new_sides_.of_stage[stage];
  return side && remade_[*side];
}

bool Takeover::rereads(std::size_t input) const {
  for (std::size_t side = 0; side < remade_.size(); ++side) {
    if (std::ranges::count(new_sides_.all[side].inputs, input) != 0) return remade_[side];
  }
  return false;
}

/// Whether these are rows of an old side table that is made again, or that nothing reads any longer.
bool Takeover::is_obsolete(const worker::Label& label) const {
  const PlacedStage old{before_, label.stage};
  const bool is_own = label.holder == Holder::Launcher;
  const std::optional<std::size_t> side = old_sides_.of_stage[is_own ? old.id : old.source(label.port).id];
  if (!side || old.carries()) return false;
  if (const std::optional<plan::StageId> fresh = counterparts_[old.id]) {
    return is_remade(is_own ? *fresh : after_.stages[*fresh].inputs.at(label.port).stage);
  }
  if (!old_sides_.of_stage[old.id] && !old.stage().loop) return false;
  for (plan::StageId id = 0; id < before_.stages.size(); ++id) {
    const bool is_read =
        old_sides_.of_stage[id] == side && std::holds_alternative<plan::Read>(before_.stages[id].action);
    if (is_read && counterparts_[id] && !is_remade(*counterparts_[id])) return false;
  }
  return true;
}

void Takeover::convert_tables() {
  conversions_.clear();
  obstacles_.clear();
  std::set<plan::StageId> refused;
  std::set<plan::StageId> emptied;
  for (const auto& [id, table] : tables_) {
    const PlacedStage old{before_, table.label.stage};
    try {
      convert(id, table);
    } catch (const Misfit& misfit) {
      const std::optional<OperatorName>& name = old_names_[old.id];
      const std::string step = name ? name->describe() : fmt::format("the step on line {}", old.stage().span.line);
      const bool lasts = is_lasting(old, table.label.holder);
      if (lasts) emptied.insert(old.id);
      if (!refused.insert(old.id).second) continue;
      obstacles_.push_back({(lasts ? "the state of " : "the rows on their way to ") + step, misfit.what(), !lasts});
    }
  }
  std::erase_if(conversions_, [&](const auto& entry) { return emptied.contains(std::get<1>(entry.first)); });
  for (const plan::StageId old : emptied) {
    if (counterparts_[old]) afresh_.insert(*counterparts_[old]);
  }
}

void Takeover::convert(const TableId& id, const worker::PartHeading& table) {
  const worker::Label& label = table.label;
  const PlacedStage old{before_, label.stage};
  if (label.holder == Holder::ErasedKeys || is_obsolete(label)) return;
  // Of the launcher's other parts, only counts of dropped rows are lost. A count that breaks ties goes with its `sort`.
  const bool may_lapse = label.holder == Holder::Launcher ? old.as<plan::Write>() == nullptr
                                                          : label.holder != Holder::Queue && old.as<plan::Renumber>();
  if (!counterparts_[old.id]) {
    if (may_lapse) return;
    throw Misfit("the new program has no such step");
  }
  const StagePair pair = pair_of(old.id);
  if (label.holder == Holder::Launcher && may_lapse && old.as<plan::Read>() == nullptr) return;
  if (label.holder != Holder::Launcher) {
    if (is_remade(pair.after.source(label.port).id) && !old.carries()) throw Misfit("its rows now come from elsewhere");
    if (old_names_[old.id]) {
      pair.check_settings();
      programs_.watermarks.check(pair);
    }
  }
  if (auto conversion = Conversion::of(pair, table, programs_.naming == Naming::Exact)) {
    conversions_.emplace(id, std::move(*conversion));
  }
}

/// A match that starts empty, on a side that has been read, would never get a row of it.
void Takeover::find_starved() {
  for (const plan::StageId id : afresh_) {
    const PlacedStage at{after_, id};
    const bool needs_all = at.carries() || at.as<plan::Pin>() != nullptr || (is_match(at.stage()) && !at.stage().loop);
    if (!needs_all || !new_names_[id]) continue;
    if (const auto source = spent_source(at.stage().inputs.back().stage)) {
      obstacles_.push_back({fmt::format("{} would stay empty, since {}", new_names_[id]->describe(), *source)});
    }
  }
}

std::optional<std::string> Takeover::spent_source(plan::StageId stage) const {
  const std::optional<std::size_t> side = new_sides_.of_stage[stage];
  if (!side || remade_[*side] || tables_.empty()) return {};
  for (plan::StageId id = 0; id < after_.stages.size(); ++id) {
    if (new_sides_.of_stage[id] != side || !origins_[id]) continue;
    const PlacedStage at{after_, id};
    const auto* const read = at.as<plan::Read>();
    if (read != nullptr && programs_.files[read->input] == Files::Gone) {
      return fmt::format("the files of input `{}` are gone; put them back", new_names_[id]->stream);
    }
    if (read != nullptr || at.as<plan::Range>() != nullptr) {
      return fmt::format("other steps have had the rows of `{}`; give it a copy of that under another name",
                         new_names_[id]->stream);
    }
  }
  return {};
}

const Conversion* Takeover::conversion_of(const TableId& table) const {
  const auto found = conversions_.find(table);
  return found == conversions_.end() ? nullptr : &found->second;
}

std::vector<std::optional<std::size_t>> Takeover::continued_loops() const {
  std::vector<std::optional<std::size_t>> loops(after_.loops.size());
  for (plan::StageId id = 0; id < after_.stages.size(); ++id) {
    const PlacedStage at{after_, id};
    if (afresh_.contains(id) || (!at.carries() && at.as<plan::SpanRows>() == nullptr)) continue;
    const std::size_t loop = at.stage().loop.value();
    const std::size_t old = before_.stages[origins_[id].value()].loop.value();
    if (!loops[loop] && before_.loops[old].every == after_.loops[loop].every) loops[loop] = old;
  }
  return loops;
}

std::vector<StagePair> Takeover::continued_operators() const {
  std::vector<StagePair> pairs;
  for (plan::StageId id = 0; id < after_.stages.size(); ++id) {
    if (new_names_[id] && !afresh_.contains(id)) pairs.push_back(pair_of(origins_[id].value()));
  }
  return pairs;
}

std::vector<std::string> Takeover::remarks() const {
  std::vector<std::string> said;
  for (plan::StageId id = 0; id < after_.stages.size(); ++id) {
    const std::optional<OperatorName>& name = new_names_[id];
    const PlacedStage at{after_, id};
    if (const auto* read = at.as<plan::Read>();
        read != nullptr && is_remade(id) && programs_.files[read->input] == Files::Changed) {
      said.push_back(name->describe() + " has changed, and is read again, since the saved rows of it will not do");
    }
    if (!name || new_sides_.of_stage[id] || !is_worth_naming(at, *name)) continue;
    if (afresh_.contains(id)) {
      said.push_back(name->describe() + " starts empty");
    } else if (name->kind == "scan" && conversions_.contains({Holder::KeyedState, *origins_[id], 0, 0, false})) {
      for (const std::string& clause : pair_of(*origins_[id]).renamed_states()) {
        said.push_back(fmt::format("in {}, {}", name->describe(), clause));
      }
    }
  }
  return said;
}

}  // namespace cleave::checkpoint::upgrade
