#include "runtime/operators/products/product.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/aggregates/aggregates.hpp"
#include "runtime/aggregates/run_sums.hpp"
#include "runtime/operators/products/answers.hpp"
#include "runtime/operators/routine_runner.hpp"

namespace cleave::operators {
namespace {

using aggregates::RunSums;
using columns::Batch;
using columns::Column;
using state::SlotRun;

bool is_plain_float_sum(const plan::Aggregate& aggregate) {
  const columns::Type plain{columns::Scalar::F64};
  return aggregate.reducer == ir::Reducer::Sum && aggregate.argument_types[0] == plain && aggregate.result == plain;
}

/// How many of the groups with these starts one sum can take. The starts are not in cache yet, so a scan that is
/// prefetched beats a binary search.
std::size_t fitting_groups(columns::Rows starts) {
  constexpr std::size_t step = columns::cache_line / sizeof(std::uint32_t);
  const std::size_t end = starts[0] + RunSums::most_terms;
  std::size_t count = 0;
  while (count + step < starts.size() && starts[count + step] <= end) count += step;
  while (count + 1 < starts.size() && starts[count + 1] <= end) ++count;
  return count;
}

/// Takes all the answers, and then aggregates some groups at a time, whose terms stay in cache.
class Product final : public StatelessOperator {
 public:
  Product(const plan::Product& action, const Context& context, const EdgeIndex& edges)
      : action_(action),
        span_(context.stage.span),
        edges_(edges),
        batch_rows_(columns::rows_per_batch(context.stage.fields)),
        answers_(columns::Fields(context.inputs[1]).subspan(1), action.repeats),
        aggregates_(action.group),
        only_sums_(std::ranges::all_of(action.group.aggregates, is_plain_float_sum) &&
                   !(action.compute && action.compute->filters)) {
    if (action.compute) make_runner(context);
  }

  [[nodiscard]] bool wants(std::size_t port) const override { return port == 1 || has_answers_; }

  void accept(std::size_t port, Batch batch, Emitter& out) override {
    if (!std::exchange(is_started_, true)) answers_.start(edges_.key_count());
    if (port == 1) return answers_.add(batch);
    // Keys are numbered in the order of their first edges.
    const std::optional<std::uint32_t> key = edges_.must_match() ? answers_.first_unanswered() : std::nullopt;
    if (key) out.fail(edges_.no_match(*key, span_));
  }

  void finish(std::size_t port, Emitter& /*out*/) override {
    if (port == 1) has_answers_ = true;
    if (port == 0) unemitted_ = edges_.groups().rows;
  }

  [[nodiscard]] bool busy() const override { return unemitted_ != 0; }

  void resume(Emitter& out) override {
    const SlotRun groups{edges_.groups().rows - unemitted_, std::min(batch_rows_, unemitted_)};
    unemitted_ -= groups.count;
    out.emit(only_sums_ && answers_.has_one_each() ? sum(groups) : aggregate(groups));
  }

  bool rewind() override {
    is_started_ = has_answers_ = false;
    bounds_.clear();
    return true;
  }

 private:
  /// The function passes on a term's columns, and the slot of its group, which follows them.
  void make_runner(const Context& context) {
    Context of_terms = context;
    of_terms.inputs = {columns::joined(edges_.kept_fields(), columns::Fields(context.inputs[1]).subspan(1))};
    plan::Compute compute = *action_.compute;
    compute.passed = std::vector<std::size_t>(of_terms.inputs[0].size() + (compute.filters ? 1 : 0));
    std::iota(compute.passed.begin(), compute.passed.end(), 0);
    runner_.emplace(compute, of_terms, action_.made);
  }

  /// The terms of a run of edges, each of which has one answer.
  [[nodiscard]] Batch terms_of(std::size_t first, std::size_t count) const {
    Batch terms{count};
    for (std::size_t column = 0; column < edges_.kept_width(); ++column) {
      terms.columns.push_back(columns::slice(edges_.kept().view(column), first));
    }
    answers_.rows().gather(edges_.sources().subspan(first, count), terms.columns);
    return terms;
  }

  Batch sum(SlotRun groups) {
    Batch result = columns::slice(edges_.groups(), groups.first, groups.count);
    const std::size_t keys = result.columns.size();
    for (const plan::Aggregate& aggregate : action_.group.aggregates) {
      result.columns.push_back(Column::make(aggregate.result, groups.count));
    }
    const auto sums = std::span(result.columns).subspan(keys);
    for (std::size_t done = 0; done < groups.count;) {
      const columns::Rows starts = edges_.starts().subspan(groups.first + done, groups.count - done + 1);
      const std::size_t fitting = fitting_groups(starts);
      const SlotRun some{groups.first + done, std::max<std::size_t>(fitting, 1)};
      if (fitting == 0 || !sum_in_fixed_point(starts.first(some.count + 1), sums, done)) {
        const Batch wide = aggregate(some);
        for (std::size_t index = 0; index < sums.size(); ++index) {
          std::copy_n(wide.columns[keys + index].as<const double>(), some.count, sums[index].as<double>() + done);
        }
      }
      done += some.count;
    }
    return result;
  }

