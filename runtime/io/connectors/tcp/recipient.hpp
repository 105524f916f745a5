#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "runtime/io/connectors/tcp/backlog.hpp"
#include "runtime/io/connectors/tcp/connection.hpp"
#include "runtime/io/connectors/tcp/poller.hpp"

namespace cleave::io {

/// The replies of one connection. No call waits for the client.
class Recipient {
 public:
  using Clock = std::chrono::steady_clock;

  /// `writer` is to wait for its room, and for its failure.
  Recipient(std::shared_ptr<Connection> connection, const Poller& writer)
      : connection_(std::move(connection)), writer_(writer) {}
  Recipient(const Recipient&) = delete;
  Recipient& operator=(const Recipient&) = delete;
  ~Recipient();

  /// So many of a client's lines may be on their way through the job before it is read no further.
  static constexpr std::int64_t window_lines = 8192;

  [[nodiscard]] Connection& connection() const { return *connection_; }
  /// Its first reply follows the header. True if this is the first since `send`.
  bool add(std::string_view header, std::string_view row);
  /// As much as the socket takes.
  void send();
  /// Stops or resumes the reading of its requests. The window counts only if the job says which have passed.
  void pace(bool has_window);

  /// It sends no more requests, or they are not wanted.
  void stop_reading();
  /// Since when that is so.
  [[nodiscard]] std::optional<Clock::time_point> read_until() const { return read_until_; }
  void note_answered(std::int64_t line) { answered_line_ = std::max(answered_line_, line); }
  [[nodiscard]] bool is_answered() const { return answered_line_ >= connection_->accepted_line; }
  [[nodiscard]] bool has_unsent() const { return backlog_.size() != 0; }

  void note_failure() { gone_ = true; }
  [[nodiscard]] bool is_gone() const { return gone_; }
  /// Once no more replies will come, and again every few milliseconds. True when the socket may be closed.
  bool see_off();
  /// Just before it is closed: the replies that will never arrive. It is an estimate, from their bytes, if only some
  /// do.
  [[nodiscard]] std::uint64_t lost_replies() const;

 private:
  void cut_off(std::string_view cause);
  void watch();
  [[nodiscard]] std::uint64_t unacknowledged_bytes() const;

  std::shared_ptr<Connection> connection_;
  const Poller& writer_;
  std::optional<std::uint32_t> watched_;  ///< By the writer.
  std::optional<Clock::time_point> read_until_;
  std::int64_t answered_line_ = 0;
  Backlog backlog_;
  std::uint64_t rows_ = 0;   ///< Of all its replies.
  std::uint64_t bytes_ = 0;  ///< Likewise.
  bool added_ = false;
  bool gone_ = false;

  // While it is seen off.
  std::uint64_t owed_bytes_ = UINT64_MAX;
  Clock::time_point progressed_{};
  Clock::time_point heard_{};
  bool is_shut_ = false;
};

}  // namespace cleave::io
