#include "runtime/operators/spilling/spilling.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/operators/spilling/parts.hpp"
#include "runtime/operators/spilling/results.hpp"

namespace cleave::operators {
namespace {

/// Until it first spills, it only passes calls on. Then it *defers*: it divides its rows until every port has ended,
/// and then *replays* one part at a time. The operator of a part may spill in turn, and the rest of that part follows.
class Spilling final : public Operator {
 public:
  Spilling(const Context& context, std::size_t keys, OperatorMaker make)
      : stage_(context.stage),
        budget_(*context.budget),
        keys_(keys),
        make_(std::move(make)),
        inner_(make_()),
        version_(inner_->state_version()),
        ports_(stage_.inputs.size()),
        claim_(&budget_, [this] { spill(); }) {}

  [[nodiscard]] bool wants(std::size_t port) const override { return defers() || inner_->wants(port); }
  [[nodiscard]] bool can_wait(std::size_t port) const override { return !defers() && inner_->can_wait(port); }
  [[nodiscard]] bool answers_at_once() const override { return !defers() && inner_->answers_at_once(); }
  [[nodiscard]] const UnsettledRows* unsettled() const override { return defers() ? nullptr : inner_->unsettled(); }

  void accept(std::size_t port, columns::Batch batch, Emitter& out) override {
    if (division_) return division_->pending_input(port, std::move(batch));
    // Otherwise it has failed, on an earlier row.
    if (inner_) inner_->accept(port, std::move(batch), out);
    measure();
  }

  [[nodiscard]] std::optional<std::int64_t> awaited(std::size_t port, std::size_t column) override {
    return defers() ? std::nullopt : inner_->awaited(port, column);
  }

  void finish(std::size_t port, Emitter& out) override {
    ports_[port].end = End::Whole;
    if (defers()) return;
    inner_->finish(port, out);
    measure();
  }

  void watermark(std::size_t port, std::size_t column, std::int64_t time, Emitter& out) override {
    if (defers()) return;
    inner_->watermark(port, column, time, out);
    measure();
  }

  void frontier(const std::string& bytes, Emitter& out) override {
    if (defers()) return;
    inner_->frontier(bytes, out);
    measure();
  }

  void cut(std::size_t port) override { ports_[port].end = End::Cut; }

  [[nodiscard]] bool busy() const override { return defers() ? !is_done_ && !has_port(End::Open) : inner_->busy(); }

  void resume(Emitter& out) override {
    defers() ? replay(out) : inner_->resume(out);
    measure();
  }

  [[nodiscard]] bool defers() const override { return results_.has_value(); }

  [[nodiscard]] Emitter& results() { return results_.value(); }

  void defer() override {
    if (!defers()) spill();
  }

  [[nodiscard]] bool can_save() const override {
    if (!defers()) return inner_->can_save();
    // One shard's copy of a replicated input is saved for all, and a replay uses it up.
    const bool uses_up_copy = busy() && std::ranges::count(stage_.inputs, plan::Route::Replicate, &plan::Port::route);
    return !uses_up_copy && !results_->has_failed() && !has_port(End::Cut) && (!inner_ || inner_->can_save());
  }

  bool flush(Emitter& out) override { return !defers() && inner_->flush(out); }

  [[nodiscard]] std::optional<std::size_t> key_count() const override { return inner_ ? inner_->key_count() : 0; }

  void save(state::Saver& out) override {
    if (inner_) inner_->save(out);
    if (!defers()) return;
    for (std::size_t port = 0; port < ports_.size(); ++port) save_port(port, out);
    results_->save(out);
  }

  [[nodiscard]] std::uint32_t state_version() const override { return version_; }

  void restore(std::size_t port, std::uint8_t kind, columns::Batch batch) override {
    if (division_) return division_->keyed_state({port, kind}, std::move(batch));
    inner_->restore(port, kind, std::move(batch));
    measure();
  }

 private:
  enum class End : std::uint8_t { Open, Whole, Cut };

  struct Port {
    End end = End::Open;
    bool is_finished_in_part = false;
    spill::PieceLog log{};
  };

  [[nodiscard]] bool has_port(End end) const { return std::ranges::count(ports_, end, &Port::end) != 0; }

  /// A small operator is not worth the disk that its input would take. Whatever the stage had allocated before the
  /// operator was made is rows that it has emitted.
  void measure() {
    constexpr std::size_t least_share = 32;
    others_bytes_ = std::min(others_bytes_, claim_.allocated());
    const std::size_t bytes = claim_.allocated() - others_bytes_;
    claim_.hold(inner_ && part_.is_divisible && bytes >= budget_.bytes() / least_share ? bytes : 0);
  }

  void spill() {
    if (!inner_ || (!defers() && !has_port(End::Open) && !inner_->busy())) return;
    // There may be no room for the rest of a batch until every shard has deferred.
    if (!defers_in_step(stage_) && !inner_->can_save()) return;
    if (!results_) results_.emplace(budget_, stage_.positioned);
    while (!results_->run_has_failed() && !inner_->can_save()) inner_->resume(*results_);
    if (!results_->run_has_failed()) {
      inner_->save(division_.emplace(budget_, keys_, ports_.size(), part_.level, results_->run()));
    } else {
      part_ = {};
    }
    drop_inner();
  }

