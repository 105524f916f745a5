#include "runtime/io/connectors/kafka/partition_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "planner/ir/error.hpp"

namespace cleave::io::kafka {

PartitionReader::PartitionReader(Client& client, std::int32_t partition, std::int64_t offset, const Descriptor* bell)
    : client_(client),
      partition_(partition),
      queue_(rd().rd_kafka_queue_new(client.handle()), rd().rd_kafka_queue_destroy),
      reached_(offset),
      prompted_at_(offset) {
  constexpr std::uint64_t one = 1;
  if (bell != nullptr) rd().rd_kafka_queue_io_event_enable(queue_.get(), bell->get(), &one, sizeof one);
  if (rd().rd_kafka_consume_start_queue(client.topic(), partition, offset, queue_.get()) != 0) {
    client.fail_with(rd().rd_kafka_last_error());
  }
}

PartitionReader::~PartitionReader() {
  rd().rd_kafka_queue_io_event_enable(queue_.get(), -1, nullptr, 0);
  rd().rd_kafka_consume_stop(client_.topic(), partition_);
}

void PartitionReader::serve(std::chrono::milliseconds patience, void* opaque,
                            void (*callback)(rd_kafka_message_t*, void*)) {
  const std::int64_t before = reached_;
  rd().rd_kafka_consume_callback_queue(queue_.get(), static_cast<int>(patience.count()), callback, opaque);
  if (failure_) std::rethrow_exception(failure_);
  if (reached_ == before) return;
  client_.note_answer();
  if (reached_ - prompted_at_ < Client::queued_messages / 2 && unprompted_bytes_ < Client::queued_bytes / 2) return;
  // The queue may have been full.
  prompted_at_ = reached_;
  unprompted_bytes_ = 0;
  client_.prompt_fetch(partition_);
}

void PartitionReader::wait_until(std::int64_t end, const Event& stop,
                                 const std::function<void(std::chrono::milliseconds)>& pull) {
  using std::chrono::steady_clock;
  const std::chrono::milliseconds patience = client_.span("socket.timeout.ms");
  for (steady_clock::time_point heard = steady_clock::now(); reached_ < end;) {
    const std::int64_t before = reached_;
    pull(std::chrono::milliseconds(50));
    if (reached_ != before) {
      heard = steady_clock::now();
      continue;
    }
    wait_for(Descriptor(), 0, stop, steady_clock::now());
    client_.check();
    if (steady_clock::now() - heard < patience) continue;
    client_.fail(fmt::format("offsets {} to {} of partition {} did not come within `socket.timeout.ms`: {}", reached_,
                             end - 1, partition_, at_end_ ? "the partition now ends before them" : client_.trouble()));
  }
}

std::int64_t PartitionReader::known_end() const {
  std::int64_t low = 0;
  std::int64_t high = 0;
  rd().rd_kafka_get_watermark_offsets(client_.handle(), client_.topic_name().c_str(), partition_, &low, &high);
  return std::max(high, reached_);
}

void PartitionReader::take_news(const rd_kafka_message_t& news) {
  const std::string place = fmt::format("{}:{}", partition_name(client_.address(), partition_), reached_);
  switch (news.err) {
    case RD_KAFKA_RESP_ERR__PARTITION_EOF:
      reached_ = std::max(reached_, news.offset);
      at_end_ = true;
      return;
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE:
      throw RunError(place +
                     ": error: the broker no longer has this offset, so rows would be lost; keep messages for longer, "
                     "and start a new job with `from=`");
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED: client_.fail_with(news.err);
    default:
      // librdkafka would go on after messages that it cannot unpack.
      if (!is_passing(news.err)) throw RunError(place + ": error: " + rd().rd_kafka_message_errstr(&news));
  }
}

}  // namespace cleave::io::kafka
