#include "runtime/checkpoint/upgrade/stage_pair.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string_view>
#include <tuple>

#include "runtime/checkpoint/identity/operator_names.hpp"

namespace cleave::checkpoint::upgrade {
namespace {

void need(bool holds, const char* otherwise) {
  if (!holds) throw Misfit(otherwise);
}

std::string spell_fields(columns::Fields fields) {
  std::vector<std::string> parts;
  parts.reserve(fields.size());
  for (const ir::Field& field : fields) parts.push_back(fmt::format("{}: {}", field.name, ir::to_string(field.type)));
  return parts.empty() ? "none" : fmt::format("`{}`", fmt::join(parts, ", "));
}

/// Two streams have comparable positions if this is the same.
std::string spell_order(PlacedStage at) {
  const plan::Stage& stage = at.stage();
  if (!stage.positioned) return {};
  if (const auto* read = at.as<plan::Read>()) return "input " + at.plan.inputs.at(read->input).name;
  std::string earlier = stage.inputs.empty() ? "" : spell_order(at.source(0));
  const auto keys = [&](std::size_t count) { return spell_fields(columns::Fields(at.fields(0)).first(count)); };
  if (at.as<plan::Explode>() != nullptr) return earlier + " explode";
  if (const auto* exchange = at.as<plan::Exchange>()) return earlier + (exchange->extends_positions ? " member" : "");
  if (stage.origin != at.id || at.as<plan::Emit>() != nullptr) return earlier;
  if (const auto* sort = at.as<plan::Sort>()) {
    return fmt::format("{} sort {} {}", earlier, keys(sort->descending.size()), fmt::join(sort->descending, ""));
  }
  if (const auto* window = at.as<plan::Window>()) return "window " + keys(window->group.keys);
  if (const auto* scan = at.as<plan::Compute>()) return fmt::format("{} expiries {}", earlier, keys(scan->keys));
  return fmt::format("{} {}", stage.action.index(), stage.stream);
}

/// Of the spans of the loop that it is in, or that it sorts the rows of. The checker gives such a sort the loop's
/// place.
std::int64_t span_length(PlacedStage at) {
  const plan::Stage& stage = at.stage();
  if (stage.loop) return at.plan.loops.at(*stage.loop).every;
  const auto loop = std::ranges::find(at.plan.loops, stage.span, &plan::LoopSummary::span);
  return loop == at.plan.loops.end() ? 0 : loop->every;
}

/// As `sum(value)`. An argument that is no column is spelt `...`.
const std::string& call_of(PlacedStage at, std::size_t aggregate) {
  const std::size_t after = aggregates_of(at.stage())->size() + (at.as<plan::Window>() != nullptr ? 1 : 0);
  return at.stage().fields.at(at.stage().fields.size() - after + aggregate).name;
}

bool accumulate_alike(const plan::Aggregate& one, const plan::Aggregate& other) {
  return std::tie(one.reducer, one.argument_types, one.result, one.separator) ==
         std::tie(other.reducer, other.argument_types, other.result, other.separator);
}

std::vector<ir::Field> states_of(PlacedStage scan) {
  const std::vector<plan::RecordColumn>& columns = scan.as<plan::Compute>()->state.columns;
  std::vector<ir::Field> fields(columns.size());
  std::ranges::transform(columns, fields.begin(), &plan::RecordColumn::field);
  return fields;
}

/// What each kind of operator must have in common with the one that it takes over from, besides its keys.
struct SettingsCheck {
  const StagePair& pair;

