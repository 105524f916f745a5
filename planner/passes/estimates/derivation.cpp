#include "planner/passes/estimates/derivation.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "planner/ir/analysis.hpp"
#include "planner/passes/sharding/sizes.hpp"

namespace cleave::passes {
namespace {

using namespace ir;

constexpr double rows_of_unknown_stream = 1e6;
constexpr double most_believed_rows = 1e18;
constexpr std::int64_t sampled_range_values = 512;
/// No more columns than this are computed from one sample, so that the work stays small.
constexpr std::size_t most_computed = 64;

/// A case for each operator of which more can be said than its traits do.
struct Derivation {
  const Graph& graph;
  const Node& node;
  const std::vector<const Profile*>& inputs;
  const Statistics& statistics;

  Profile operator()(const Read& read) const {
    const std::string& name = graph.inputs[read.input].name;
    const auto found = statistics.samples.find(name);
    const std::shared_ptr<InputSample> sample = found == statistics.samples.end() ? nullptr : found->second;
    const std::optional<double> counted = sample ? sample->rows() : std::nullopt;
    const double rows = counted ? *counted : rows_in_file(graph, read, statistics.input_bytes);
    Profile profile{std::isfinite(rows) ? std::max(rows, 1.0) : rows_of_unknown_stream, std::isfinite(rows)};
    profile.origins.push_back({profile.rows});
    for (std::size_t field = 0; field < read.fields.size(); ++field) {
      const Type& type = graph[read.fields[field]].type;
      const auto summarise = [sample, field] { return sample->summary(field); };
      const auto values = [sample, field] { return sample->values(field); };
      profile.columns[read.fields[field]].facts =
          counted ? std::make_shared<ColumnFacts>(type, profile.rows, summarise, values)
                  : std::make_shared<ColumnFacts>(type, profile.rows);
    }
    return profile;
  }

  Profile operator()(const Range& range) const {
    const Cardinality length = length_of(range.begin, range.end);
    if (length.of != Cardinality::Of::One || range.begin->op != Op::Constant) return by_traits();
    const double rows = std::clamp(length.times, 1.0, most_believed_rows);
    const auto first = std::get<std::int64_t>(range.begin->constant);
    const auto summarise = [=] {
      return FieldSummary{ValueSpan{static_cast<double>(first), static_cast<double>(first) + rows - 1}, rows};
    };
    const auto sample = [=] {
      // One value from each of some equal parts. Their places vary, lest all have the same remainders.
      const std::int64_t count = std::min(static_cast<std::int64_t>(rows), sampled_range_values);
      const std::int64_t step = static_cast<std::int64_t>(rows) / count;
      std::vector<Constant> values;
      values.reserve(count);
      for (std::int64_t at = 0; at < count; ++at)
        values.emplace_back(first + at * step + at * at * at * 7919 % 1000003 % step);
      return values;
    };
    return {rows,
            true,
            {{rows}},
            {{range.value, {std::make_shared<ColumnFacts>(graph[range.value].type, rows, summarise, sample)}}}};
  }

  Profile operator()(const Map& map) const {
    Profile profile = *inputs[0];
    for (const RowStep& step : map.steps) {
      if (const auto* const define = std::get_if<Define>(&step)) {
        add_definition(profile, *define);
      } else {
        apply_filter(profile, expression_of(step), statistics.evaluate);
      }
    }
    return profile;
  }

  Profile operator()(const Group& group) const { return grouped(group.keys); }
  Profile operator()(const Distinct& distinct) const { return grouped(distinct.keys); }
  Profile operator()(const Quorum& quorum) const { return grouped(quorum.keys); }

  Profile operator()(const Take& take) const {
    Profile profile = *inputs[0];
    profile.thin(std::min(1.0, static_cast<double>(take.count) * profile.distinct(take.keys) / profile.rows));
    profile.known = profile.known || take.keys.empty();
    return profile;
  }

  Profile operator()(const Without& without) const {
    Profile profile = *inputs[0];
    const double share = share_with_match(profile, *inputs[1], without.match);
    // Whoever asks for the rows without a match expects some.
    constexpr double least_unmatched = 0.1;
    profile.thin(without.within ? share : std::max(1 - share, least_unmatched));
    return profile;
  }

  Profile operator()(const Join& join) const {
    const double matches = inputs[0]->rows * inputs[1]->rows / pairs_per_match(*inputs[0], *inputs[1], join.match);
    Profile profile = matched(join.match, join.appended, !join.matched);
    profile.rows = join.matched ? std::max(matches, inputs[0]->rows) : matches;
    profile.known = inputs[0]->known && inputs[1]->known;
    return profile;
  }

  Profile operator()(const AsOfLookup& lookup) const {
    return matched(lookup.match, lookup.appended, lookup.unmatched == Unmatched::Drop);
  }

  Profile operator()(const Lookup& lookup) const {
    return matched(lookup.match, lookup.appended, lookup.unmatched == Unmatched::Drop);
  }

  /// Nothing tells how many rows an interval holds, so it is taken to hold one.
  Profile operator()(const IntervalJoin& join) const {
    Profile profile = matched(join.match, join.appended, true);
    profile.known = false;
    return profile;
  }

  /// The join that it serves would drop the same rows, and they must not count twice.
  Profile operator()(const Sieve& /*sieve*/) const { return *inputs[0]; }

  Profile operator()(const auto& /*op*/) const { return by_traits(); }

