// The columns of each table that an operator saves, in version 1 of its state.

#include "runtime/checkpoint/upgrade/saved_layouts.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <variant>

#include "planner/plan/framed_columns.hpp"
#include "runtime/checkpoint/identity/operator_names.hpp"

namespace cleave::checkpoint::upgrade {
namespace {

using worker::Holder;

Sources in_place(std::size_t count) {
  Sources sources(count);
  std::iota(sources.begin(), sources.end(), 0);
  return sources;
}

/// Goes through a saved table from its first column, and lists those that the new table has.
class TableWalk {
 public:
  TableWalk(const StagePair& pair, const worker::PartHeading& saved)
      : pair_(pair), port_(saved.label.port), types_(saved.types), made_{saved.label.holder, saved.label.kind} {}

  /// Columns that no case accounts for are the operator's own counts, and stay last.
  std::optional<SavedLayout> run() && {
    std::visit([this](const auto& action) { walk(action); }, pair_.before.stage().action);
    if (is_needless_) return {};
    if (passed_ > types_.size()) throw Misfit("its saved rows are not as this version of Cleave saves them");
    take(in_place(types_.size() - passed_));
    return std::move(made_);
  }

 private:
  using Test = std::function<bool(const plan::Aggregate&)>;

  void walk(const plan::Compute& old) {
    take(pair_.keys(0));
    take(pair_.states());
    const auto repeated = [](PlacedStage scan) {
      const std::optional<plan::Deadlines>& deadlines = scan.as<plan::Compute>()->deadlines;
      const columns::Fields fields = scan.stage().fields;
      return deadlines && deadlines->emits ? fields.first(fields.size() - 2) : columns::Fields();
    };
    if (!old.deadlines) return;
    take(StagePair::by_name(repeated(pair_.before), repeated(pair_.after)), repeated(pair_.before).size());
  }

  void walk(const plan::Group& /*old*/) {
    constexpr std::uint8_t answered = 1;
    if (made_.kind == answered) return;
    take(pair_.keys(0));
    made_.kind == 0 ? take_accumulators() : take_pieces(answered + 1);
  }

  void walk(const plan::Window& old) {
    constexpr std::uint8_t first_running_pieces = 3;
    constexpr std::uint8_t sliding_values = 255;
    const auto is_list = [](const plan::Aggregate& aggregate) { return ir::keeps_every_value(aggregate.reducer); };
    take(pair_.keys(0));
    take(in_place(1));
    if (old.since != 0)
      return made_.kind < first_running_pieces ? take_accumulators() : take_pieces(first_running_pieces);
    if (!old.slides || made_.kind == 0) return take_accumulators();
    take_accumulators(made_.kind == sliding_values ? Test(is_list) : Test(std::not_fn(is_list)));
  }

  void walk(const plan::Quorum& /*old*/) {
    take(pair_.keys(0));
    if (made_.kind == 0) return;
    take_accumulators();
    is_needless_ = pair_.aggregates().empty();
  }

  /// Its frames hold the time and the arguments, each once. So a new aggregate of a column that they hold is whole.
  void walk(const plan::Rolling& old) {
    const plan::Rolling& fresh = *pair_.after.as<plan::Rolling>();
    const Sources held = plan::framed_columns(old);
    const std::vector<ir::Field> old_fields = pair_.before.fields(0);
    Sources sources;
    for (const std::size_t column : plan::framed_columns(fresh)) {
      const ir::Field wanted = pair_.after.fields(0).at(column);
      auto found = std::ranges::find_if(held, [&](std::size_t one) {
        const bool is_computed = wanted.name.starts_with("argument of ");
        return !is_computed && old_fields[one].name == wanted.name && old_fields[one].type == wanted.type;
      });
      if (found == held.end()) found = std::ranges::find(held, old_argument(old, fresh, column));
      sources.push_back(found - held.begin());
    }
    take(pair_.keys(0));
    take(sources, held.size());
  }

  [[nodiscard]] std::size_t old_argument(const plan::Rolling& old, const plan::Rolling& fresh,
                                         std::size_t column) const {
    const Sources sources = pair_.aggregates();
    for (std::size_t to = 0; to < sources.size(); ++to) {
      const Sources& arguments = fresh.aggregates[to].arguments;
      const auto found = std::ranges::find(arguments, column);
      if (found != arguments.end()) return old.aggregates[sources[to]].arguments.at(found - arguments.begin());
    }
    throw Misfit("its time has another type");
  }

  void walk(const plan::Sort& /*old*/) {
    pair_.check_order(0);
    take_rows();
  }

  void walk(const plan::Stack& /*old*/) {
    if (made_.kind != 0) take_rows();
  }

  void walk(const plan::Join& /*old*/) { made_.kind == 0 ? take_rows() : take(pair_.keys(port_)); }

  /// The left side's rows have their keys once more after the time.
  void walk(const plan::IntervalJoin& old) {
    if (port_ == 1) return take_rows();
    const std::size_t keys = old.match.keys;
    const Sources columns = pair_.columns(0);
    const auto whole = [keys](std::size_t column) {
      return column == keys ? keys : column + keys + (column < keys ? 1 : 0);
    };
    Sources sources(columns.begin(), columns.begin() + static_cast<std::ptrdiff_t>(keys) + 1);
    for (std::size_t column = 0; column < columns.size(); ++column) {
      if (column == keys) continue;
      sources.push_back(whole(columns[column]));
      check_whole(sources.back(), pair_.after.fields(0)[column], false);
    }
    take(sources, pair_.before.fields(0).size() + keys);
  }