  void operator()(const plan::Compute& old, const plan::Compute& fresh) const {
    need(old.deadlines.has_value() == fresh.deadlines.has_value(), "it has gained or lost its `until`");
    if (fresh.scans) std::ignore = pair.states();
  }
  void operator()(const plan::Window& old, const plan::Window& fresh) const {
    need(std::tie(old.every, old.size, old.since) == std::tie(fresh.every, fresh.size, fresh.since),
         "its windows have other lengths");
    need(old.slides == fresh.slides && old.block_windows == fresh.block_windows, "it keeps its windows in another way");
    need(time_of(pair.before, old.group.keys - 1) == time_of(pair.after, fresh.group.keys - 1),
         "it goes by another time");
  }
  void operator()(const plan::Group&, const plan::Group&) const {
    need(pair.before.stage().inputs[0].released_by.has_value() == pair.after.stage().inputs[0].released_by.has_value(),
         "a watermark releases its groups in only one of the programs");
  }
  void operator()(const plan::Rolling& old, const plan::Rolling& fresh) const {
    need(time_of(pair.before, old.time) == time_of(pair.after, fresh.time), "it goes by another time");
    need(fresh.size <= old.size, "its frames are longer than those that were saved");
  }
  void operator()(const plan::Quorum& old, const plan::Quorum& fresh) const {
    need(old.count == fresh.count && old.of == fresh.of, "it waits for another number of rows");
  }
  void operator()(const plan::Sort& old, const plan::Sort& fresh) const {
    const auto limit_keys = [](PlacedStage at, const plan::Sort& sort) {
      std::vector<std::string> names;
      names.reserve(sort.limit_keys.size());
      for (const std::size_t key : sort.limit_keys) names.push_back(at.fields(0).at(key).name);
      return names;
    };
    need(time_of(pair.before, 0) == time_of(pair.after, 0), "its first key is another");
    need(!old.limit || (fresh.limit && *fresh.limit <= *old.limit &&
                        limit_keys(pair.before, old) == limit_keys(pair.after, fresh)),
         "it has saved only the rows that the old `take` wanted");
  }
  void operator()(const plan::Limit& old, const plan::Limit& fresh) const {
    need(old.count == fresh.count, "it takes another number of rows");
  }
  void operator()(const plan::Stack& old, const plan::Stack& fresh) const {
    need(old.size == fresh.size, "its blocks have another size");
  }
  void operator()(const plan::Join& old, const plan::Join& fresh) const {
    need(old.outer == fresh.outer, "it has gained or lost its `else`");
  }
  void operator()(const plan::Pin& old, const plan::Pin& fresh) const {
    need(old.once == fresh.once && old.replayed == fresh.replayed, "its loop keeps it in another way");
  }
  template <class Action>
  void operator()(const Action& old, const Action& fresh) const {
    if constexpr (requires { old.match.lowest; }) {
      need(fresh.match.lowest >= old.match.lowest && fresh.match.highest <= old.match.highest,
           "its interval is wider than that for which rows were saved");
    }
  }
  template <class Old, class Fresh>
  void operator()(const Old&, const Fresh&) const {
    need(pair.before.carries() && pair.after.carries(), "it works in another way");
  }

