#include "runtime/worker/mailbox.hpp"
#include "tests/fuzz/batches.hpp"
#include "tests/fuzz/target.hpp"

namespace cleave::fuzz {
namespace {

/// Gives back what was sent, in order.
class Loopback final : public transport::Network {
 public:
  [[nodiscard]] std::size_t host_of(transport::Peer /*peer*/) const override { return 0; }
  void send(transport::Peer /*to*/, std::string bytes) override { messages.push_back(std::move(bytes)); }
  void multicast(std::span<const transport::Peer> to, std::string bytes, std::string /*receipt*/) override {
    send(to.front(), std::move(bytes));
  }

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
  std::vector<ir::Field> fields;
  for (const columns::Column& column : sample_batch().columns) fields.emplace_back().type = column.type;
  plan::Plan plan;
  plan.stages = {{plan::Read{}, {}, fields},
                 {plan::Exchange{}, {{}}, fields},
                 {plan::Exchange{.appends_sender = true}, {{}}, fields},
                 {plan::Write{}, {{}}},
                 {plan::Pin{}, {{}}, fields}};
  plan.stages[2].fields.push_back({"sender", {}});
  plan.outputs = {{"out", fields}};
  return plan;
}

std::string run_frame(std::string_view bytes) try {
  static const plan::Plan plan = sample_plan();
  Loopback network;
  network.send(0, std::string(bytes));
  const worker::Message message = *worker::Mailbox(plan, 0, network).receive();
  columns::Batch batch;
  if (message.slice.rows != 0) {
    batch = worker::unpack_slice(plan, std::get<worker::message::Rows>(message.envelope), message.slice);
  }
  return "message " + std::to_string(message.envelope.index()) + ", " + read_through(batch);
} catch (const transport::NetworkError& error) {
  return std::string("error: ") + error.what();
}

template <class... Message>
void send_one_of_each(worker::Mailbox& mailbox, const std::variant<Message...>& /*kinds*/) {
  (mailbox.send(1, Message{}), ...);
}

std::vector<std::string> frame_seeds() {
  using namespace worker::message;
  const plan::Plan plan = sample_plan();
  Loopback network;
  worker::Mailbox mailbox(plan, 3, network);
  const columns::Batch batch = sample_batch();
  const columns::Batch texts{2, {batch.columns[1]}, batch.columns[1]};
  const auto send_parcel = [&](const Rows& envelope, const std::vector<worker::Share>& shares) {
    mailbox.send_parcel(envelope, shares, std::nullopt);
  };
  const columns::Batch first_row = columns::slice(batch, 0, 1);
  send_parcel({.stage = 1, .frontier = "ab"}, {{1, &first_row}, {0, &batch}, {2}});
  send_parcel({.stage = 2, .ending = worker::Ending::Cut}, {{0, &batch}, {1, &batch}});
  send_parcel({.stage = 3}, {{0, &texts}});
  send_parcel({.stage = 3, .unencoded = true}, {{0, &batch}});
  mailbox.send(1, Ends{.stage = 1, .parcels = {1, 0, 2}});
  mailbox.send(1, InputReport{.report = Summary{.sections = {{.bad_rows = {{1, 2, "reason"}}}}}});
  mailbox.send(1, InputOrders{.orders = {AssignSplit{1, {{}}}, CutBundle{.bundle = {{{}}}}}});
  mailbox.send(1, CountersReport{{.stages = {{.watermark = 1, .hot_keys = {{"key", 2}}}}}});
  mailbox.send(1, Start{1, {2}, {{}}});
  namespace writing = worker::writing;
  for (writing::News news : std::initializer_list<writing::News>{
           writing::Open{io::DraftAddress{"name", "place", "token"}}, writing::Report{{{1, 2, "a\n"}}},
           writing::AskFrontier{}, writing::Placed{1, {{}}}, writing::Fragments{{{1, "a"}}}, writing::End{},
           writing::Flushed{{{1, 2, "tag"}}, {{1, "a"}}}}) {
    mailbox.send(1, Writing{3, std::move(news)});
  }
  send_one_of_each(mailbox, worker::Envelope());
  send_one_of_each(mailbox, Recovery());
  return network.messages;
}

}  // namespace

Target frames() { return {run_frame, frame_seeds}; }

}  // namespace cleave::fuzz
