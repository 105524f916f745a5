#include "runtime/worker/post.hpp"
#include "tests/fuzz/batches.hpp"
#include "tests/fuzz/target.hpp"

namespace cleave::fuzz {
namespace {

/// Gives back what was sent, in order.
class Mailbox final : public transport::Network {
 public:
  void send(transport::Peer /*to*/, std::string bytes) override { messages.push_back(std::move(bytes)); }

  std::optional<transport::Message> receive() override {
    // Unlike a string, a vector has no byte to spare at its end.
    const auto owner = std::make_shared<std::vector<char>>(messages.front().begin(), messages.front().end());
    messages.erase(messages.begin());
    return transport::Message{1, {owner->data(), owner->size()}, owner};
  }

  std::vector<std::string> messages;
};

/// Stages 1 to 3 take rows from other processes; 0 and 4 do not.
plan::Plan sample_plan() {
  std::vector<graph::Field> fields;
  for (const data::Column& column : sample_batch().columns) fields.emplace_back().type = column.type;
  plan::Plan plan;
  plan.stages = {{plan::Read{}, {}, fields},
                 {plan::Exchange{}, {{}}, fields},
                 {plan::Exchange{.appends_sender = true}, {{}}, fields},
                 {plan::Write{}, {{}}},
                 {plan::Pin{}, {{}}, fields}};
  plan.stages[2].fields.push_back({"sender", {}});
  return plan;
}

std::string run_frame(std::string_view bytes) try {
  static const plan::Plan plan = sample_plan();
  Mailbox mailbox;
  mailbox.send(0, std::string(bytes));
  const worker::Letter letter = *worker::Post(plan, 0, mailbox).receive();
  return "message " + std::to_string(letter.envelope.index()) + ", " + read_through(letter.batch);
} catch (const transport::NetworkError& error) {
  return std::string("error: ") + error.what();
}

template <class... Message>
void send_one_of_each(worker::Post& post, const std::variant<Message...>& /*kinds*/) {
  (post.send(1, Message{}), ...);
}

std::vector<std::string> frame_seeds() {
  using namespace worker::message;
  const plan::Plan plan = sample_plan();
  Mailbox mailbox;
  worker::Post post(plan, 0, mailbox);
  const data::Batch batch = sample_batch();
  post.send(1, Rows{.stage = 1, .rows = 2, .frontier = "ab"}, batch);
  post.send(1, Rows{.stage = 2, .rows = 2, .ending = worker::Ending::Cut}, batch);
  post.send(1, Rows{.stage = 3, .rows = 2}, {2, {batch.columns[1]}, batch.columns[1]});
  post.send(1, Summary{.bad_rows = {{1, 2, "reason"}}});
  post.send(1, Gauge{{.stages = {{.watermark = 1, .hot_keys = {{"key", 2}}}}}});
  post.send(1, Start{1, {2}, {{}}});
  send_one_of_each(post, worker::Envelope());
  send_one_of_each(post, Recovery());
  return mailbox.messages;
}

}  // namespace

Target frames() { return {run_frame, frame_seeds}; }

}  // namespace cleave::fuzz