  static std::string time_of(PlacedStage at, std::optional<std::size_t> column) {
    return column ? at.fields(0).at(*column).name : "";
  }
};

}  // namespace

Sources StagePair::by_name(columns::Fields old, columns::Fields fresh) {
  Sources sources;
  for (std::size_t column = 0; column < fresh.size(); ++column) {
    const ir::Field& wanted = fresh[column];
    auto earlier = std::ranges::count(fresh.first(column), wanted.name, &ir::Field::name);
    std::optional<std::size_t> found;
    for (std::size_t place = 0; place < old.size() && earlier >= 0; ++place) {
      if (old[place].name != wanted.name) continue;
      found = place;
      --earlier;
    }
    if (!found) throw Misfit::lacking(wanted);
    if (old[*found].type != wanted.type) {
      throw Misfit(fmt::format("`{}` was {}, and is now {}", wanted.name, ir::to_string(old[*found].type),
                               ir::to_string(wanted.type)));
    }
    sources.push_back(*found);
  }
  return sources;
}

void StagePair::check_settings() const {
  need(span_length(before) == span_length(after), "its loop has spans of another length");
  need(before.stage().kept_port == after.stage().kept_port, "its loop keeps its rows in another way");
  std::visit(
      [&]<class Action>(const Action& old) {
        const Action* const fresh = after.as<Action>();
        fresh != nullptr ? SettingsCheck{*this}(old, *fresh) : SettingsCheck{*this}(old, after);
      },
      before.stage().action);
  if (after.carries()) return;
  for (std::size_t port = 0; port < after.stage().inputs.size(); ++port) std::ignore = keys(port);
  if (aggregates_of(after.stage()) != nullptr && after.as<plan::Rolling>() == nullptr) std::ignore = aggregates();
}

void StagePair::check_order(std::size_t port) const {
  need(spell_order(before.source(port)) == spell_order(after.source(port)), "its rows now come in another order");
}

Sources StagePair::keys(std::size_t port) const {
  const auto keys_of = [port](PlacedStage at) {
    std::vector<ir::Field> fields = at.fields(port);
    fields.resize(key_count(at.stage()));
    return fields;
  };
  const std::vector<ir::Field> old = keys_of(before);
  const std::vector<ir::Field> fresh = keys_of(after);
  const auto same = [](const ir::Field& one, const ir::Field& other) {
    return one.name == other.name && one.type == other.type;
  };
  if (!std::ranges::is_permutation(old, fresh, same)) {
    throw Misfit(fmt::format("its keys were {}, and are now {}", spell_fields(old), spell_fields(fresh)));
  }
  return by_name(old, fresh);
}

/// A call on plain columns is known by its text, and any other by the column that it is for.
Sources StagePair::aggregates() const {
  const std::vector<plan::Aggregate>& old = *aggregates_of(before.stage());
  const std::vector<plan::Aggregate>& fresh = *aggregates_of(after.stage());
  Sources sources(fresh.size(), old.size());
  const auto pair_up = [&](const auto& are_one) {
    for (std::size_t to = 0; to < fresh.size(); ++to) {
      for (std::size_t from = 0; from < old.size() && sources[to] == old.size(); ++from) {
        const bool is_free = std::ranges::count(sources, from) == 0;
        if (is_free && accumulate_alike(old[from], fresh[to]) && are_one(from, to)) sources[to] = from;
      }
    }
  };
  const auto same_call = [&](std::size_t from, std::size_t to) { return call_of(before, from) == call_of(after, to); };
  const auto same_column = [&](std::size_t from, std::size_t to) { return old[from].column == fresh[to].column; };
  pair_up([&](std::size_t from, std::size_t to) { return same_call(from, to) && same_column(from, to); });
  // Format 2 began without the columns, so there only the order tells two such calls apart.
  pair_up([&](std::size_t from, std::size_t to) {
    const bool is_plain = call_of(after, to).find("...") == std::string::npos;
    return same_call(from, to) && (is_plain || (old[from].column.empty() && old.size() == fresh.size() && from == to));
  });
  pair_up(same_column);
  for (std::size_t to = 0; to < fresh.size(); ++to) {
    if (sources[to] == old.size()) {
      throw Misfit(fmt::format("nothing was saved for the `{}` in `{}`", call_of(after, to), fresh[to].column));
    }
    if (ir::needs_order(fresh[to].reducer) && after.as<plan::Rolling>() == nullptr) {
      // The order is that of the rows before any combiner.
      const auto first_phase = [](PlacedStage at) {
        plan::StageId id = at.id;
        if (const auto* exchange = at.source(0).as<plan::Exchange>(); exchange != nullptr && exchange->combined) {
          id = at.source(0).source(0).id;
        }
        return PlacedStage{at.plan, id};
      };
      StagePair(first_phase(before), first_phase(after)).check_order(0);
    }
  }
  return sources;
}

/// Those whose names are new take the places of those whose names are gone, in order.
Sources StagePair::states() const {
  const std::vector<ir::Field> old = states_of(before);
  const std::vector<ir::Field> fresh = states_of(after);
  Sources sources(fresh.size(), old.size());
  for (const bool by_names : {true, false}) {
    for (std::size_t to = 0; to < fresh.size(); ++to) {
      for (std::size_t from = 0; from < old.size() && sources[to] == old.size(); ++from) {
        if (std::ranges::count(sources, from) == 0 && (!by_names || old[from].name == fresh[to].name))
          sources[to] = from;
      }
    }
  }
  bool fits = old.size() == fresh.size();
  for (std::size_t to = 0; fits && to < fresh.size(); ++to) fits = old[sources[to]].type == fresh[to].type;
  if (!fits) throw Misfit(fmt::format("its state was {}, and is now {}", spell_fields(old), spell_fields(fresh)));
  return sources;
}

std::vector<std::string> StagePair::renamed_states() const {
  const std::vector<ir::Field> old = states_of(before);
  const std::vector<ir::Field> fresh = states_of(after);
  const Sources sources = states();
  std::vector<std::string> clauses;
  for (std::size_t to = 0; to < fresh.size(); ++to) {
    const std::string& name = old[sources[to]].name;
    if (name != fresh[to].name) clauses.push_back(fmt::format("`{}` takes the values of `{}`", fresh[to].name, name));
  }
  return clauses;
}

}  // namespace cleave::checkpoint::upgrade