  template <class Action>
  void walk(const Action& /*old*/) {
    if constexpr (ir::is_one_of<Action, plan::Lookup, plan::AsOfLookup, plan::IntervalWithout, plan::Without>) {
      take_rows();
    } else {
      take(pair_.keys(port_));
    }
  }

  /// Takes these of the next so many columns.
  void take(const Sources& sources, std::size_t count) {
    for (const std::size_t source : sources) made_.columns.push_back(passed_ + source);
    passed_ += count;
  }
  void take(const Sources& sources) { take(sources, sources.size()); }
  void take_rows() {
    const std::vector<ir::Field> wanted = pair_.after.fields(port_);
    const std::size_t keys = key_count(pair_.after.stage());
    const Sources sources = pair_.columns(port_);
    for (std::size_t column = keys; column < sources.size(); ++column) {
      if (sources[column] < keys || (column > keys && sources[column] == keys)) {
        check_whole(sources[column], wanted[column], sources[column] < keys);
      }
    }
    take(sources, pair_.before.fields(port_).size());
  }

  /// A key or a time may be saved without its nulls, in a wider type, or without the sign of its zero.
  void check_whole(std::size_t saved, const ir::Field& wanted, bool is_key) const {
    if (types_.at(saved) != wanted.type || (is_key && ir::is_float(wanted.type.scalar))) throw Misfit::lacking(wanted);
  }

  void take_accumulators(const Test& is_here = [](const plan::Aggregate&) { return true; }) {
    const std::vector<plan::Aggregate>& old = *aggregates_of(pair_.before.stage());
    Sources starts{0};
    for (const plan::Aggregate& one : old) {
      starts.push_back(starts.back() + (is_here(one) ? plan::partial_types(one).size() : 0));
    }
    Sources sources;
    for (const std::size_t from : pair_.aggregates()) {
      for (std::size_t column = starts[from]; column < starts[from + 1]; ++column) sources.push_back(column);
    }
    take(sources, starts.back());
  }

  /// The long lists of each aggregate are a table of their own, whose kind counts on from the `first`.
  void take_pieces(std::uint8_t first) {
    const Sources sources = pair_.aggregates();
    const auto found = std::ranges::find(sources, static_cast<std::size_t>(made_.kind - first));
    is_needless_ = found == sources.end();
    made_.kind = static_cast<std::uint8_t>(first + (found - sources.begin()));
  }

  const StagePair& pair_;
  std::size_t port_;
  const std::vector<ir::Type>& types_;
  SavedLayout made_;
  std::size_t passed_ = 0;
  bool is_needless_ = false;
};

/// Arguments and accumulators have no names of their own, so rows that have them fit only if nothing has moved.
void check_same_aggregates(const StagePair& pair) {
  const std::vector<plan::Aggregate>* const old = aggregates_of(pair.before.stage());
  if (old == nullptr) return;
  const auto same = [](const plan::Aggregate& one, const plan::Aggregate& other) {
    return one.reducer == other.reducer && one.arguments == other.arguments &&
           (one.column == other.column || one.column.empty());
  };
  const std::vector<plan::Aggregate>* const fresh = aggregates_of(pair.after.stage());
  if (fresh == nullptr || !std::ranges::equal(*old, *fresh, same)) throw Misfit("the aggregates have changed");
}

SavedLayout convert_queue(const StagePair& pair, const worker::PartHeading& saved) {
  const std::size_t port = saved.label.port;
  if (saved.uncombined) throw Misfit("they have gone past a combiner");
  check_same_aggregates(pair);
  const std::vector<ir::Field> old = pair.before.fields(port);
  const bool needs_positions = pair.after.source(port).stage().positioned;
  if (needs_positions) pair.check_order(port);
  const auto maker = [port](PlacedStage at) {
    plan::StageId id = at.source(port).id;
    while (std::holds_alternative<plan::Exchange>(at.plan.stages[id].action)) id = at.plan.stages[id].inputs[0].stage;
    return PlacedStage{at.plan, id};
  };
  if (std::ranges::any_of(
          old, [&](const ir::Field& field) { return std::ranges::count(old, field.name, &ir::Field::name) > 1; })) {
    check_same_aggregates({maker(pair.before), maker(pair.after)});
  }
  return {Holder::Queue, 0, pair.columns(port), needs_positions};
}

/// A table's saved rows end in the stream's columns. It can take them as the rows that enter its loop.
SavedLayout convert_carried(const StagePair& pair, const worker::PartHeading& saved) {
  const std::vector<ir::Field>& old = pair.before.stage().fields;
  if (saved.types.size() < old.size()) throw Misfit("its saved rows are not as this version of Cleave saves them");
  Sources columns = StagePair::by_name(old, pair.after.stage().fields);
  for (std::size_t& column : columns) column += saved.types.size() - old.size();
  return {Holder::Queue, 0, std::move(columns), false};
}

}  // namespace

std::optional<SavedLayout> convert_layout(const StagePair& pair, const worker::PartHeading& saved) {
  const worker::Label& label = saved.label;
  if (label.holder == Holder::Launcher) {
    if (pair.after.as<plan::Write>() != nullptr) pair.check_order(0);
    return SavedLayout{label.holder, label.kind, in_place(saved.types.size())};
  }
  if (label.version != 1) throw Misfit("another version of Cleave saved it");
  if (pair.before.carries()) return convert_carried(pair, saved);
  if (label.holder == Holder::Queue) return convert_queue(pair, saved);
  return TableWalk(pair, saved).run();
}

}  // namespace cleave::checkpoint::upgrade
