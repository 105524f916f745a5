#include "runtime/io/connectors/kafka/topic_outlet.hpp"

#include <fmt/format.h>

#include <array>
#include <optional>
#include <vector>

#include "runtime/io/connectors/kafka/written_rows.hpp"
#include "runtime/io/wait_notice.hpp"

namespace cleave::io::kafka {
namespace {

using messages::Outgoing;

/// Each write returns once the brokers have all of its rows. Those that queue up meanwhile make the next.
class TopicOutlet final : public Outlet {
 public:
  explicit TopicOutlet(const SinkRequest& request)
      : client_(Address(request.address), Client::Role::Producer), is_keyed_(client_.address().option("key")) {
    client_.count_partitions();
    if (request.resumption) written_.emplace(client_, *request.resumption);
  }

  void write(std::string_view frames, const Event& stop) override {
    if (frames.empty()) return;
    const std::uint64_t end = (written_ ? written_->begin_write() : 0) + frames.size();
    while (!frames.empty()) {
      const std::uint64_t position = end - frames.size();
      const Outgoing message = Outgoing::take_from(frames);
      if (written_ && written_->holds(position, message)) continue;
      if (written_) written_->label(position, label_);
      while (!produce(message)) deliver(stop);
    }
    deliver(stop);
  }

  void finish(const Event& /*stop*/) override {}

 private:
  /// False if librdkafka's queue is full.
  bool produce(const Outgoing& message) {
    std::array<rd_kafka_vu_t, 6> parts;
    std::size_t count = 0;
    const auto add = [&](rd_kafka_vtype_t type) -> auto& {
      parts.at(count).vtype = type;
      return parts.at(count++).u;
    };
    // librdkafka takes a null pointer for a tombstone, or for no key, and these views point into the frames.
    const auto bytes = [](std::string_view text) -> decltype(parts[0].u.mem) {
      return {const_cast<char*>(text.data()), text.size()};
    };
    add(RD_KAFKA_VTYPE_RKT).rkt = client_.topic();
    add(RD_KAFKA_VTYPE_PARTITION).i32 = is_keyed_ ? RD_KAFKA_PARTITION_UA : 0;
    add(RD_KAFKA_VTYPE_MSGFLAGS).i = RD_KAFKA_MSG_F_COPY;
    add(RD_KAFKA_VTYPE_VALUE).mem = bytes(message.value);
    if (message.key) add(RD_KAFKA_VTYPE_KEY).mem = bytes(*message.key);
    if (written_) add(RD_KAFKA_VTYPE_HEADER).header = {WrittenRows::header, label_.data(), std::ssize(label_)};
    const Owned<rd_kafka_error_t> failure(rd().rd_kafka_produceva(client_.handle(), parts.data(), count),
                                          rd().rd_kafka_error_destroy);
    if (!failure) return true;
    const rd_kafka_resp_err_t error = rd().rd_kafka_error_code(failure.get());
    if (error == RD_KAFKA_RESP_ERR__QUEUE_FULL) return false;
    client_.check();
    if (error != RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) client_.fail_with(error);
    client_.fail(fmt::format(
        "a row of {} bytes is too large for a message; raise `message.max.bytes` in `config=`, and the topic's "
        "`max.message.bytes`",
        message.value.size()));
  }

  void deliver(const Event& stop) {
    constexpr int glance_ms = 100;
    while (rd().rd_kafka_flush(client_.handle(), glance_ms) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      client_.check();
      wait_for(Descriptor(), 0, stop, std::chrono::steady_clock::now());
      untaken_.waiting();
    }
    client_.check();
    client_.note_answer();
    untaken_.reset();
  }

  Client client_;
  const bool is_keyed_;
  std::optional<WrittenRows> written_;
  std::string label_;
  WaitNotice untaken_{client_.address().target() + ": rows are waiting for a broker to take them"};
};

/// Keeps the rows in a temporary file until the last has come, so that an output which fails leaves none in the topic.
class DeferredOutlet final : public Outlet {
 public:
  explicit DeferredOutlet(std::unique_ptr<Outlet> outlet) : outlet_(std::move(outlet)) {}

  void write(std::string_view frames, const Event& stop) override {
    constexpr std::size_t write_bytes = std::size_t{2} << 20;
    write_all(kept_.file, kept_.name, frames, stop);
    if (sizes_.empty() || sizes_.back() >= write_bytes) sizes_.push_back(0);
    sizes_.back() += frames.size();
  }

  void finish(const Event& stop) override {
    std::string frames;
    std::uint64_t offset = 0;
    for (const std::size_t size : sizes_) {
      frames.resize(size);
      offset += read_at(kept_.file, kept_.name, frames.data(), size, offset);
      outlet_->write(frames, stop);
    }
    outlet_->finish(stop);
  }

 private:
  std::unique_ptr<Outlet> outlet_;
  Temporary kept_ = open_temporary();
  std::vector<std::size_t> sizes_;  ///< Of runs of whole frames in that.
};

}  // namespace

std::unique_ptr<Outlet> write_topic(const SinkRequest& request) {
  auto outlet = std::make_unique<TopicOutlet>(request);
  if (request.grows || request.resumption) return outlet;
  return std::make_unique<DeferredOutlet>(std::move(outlet));
}

}  // namespace cleave::io::kafka
