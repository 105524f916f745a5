#include "runtime/worker/hot_keys/lender.hpp"

#include <string>

#include "runtime/worker/checkpoints/snapshot.hpp"

namespace cleave::worker {
namespace {

class ReplyCollector final : public operators::Emitter {
 public:
  ReplyCollector(Reply& reply, std::size_t most_bytes) : reply_(reply), most_bytes_(most_bytes) {}

  void emit(columns::Batch batch) override {
    if (batch.rows == 0) return;
    bytes_ += columns::weigh(batch) + batch.rows;
    reply_.is_whole = bytes_ <= most_bytes_;
    if (reply_.is_whole) reply_.batches.push_back(std::move(batch));
  }
  void advance(std::string /*frontier*/) override {}
  void fail(operators::RowFault fault) override { reply_.fault = std::move(fault); }

 private:
  Reply& reply_;
  std::size_t most_bytes_;
  std::size_t bytes_ = 0;
};

/// The packed columns that the operator appends to a row. A row that fails is left to do so on its way here.
std::optional<std::string> answer_to(operators::Operator& matcher, columns::Batch row) {
  const std::ptrdiff_t own_columns = std::ssize(row.columns);
  Reply reply = reply_to(matcher, std::move(row), longest_answer_bytes);
  if (reply.fault || !reply.is_whole) return std::nullopt;
  for (columns::Batch& batch : reply.batches) {
    batch.columns.erase(batch.columns.begin(), batch.columns.begin() + own_columns);
    batch.position.reset();
  }
  return reply.batches.empty() ? std::string() : pack({}, columns::concatenate(reply.batches));
}

}  // namespace

Reply reply_to(operators::Operator& matcher, columns::Batch batch, std::size_t most_bytes) {
  Reply reply;
  ReplyCollector out(reply, most_bytes);
  matcher.accept(0, std::move(batch), out);
  while (!reply.fault && matcher.busy()) matcher.resume(out);
  return reply;
}

bool Lender::step(operators::Operator* matcher, Mailbox& mailbox) {
  if (questions_.empty() || (matcher != nullptr && (matcher->busy() || !matcher->wants(0)))) return false;
  auto [from, question] = std::move(questions_.front());
  questions_.pop_front();
  std::optional<std::string> rows;
  if (matcher != nullptr && matcher->answers_at_once()) rows = answer_to(*matcher, unpack(std::move(question.row)));
  const bool declined = !rows;
  mailbox.send(from, message::HotKeyAnswer{question.stage, question.number, declined, std::move(rows).value_or("")});
  return true;
}

}  // namespace cleave::worker