  void drop_inner() {
    inner_.reset();
    results_->end_run();
    claim_.hold(0);
  }

  /// Does about a batch of work.
  void replay(Emitter& out) {
    if (inner_) {
      results_->pass_to(&out);
      const bool goes_on = feed_inner() && !results_->run_has_failed();
      results_->pass_to(nullptr);
      if (goes_on) return;
      part_ = {};
      drop_inner();
    } else if (division_) {
      if (divide_rest()) return;
      // An operator that waits for its end emits nothing from a cut stream.
      if (ports_[0].end == End::Whole || stage_.inputs[0].blocking != ir::Blocking::Yes) division_->finish(parts_);
      division_.reset();
      results_->end_run();
    } else if (!parts_.empty()) {
      start_part();
    } else {
      is_done_ = !results_->release(out);
    }
  }

  void start_part() {
    part_ = std::move(parts_.back());
    parts_.pop_back();
    for (Port& port : ports_) port.is_finished_in_part = false;
    others_bytes_ = claim_.allocated();
    inner_ = make_();
  }

  /// False if the part's operator has had all that it wants, and has no more to say.
  bool feed_inner() {
    if (inner_->busy()) {
      inner_->resume(*results_);
      return true;
    }
    for (auto& [label, rows] : part_.tables) {
      if (rows.empty()) continue;
      inner_->restore(label.port, label.kind, *rows.take());
      return true;
    }
    const std::optional<std::size_t> port = next_port();
    if (!port) return false;
    if (std::optional<columns::Batch> batch = part_.inputs[*port].take()) {
      inner_->accept(*port, std::move(*batch), *results_);
    } else {
      ports_[*port].is_finished_in_part = true;
      inner_->finish(*port, *results_);
    }
    return true;
  }

  /// One that the part's operator wants, and that has rows or an end for it.
  [[nodiscard]] std::optional<std::size_t> next_port() const {
    std::optional<std::size_t> waiting;
    for (std::size_t port = ports_.size(); port-- > 0;) {
      const bool has_end = ports_[port].end == End::Whole && !ports_[port].is_finished_in_part;
      if ((!has_end && part_.inputs[port].empty()) || !inner_->wants(port)) continue;
      if (!inner_->can_wait(port)) return port;
      if (!waiting) waiting = port;
    }
    return waiting;
  }

  /// Sends a batch of the part after its operator, which has spilled. False if none is left.
  bool divide_rest() {
    for (auto& [label, rows] : part_.tables) {
      if (rows.empty()) continue;
      division_->keyed_state(label, *rows.take());
      return true;
    }
    for (std::size_t port = 0; port < part_.inputs.size(); ++port) {
      if (part_.inputs[port].empty()) continue;
      division_->pending_input(port, *part_.inputs[port].take());
      return true;
    }
    return false;
  }

  void save_port(std::size_t port, state::Saver& out) {
    PortPieces listed;
    if (division_) division_->list(port, listed);
    part_.list(port, listed);
    for (Part& part : parts_) part.list(port, listed);
    std::size_t rows = 0;
    for (const spill::Piece& piece : listed.pieces) rows += piece.rows();
    if (!out.takes(port, rows)) return;
    ports_[port].log.save(out.state_segments(port), listed.pieces, [&](std::size_t index) {
      const state::SavedTable* const table = listed.tables[index];
      columns::Batch batch = listed.pieces[index].read();
      table != nullptr ? out.keyed_state(*table, std::move(batch)) : out.pending_input(port, std::move(batch));
    });
  }

  const plan::Stage& stage_;
  spill::Budget& budget_;
  std::size_t keys_;
  OperatorMaker make_;
  std::unique_ptr<Operator> inner_;  ///< Of all the keys, or in a replay of `part_`.
  std::uint32_t version_;
  std::vector<Port> ports_;
  std::optional<PartResults> results_;
  std::optional<Division> division_;  ///< It takes the place of an `inner_` that has spilled.
  Part part_;
  std::vector<Part> parts_;  ///< Still to be replayed, from the last.
  bool is_done_ = false;
  spill::Claim claim_;
  std::size_t others_bytes_ = 0;
};

}  // namespace

Emitter& emitter_of(Operator& op, Emitter& out) { return op.defers() ? dynamic_cast<Spilling&>(op).results() : out; }

std::unique_ptr<Operator> spilling(const Context& context, std::size_t keys, OperatorMaker make) {
  const bool is_bounded = context.budget != nullptr && context.budget->bytes() != spill::Budget::unlimited;
  if (!is_bounded || !context.may_defer || keys == 0) return make();
  return std::make_unique<Spilling>(context, keys, std::move(make));
}

}  // namespace cleave::operators