  [[nodiscard]] Profile by_traits() const {
    const Traits traits = traits_of(node.op);
    Profile profile = inputs.empty() ? Profile{rows_of_unknown_stream} : *inputs[0];
    const auto [of, times] = traits.cardinality;
    if (of == Cardinality::Of::Sum) {
      profile.rows += inputs[1]->rows;
      profile.known = profile.known && inputs[1]->known;
    }
    if (of == Cardinality::Of::Nothing) profile.known = false;
    if (of == Cardinality::Of::One) profile = {};
    profile.rows *= times;
    if (std::holds_alternative<Exchange>(node.op)) {
      const std::size_t senders = graph.locations[graph.nodes[node.inputs[0]].location].members;
      if (std::get<Exchange>(node.op).send) profile.rows *= static_cast<double>(senders);
    }
    if (of == Cardinality::Of::One || traits.ports.empty()) return profile;
    for (const Copy& copy : traits.ports[0].copies) {
      if (profile.columns.contains(copy.from)) profile.columns[copy.to] = profile.columns.at(copy.from);
    }
    return profile;
  }

  void add_definition(Profile& profile, const Define& define) const {
    const Columns reads = profile.read_by(define.value);
    const Expression& value = *define.value;
    const bool keeps_values = value.op == Op::Variable || value.op == Op::Retype ||
                              (value.op == Op::Convert && widens(value.operands[0]->type.scalar, value.type.scalar) &&
                               is_integer(value.type.scalar));
    if (keeps_values && reads.size() == 1 && (value.operands.empty() || value.operands[0]->op == Op::Variable)) {
      profile.columns[define.targets[0]] = profile.columns.at(reads[0]);
      return;
    }
    const std::optional<std::size_t> origin = profile.origin_of(reads);
    if (reads.empty() && is_closed(define.value)) {
      profile.origins.emplace_back();
      for (const VariableId target : define.targets) {
        profile.columns[target] = {std::make_shared<ColumnFacts>(graph[target].type, 1), profile.origins.size() - 1};
      }
    } else if (origin && define.targets.size() == 1 && ++profile.origins[*origin].computed <= most_computed) {
      std::map<VariableId, std::shared_ptr<ColumnFacts>> columns;
      for (const VariableId column : reads) columns.emplace(column, profile.columns.at(column).facts);
      const auto sample = [expression = define.value, columns, &evaluate = statistics.evaluate] {
        return sample_expression(expression, columns, evaluate);
      };
      profile.columns[define.targets[0]] = {
          std::make_shared<ColumnFacts>(value.type, profile.origins[*origin].rows, ColumnFacts::Summarise(), sample),
          *origin};
    } else {
      for (const VariableId target : define.targets) profile.add_unknown(graph, target);
    }
  }

  /// The groups are a new origin: one row for each value that the key could have, of which some are there.
  [[nodiscard]] Profile grouped(const Columns& keys) const {
    const Profile& input = *inputs[0];
    Profile profile{input.distinct(keys), input.known || keys.empty()};
    const double possible = std::max(input.domain(keys), profile.rows);
    profile.origins.push_back({possible, profile.rows / possible});
    for (const VariableId key : keys) {
      const auto summarise = [column = input.columns.at(key)] {
        return FieldSummary{column.bounds(), column.domain(), column.facts->text_bytes()};
      };
      profile.columns[key].facts = std::make_shared<ColumnFacts>(graph[key].type, possible, summarise);
    }
    for (const VariableId result : traits_of(node.op).binds) {
      profile.columns[result].facts = std::make_shared<ColumnFacts>(graph[result].type, possible);
    }
    return profile;
  }

  [[nodiscard]] Profile matched(const Match& match, const std::vector<Copy>& appended, bool drops_rows) const {
    Profile profile = *inputs[0];
    Profile right = *inputs[1];
    if (drops_rows) profile.thin(share_with_match(*inputs[0], *inputs[1], match));
    right.thin(share_with_match(*inputs[1], *inputs[0], {match.right, match.left}));
    for (const Copy& copy : appended) {
      profile.columns[copy.to] = right.columns.at(copy.from);
      profile.columns[copy.to].origin += profile.origins.size();
    }
    profile.origins.insert(profile.origins.end(), right.origins.begin(), right.origins.end());
    return profile;
  }
};

/// Keeps only the node's columns and their origins, so that a profile does not grow along a pipeline.
void keep_emitted(Profile& profile, const Graph& graph, const Node& node) {
  for (const VariableId column : node.columns) {
    if (!profile.columns.contains(column)) profile.add_unknown(graph, column);
  }
  const auto columns = std::exchange(profile.columns, {});
  const auto origins = std::exchange(profile.origins, {});
  std::map<std::size_t, std::size_t> renumbered;
  for (const VariableId variable : node.columns) {
    Profile::Column& column = profile.columns[variable] = columns.at(variable);
    const auto [place, is_new] = renumbered.try_emplace(column.origin, profile.origins.size());
    if (is_new) profile.origins.push_back(origins[column.origin]);
    column.origin = place->second;
  }
}

}  // namespace

double share_with_match(const Profile& left, const Profile& right, const Match& match) {
  return std::min(1.0, right.distinct(match.right) / pairs_per_match(left, right, match));
}

Profile derive_profile(const Graph& graph, const Node& node, const std::vector<const Profile*>& inputs,
                       const Statistics& statistics) {
  Profile profile = std::visit(Derivation{graph, node, inputs, statistics}, node.op);
  profile.rows = std::isnan(profile.rows) ? 1 : std::clamp(profile.rows, 1.0, most_believed_rows);
  keep_emitted(profile, graph, node);
  return profile;
}

}  // namespace cleave::passes
