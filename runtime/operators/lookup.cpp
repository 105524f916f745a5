#include <utility>

#include "runtime/operators/lookup_answers.hpp"
#include "runtime/operators/match_in_step.hpp"
#include "runtime/operators/matching.hpp"
#include "runtime/operators/pinned/pinned_matches.hpp"
#include "runtime/state/keyed_rows.hpp"
#include "runtime/state/slot_scans.hpp"

namespace cleave::operators {
namespace {

class Lookup final : public RightSideFirst<state::KeyedState<state::UniqueRows>> {
 public:
  Lookup(const plan::Lookup& action, const Context& context)
      : RightSideFirst(context, action.keys, state::UniqueRows(std::span(context.inputs[1]).subspan(action.keys))),
        action_(action),
        answers_(action, context) {}

  void accept(std::size_t port, columns::Batch batch, Emitter& out) override {
    if (port == 1) return store(std::move(batch), out);
    const columns::Rows slots = right_.find(batch);
    answers_.answer(std::move(batch), slots, out, [this](columns::Rows matches, std::vector<columns::Column>& made) {
      right_.values().gather(matches, made);
    });
  }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) override { right_.restore(batch); }

 private:
  /// Keys do not repeat, so a key's slot is the number of its stored row.
  void store(columns::Batch batch, Emitter& out) {
    const columns::Rows slots = right_.insert(batch);
    if (state::step_by(slots, 1) && slots.front() == right_.values().size()) {
      return right_.values().append(std::span(batch.columns).subspan(action_.keys), batch.rows);
    }
    const columns::RowList kept = state::found_rows(slots);
    for (std::size_t index = 0; index < kept.size(); ++index) {
      if (slots[kept[index]] != right_.values().size() + index) {
        return out.fail(answers_.fault(ir::Fault::RepeatedKey, 1, batch, kept[index]));
      }
    }
    batch.position.reset();
    batch.columns.erase(batch.columns.begin(), batch.columns.begin() + action_.keys);
    right_.values().append(columns::keep_rows(std::move(batch), kept).columns, kept.size());
  }

  plan::Lookup action_;
  LookupAnswers answers_;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Lookup& action, const Context& context) {
  if (context.stage.kept_port == 0) {
    return drive_from_right(context, action.keys, std::make_unique<Lookup>(action, context));
  }
  return make_match(context, action.keys, maker_of<Lookup>(action, context));
}

}  // namespace cleave::operators
