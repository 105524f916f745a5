#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "runtime/io/connectors/kafka/client.hpp"
#include "runtime/io/formats/messages/frames.hpp"
#include "runtime/io/sink.hpp"

namespace cleave::io::kafka {

/// Tells a resumed sink which of its rows the topic has already.
///
/// Each message has a header with a name that the output drew when its job began, and with its row's position. The memo
/// has that name, and offsets below which no row lies that the sink could be given again. A resumed sink reads the
/// topic from those. A row counts as written only if its bytes are the same too, since a job may take back rows.
class WrittenRows {
 public:
  static constexpr const char* header = "cleave";

  /// Reads the topic, if the job has written to it before.
  WrittenRows(Client& producer, const Resumption& resumption);

  /// Before each write, when all earlier ones are delivered. Gives the position of its first row.
  std::uint64_t begin_write();
  [[nodiscard]] bool holds(std::uint64_t position, const messages::Outgoing& message) const;
  /// The value of the header.
  void label(std::uint64_t position, std::string& text) const;

 private:
  void audit(const Offsets& from, std::uint64_t delivered);
  void note(const rd_kafka_message_t& message, std::uint64_t delivered, bool follows_gap);
  void keep(const Offsets& ends);

  Client& producer_;
  std::shared_ptr<Memo> memo_;
  std::string name_;
  std::chrono::steady_clock::time_point kept_at_;
  std::set<std::pair<std::uint64_t, std::size_t>> found_;  ///< The position and the hash of each row in the topic.
  std::map<std::string, std::uint64_t, std::less<>> last_of_key_;  ///< The position, in partitions that have gaps.
};

}  // namespace cleave::io::kafka