  /// Fills the columns from `row` on. False if the terms do not allow it.
  bool sum_in_fixed_point(columns::Rows starts, std::span<const Column> sums, std::size_t row) {
    const std::size_t count = starts.back() - starts.front();
    std::optional<Batch> terms;
    for (std::size_t index = 0; index < sums.size(); ++index) {
      const std::size_t argument = action_.group.aggregates[index].arguments[0];
      double* const out = sums[index].as<double>() + row;
      if (!runner_ && argument >= edges_.kept_width()) {
        const std::size_t column = argument - edges_.kept_width();
        if (run_sums_.add(answers_.rows().view(column).as<const double>(), &edges_.sources()[starts[0]],
                          bound_of_answers(column), starts, out)) {
          continue;
        }
      }
      if (!terms) terms = computed(terms_of(starts[0], count));
      const std::span values(terms->columns[argument].as<const double>(), count);
      if (!run_sums_.add(values.data(), RunSums::bound_of(values), starts, out)) return false;
    }
    return true;
  }

  double bound_of_answers(std::size_t column) {
    bounds_.resize(std::max(bounds_.size(), column + 1));
    std::optional<double>& bound = bounds_[column];
    if (!bound) bound = RunSums::bound_of({answers_.rows().view(column).as<const double>(), edges_.key_count()});
    return *bound;
  }

  /// Appends what the function makes, if it drops no rows.
  Batch computed(Batch terms) {
    if (!runner_) return terms;
    std::vector<Batch> parts;
    while (terms.rows != 0) parts.push_back(runner_->run(runner_->take_part(terms)).rows);
    return columns::concatenate(parts);
  }

  /// Any aggregates, of any answers.
  Batch aggregate(SlotRun groups) {
    aggregates_.clear();
    aggregates_.grow_to(groups.count);
    has_terms_.assign(groups.count, 0);
    const columns::Rows starts = edges_.starts().subspan(groups.first, groups.count + 1);
    const bool is_whole = answers_.has_one_each() && !(action_.compute && action_.compute->filters);
    if (answers_.has_one_each()) {
      add_every_edge(starts, !is_whole);
    } else {
      add_matches(starts);
    }
    Batch result = columns::slice(edges_.groups(), groups.first, groups.count);
    // Some aggregates have no result for a group without terms.
    const columns::RowList filled =
        columns::rows_where(groups.count, [&](std::size_t group) { return is_whole || has_terms_[group] != 0; });
    if (filled.empty()) return {};
    result = columns::keep_rows(std::move(result), filled);
    aggregates_.emit(columns::Rows(filled), result.columns);
    return result;
  }

  void add_every_edge(columns::Rows starts, bool may_drop) {
    std::uint32_t group = 0;
    columns::in_runs(starts.back() - starts.front(), columns::batch_rows, [&](std::size_t done, std::size_t count) {
      const std::size_t first = starts.front() + done;
      slots_.assign(count, 0);
      slots_[0] = group;
      for (; starts[group + 1] < first + count; ++group) ++slots_[starts[group + 1] - first];
      std::partial_sum(slots_.begin(), slots_.end(), slots_.begin());
      add_terms(terms_of(first, count), may_drop);
    });
  }

  void add_matches(columns::Rows starts) {
    columns::RowList edges;
    columns::RowList places;
    slots_.clear();
    const auto flush = [&] {
      Batch terms{edges.size()};
      edges_.kept().gather(edges, terms.columns);
      answers_.rows().gather(places, terms.columns);
      add_terms(std::move(terms), true);
      for (columns::RowList* list : {&edges, &places, &slots_}) list->clear();
    };
    const columns::Rows sources = edges_.sources();
    std::uint32_t group = 0;
    for (std::uint32_t edge = starts.front(); edge < starts.back(); ++edge) {
      group += edge == starts[group + 1] ? 1 : 0;
      for (std::uint32_t place = answers_.first(sources[edge]); place != state::absent; place = answers_.next(place)) {
        edges.push_back(edge);
        places.push_back(place);
        slots_.push_back(group);
        if (edges.size() == columns::batch_rows) flush();
      }
    }
    if (!edges.empty()) flush();
  }

  /// `slots_` has the group of each. With `may_drop`, a group may have no terms.
  void add_terms(Batch terms, bool may_drop) {
    const auto add = [&](const Batch& rows, columns::Rows slots) {
      aggregates_.add(rows, slots);
      for (const std::uint32_t slot : slots.first(may_drop ? slots.size() : 0)) has_terms_[slot] = 1;
    };
    if (!runner_) return add(terms, slots_);
    const std::size_t width = terms.columns.size();
    const bool filters = action_.compute->filters;
    if (filters) terms.columns.push_back({{columns::Scalar::I32}, columns::borrow(slots_.data()), nullptr, nullptr});
    while (terms.rows != 0) {
      const columns::Rows slots = columns::Rows(slots_).last(terms.rows);
      Batch rows = runner_->run(runner_->take_part(terms)).rows;
      if (rows.rows == 0) continue;
      const Column kept = filters ? rows.columns[width] : Column();
      if (filters) rows.columns.erase(rows.columns.begin() + static_cast<std::ptrdiff_t>(width));
      add(rows, {filters ? kept.as<const std::uint32_t>() : slots.data(), rows.rows});
    }
  }

  const plan::Product& action_;
  ir::SourceSpan span_;
  const EdgeIndex& edges_;
  std::size_t batch_rows_;
  Answers answers_;
  std::optional<RoutineRunner> runner_;
  aggregates::Aggregates aggregates_;
  bool only_sums_;
  RunSums run_sums_;
  std::vector<std::optional<double>> bounds_;  ///< Of this round's answers, by column.
  columns::RowList slots_;
  std::vector<std::uint8_t> has_terms_;
  bool is_started_ = false;
  bool has_answers_ = false;
  std::size_t unemitted_ = 0;
};

}  // namespace

std::unique_ptr<Operator> make_product(const plan::Product& action, const Context& context, const EdgeIndex& edges) {
  return std::make_unique<Product>(action, context, edges);
}

}  // namespace cleave::operators
