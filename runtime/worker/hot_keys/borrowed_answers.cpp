#include "runtime/worker/hot_keys/borrowed_answers.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <variant>

#include "runtime/columns/merge.hpp"
#include "runtime/operators/spilling/spilling.hpp"
#include "runtime/state/hot_keys.hpp"
#include "runtime/state/slots.hpp"
#include "runtime/worker/hot_keys/lender.hpp"

namespace cleave::worker {
namespace {

std::size_t count_match_keys(const plan::Action& action) {
  if (const auto* join = std::get_if<plan::Join>(&action)) return join->keys;
  if (const auto* lookup = std::get_if<plan::Lookup>(&action)) return lookup->keys;
  return std::get<plan::Without>(action).keys;
}

}  // namespace

std::shared_ptr<BorrowedAnswers> BorrowedAnswers::of(Shard& shard, plan::StageId id) {
  const std::vector<plan::Port>& inputs = shard.plan.stages[id].inputs;
  if (inputs.size() != 2 || shard.shards() == 1) return nullptr;
  const auto* const exchange = std::get_if<plan::Exchange>(&shard.plan.stages[inputs[0].stage].action);
  if (exchange == nullptr || !exchange->splits_hot_keys) return nullptr;
  std::shared_ptr<BorrowedAnswers>& shared = shard.borrowed[id];
  if (!shared) shared = std::make_shared<BorrowedAnswers>(shard, id);
  return shared;
}

BorrowedAnswers::BorrowedAnswers(Shard& shard, plan::StageId id)
    : shard_(shard),
      id_(id),
      stage_(shard.plan.stages[id]),
      key_count_(count_match_keys(stage_.action)),
      batch_rows_(columns::rows_per_batch(stage_.fields)) {}

columns::Batch BorrowedAnswers::keys_of(const columns::Batch& rows) const {
  columns::Batch keys{rows.rows};
  for (std::size_t key = 0; key < key_count_; ++key)
    keys.columns.push_back(rows.columns[stage_.inputs[0].columns[key]]);
  return keys;
}

bool BorrowedAnswers::ask(std::size_t owner, const columns::Batch& row, Task& waiter) {
  columns::Batch key = keys_of(row);
  if (is_full_ || (keys_ && keys_->find(key)[0] != state::absent)) return false;
  waiter_ = &waiter;
  columns::Batch shown{1, {}, row.position};
  for (const std::size_t column : stage_.inputs[0].columns) shown.columns.push_back(row.columns[column]);
  shard_.mailbox.send(shard_.self() - shard_.worker_id.shard + owner,
                      message::HotKeyQuestion{id_, questions_.size(), pack({}, shown)});
  ++unanswered_;
  questions_.push_back({std::move(key)});
  return true;
}

void BorrowedAnswers::receive(message::HotKeyAnswer answer) {
  if (unanswered_ == 0) throw transport::NetworkError("an answer came to no question");
  if (!answer.declined) {
    questions_.at(answer.number).answer = answer.rows.empty() ? columns::Batch() : unpack(std::move(answer.rows));
  }
  if (--unanswered_ != 0) return;
  keep_answers();
  waiter_->wake();
}

void BorrowedAnswers::keep_answers() {
  constexpr std::size_t most_bytes = 2 * longest_answer_bytes;
  for (const Question& question : std::exchange(questions_, {})) {
    if (is_full_ || !question.answer) continue;
    if (!keys_) keys_.emplace(state::table_for(question.key));
    if (keys_->insert(question.key)[0] + 1 != starts_.size()) continue;
    if (question.answer->rows != 0) {
      answers_ = answers_.rows == 0 ? *question.answer : columns::concatenate(std::array{answers_, *question.answer});
    }
    starts_.push_back(static_cast<std::uint32_t>(answers_.rows));
    is_full_ = columns::weigh(answers_) + answers_.rows > most_bytes;
  }
}

columns::RowList BorrowedAnswers::claim(const columns::Batch& rows) {
  if (!keys_) return {};
  columns::RowList found = state::found_rows(keys_->find(keys_of(rows)));
  claimed_ += found.size();
  return found;
}

void BorrowedAnswers::accept(operators::Operator& own, columns::Batch batch, operators::Emitter& out) {
  if (claimed_ == 0) return own.accept(0, std::move(batch), out);
  const columns::Rows slots = keys_->find(batch);
  slots_ = columns::pick(slots, state::found_rows(slots));
  next_ = 0;
  rows_ = state::take_found(batch, slots);
  claimed_ -= rows_.rows;
  operators::drop_unused_positions(rows_, stage_);
  if (stage_.positioned && busy()) return accept_in_order(own, std::move(batch), out);
  if (batch.rows != 0) own.accept(0, std::move(batch), out);
}

/// A step that keeps the order makes at most one row of each.
void BorrowedAnswers::accept_in_order(operators::Operator& own, columns::Batch batch, operators::Emitter& out) {
  Reply reply = batch.rows != 0 ? reply_to(own, std::move(batch), SIZE_MAX) : Reply();
  columns::Batch borrowed = match_some(SIZE_MAX);
  if (reply.fault && borrowed.rows != 0) borrowed.rows = columns::rows_below(borrowed, reply.fault->position);
  std::vector<std::vector<columns::Batch>> runs;
  if (!reply.batches.empty()) runs.push_back(std::move(reply.batches));
  if (borrowed.rows != 0) runs.push_back({std::move(borrowed)});
  std::vector<columns::Batch> merged;
  columns::merge_runs(std::move(runs), merged);
  for (columns::Batch& some : merged) operators::emitter_of(own, out).emit(std::move(some));
  if (reply.fault) out.fail(std::move(*reply.fault));
}

columns::Batch BorrowedAnswers::match_some(std::size_t most_rows) {
  columns::RowList left;
  columns::RowList right;
  bool is_one_to_one = next_ == 0 && paired_ == 0;
  while (busy() && left.size() < most_rows) {
    const std::uint32_t first = starts_[slots_[next_]];
    const std::uint32_t count = starts_[slots_[next_] + 1] - first;
    is_one_to_one &= count == 1;
    for (; paired_ < count && left.size() < most_rows; ++paired_) {
      left.push_back(static_cast<std::uint32_t>(next_));
      right.push_back(first + paired_);
    }
    if (paired_ < count) break;
    paired_ = 0;
    ++next_;
  }
  columns::Batch pairs = is_one_to_one && !busy() ? rows_ : columns::gather(rows_, left);
  for (const columns::Column& column : answers_.columns) pairs.columns.push_back(columns::gather(column, right));
  if (!busy()) rows_ = {};
  return pairs;
}

}  // namespace cleave::worker
