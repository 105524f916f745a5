#pragma once

#include <cstdint>
#include <exception>
#include <functional>

#include "runtime/io/connectors/kafka/client.hpp"

namespace cleave::io::kafka {

/// Reads one partition from an offset on. Offsets have gaps: where the topic is compacted, and for the markers and the
/// aborted messages of transactions, which librdkafka passes over. A client may have one for each partition.
class PartitionReader {
 public:
  /// `bell` is an eventfd, if there is one. It is added to when there is something to pull.
  PartitionReader(Client& client, std::int32_t partition, std::int64_t offset, const Descriptor* bell = nullptr);
  PartitionReader(const PartitionReader&) = delete;
  PartitionReader& operator=(const PartitionReader&) = delete;
  ~PartitionReader();

  /// Shows `take` each message that has been fetched, in order. Throws a RunError if the broker no longer has them.
  template <class Take>
  void pull(Take take, std::chrono::milliseconds patience = {}) {
    struct Pull {
      PartitionReader& reader;
      Take& take;
    } pull{*this, take};
    serve(patience, &pull, [](rd_kafka_message_t* message, void* opaque) {
      auto& [reader, take] = *static_cast<Pull*>(opaque);
      if (reader.failure_) return;
      try {
        if (reader.accept(*message)) take(*message);
      } catch (...) {
        reader.failure_ = std::current_exception();
      }
    });
  }

  /// Pulls until it has reached the offset. Throws a RunError if the brokers give nothing for too long.
  template <class Take>
  void pull_until(std::int64_t end, const Event& stop, Take take) {
    wait_until(end, stop, [&](std::chrono::milliseconds patience) { pull(take, patience); });
  }

  /// Every message below this offset has been pulled.
  [[nodiscard]] std::int64_t reached() const { return reached_; }
  /// There was nothing after those when the broker was last asked.
  [[nodiscard]] bool is_at_end() const { return at_end_; }
  /// Where the partition ended then, or less.
  [[nodiscard]] std::int64_t known_end() const;

 private:
  void serve(std::chrono::milliseconds patience, void* opaque, void (*callback)(rd_kafka_message_t*, void*));
  void wait_until(std::int64_t end, const Event& stop, const std::function<void(std::chrono::milliseconds)>& pull);

  /// False if it is news, and no message.
  bool accept(const rd_kafka_message_t& message) {
    if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR) [[unlikely]] {
      take_news(message);
      return false;
    }
    if (message.offset < reached_) [[unlikely]]
      return false;
    reached_ = message.offset + 1;
    at_end_ = false;
    unprompted_bytes_ += message.len;
    return true;
  }
  void take_news(const rd_kafka_message_t& news);

  Client& client_;
  std::int32_t partition_;
  Owned<rd_kafka_queue_t> queue_;
  std::int64_t reached_;
  bool at_end_ = false;
  std::int64_t prompted_at_;  ///< What it had reached when it last prompted a fetch.
  std::size_t unprompted_bytes_ = 0;
  std::exception_ptr failure_;
};

/// A message's value. A tombstone has none.
inline std::optional<std::string_view> value_of(const rd_kafka_message_t& message) {
  if (message.payload == nullptr) return {};
  return std::string_view(static_cast<const char*>(message.payload), message.len);
}

}  // namespace cleave::io::kafka
