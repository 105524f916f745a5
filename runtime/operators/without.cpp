
#include "runtime/operators/match_in_step.hpp"
#include "runtime/operators/matching.hpp"
#include "runtime/operators/pinned/pinned_matches.hpp"
#include "runtime/state/key_set.hpp"
#include "runtime/state/slot_scans.hpp"

namespace cleave::operators {
namespace {

class Without final : public RightSideFirst<state::KeySet> {
 public:
  Without(const plan::Without& action, const Context& context)
      : RightSideFirst(context, action.keys), within_(action.within) {}

  void accept(std::size_t port, columns::Batch batch, Emitter& out) override {
    if (port == 1) {
      right_.insert(batch);
      return;
    }
    drop_unused_positions(batch, stage_);
    const columns::RowList kept = state::rows_by_presence(right_.find(batch), within_);
    out.emit(columns::keep_rows(std::move(batch), kept));
  }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) override { right_.insert(batch); }

 private:
  bool within_;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Without& action, const Context& context) {
  if (context.stage.kept_port == 0) {
    return drive_from_right(context, action.keys, std::make_unique<Without>(action, context));
  }
  return make_match(context, action.keys, maker_of<Without>(action, context));
}

}  // namespace cleave::operators
