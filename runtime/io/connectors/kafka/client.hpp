#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/connectors/kafka/config.hpp"
#include "runtime/io/connectors/kafka/library.hpp"
#include "runtime/io/connectors/kafka/topic.hpp"
#include "runtime/io/system.hpp"

namespace cleave::io::kafka {

/// For each partition of a topic.
using Offsets = std::vector<std::int64_t>;

/// A connection to the brokers of one topic. librdkafka follows leaders and reconnects by itself. One thread at a time
/// may use it, and every failure is a RunError.
class Client {
 public:
  enum class Role : std::uint8_t {
    Follower,  ///< Reads messages as they come.
    Fetcher,   ///< Reads messages that are there.
    Auditor,   ///< Likewise, and sees past the open transactions of other writers.
    Producer,
  };

  /// librdkafka stops fetching a partition that has so much in its queue.
  static constexpr std::int64_t queued_messages = 5000;
  static constexpr std::size_t queued_bytes = std::size_t{4} << 20;

  /// Does not wait for the brokers. Throws a ProgramError for a bad setting.
  Client(const Address& address, Role role);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] const std::string& topic_name() const { return place_.name; }
  [[nodiscard]] rd_kafka_t* handle() const { return handle_.get(); }
  [[nodiscard]] rd_kafka_topic_t* topic() const { return topic_.get(); }
  /// The value of a setting that is a number of milliseconds.
  [[nodiscard]] std::chrono::milliseconds span(const char* setting) const;

  /// These wait for an answer, but not for long if no broker can be reached.
  std::size_t count_partitions();
  /// The first offset at or after a time, or an end of the partition. It is `latest` where no message is that new.
  Offsets find_offsets(std::size_t partitions, std::int64_t time);
  /// These give nothing if the brokers do not answer in time.
  std::optional<std::size_t> try_count_partitions(std::chrono::milliseconds patience);
  std::optional<Offsets> try_find_offsets(std::size_t partitions, std::int64_t time,
                                          std::chrono::milliseconds patience);
  /// Where the partitions end, with a negative offset for each whose leader has not said so in time. Unlike the rest,
  /// any thread may call it at any time.
  [[nodiscard]] Offsets peek_ends(std::size_t partitions, std::chrono::milliseconds patience) const;

  /// Has librdkafka look again whether the partition's queue has room, which version 2.0 does only once a second.
  void prompt_fetch(std::int32_t partition);

  /// Takes librdkafka's news. Throws for a refused login, and for a message that could not be delivered.
  void check(std::chrono::milliseconds patience = {});
  /// No broker could be reached, and none has answered since.
  [[nodiscard]] bool is_cut_off() const { return cut_off_since_.has_value(); }
  void note_answer() { cut_off_since_.reset(); }
  /// For messages: what last went wrong with a connection.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

  [[noreturn]] void fail(std::string_view cause) const;
  /// Says what an error of the topic means.
  [[noreturn]] void fail_with(rd_kafka_resp_err_t error) const;

 private:
  void configure(rd_kafka_conf_t* conf, Role role);
  void note_error(rd_kafka_resp_err_t error, const char* reason);
  /// What librdkafka has said, without any secret of the settings.
  [[nodiscard]] std::string concealed(std::string_view said) const;
  template <class Attempt>
  auto insist(Attempt attempt);

  Address address_;
  Topic place_;
  std::vector<Property> properties_;
  std::chrono::seconds topic_patience_;  ///< For the brokers to create a topic that is missing.
  bool lacks_topic_ = false;
  std::vector<Descriptor> files_;  ///< In memory, for the properties that came with their contents.
  Deadline cut_off_since_;
  std::string trouble_ = "no answer came";
  std::string refusal_;
  rd_kafka_resp_err_t undelivered_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  Owned<rd_kafka_t> handle_{nullptr, rd().rd_kafka_destroy};
  Owned<rd_kafka_topic_t> topic_{nullptr, rd().rd_kafka_topic_destroy};
};

/// Whether the brokers may get over it by themselves, as when a leader is being chosen.
bool is_passing(rd_kafka_resp_err_t error);

}  // namespace cleave::io::kafka
