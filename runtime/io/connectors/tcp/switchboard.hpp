#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtime/io/connectors/tcp/recipient.hpp"
#include "runtime/io/split.hpp"

namespace cleave::io {

/// The connections that a TCP source shares with the sink that replies on them. It lasts through all the attempts of a
/// job, and any thread may call it.
class Switchboard {
 public:
  /// Before the source or the sink at this address is opened. They find it for as long as the result is kept.
  /// Replies are `direct` if each goes to the client whose request made it, and follows it at once, in order.
  static std::shared_ptr<Switchboard> open(const std::string& target, bool direct);
  /// Null if nothing replies there.
  static std::shared_ptr<Switchboard> find(const std::string& target);

  explicit Switchboard(bool direct) : direct_(direct) {}

  [[nodiscard]] bool is_direct() const { return direct_; }
  /// The replies that had no client to go to.
  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }

  // For the source.

  void join(const std::shared_ptr<Connection>& connection);
  /// After its `accepted_line` has moved.
  void pace(const Connection& connection);
  /// It is read no further. Unless it has `failed`, it still gets replies.
  void leave(const Connection& connection, bool failed);
  /// Closes the connection that has sent nothing for longest, among those that are only kept in case of a reply.
  /// True if it did, or if there is no connection at all.
  bool make_room();

  // For the coordinator, if the replies are direct.

  /// An attempt starts, and will deal the splits from this number on.
  void follow_from(std::int64_t split);
  void note_dealt(std::int64_t split, std::span<const Split> sections);
  /// The splits below this number have passed through the job. Their replies may still wait for the disk.
  void note_passed(std::int64_t split);

  // For the sink.

  /// Sends whole replies, as far as the sockets take them.
  void send(std::string_view header, std::string_view replies);
  /// The splits below this number have had all their replies.
  void note_answered(std::int64_t split);
  /// No reply follows. `tend` sees the clients off, for at most so long.
  void close(std::chrono::milliseconds longest);
  /// Sends what had to wait. Returns once it is closed and every connection has ended.
  void tend();

 private:
  /// A split holds a client's requests up to this line.
  struct Dealt {
    std::int64_t split;
    std::int64_t client;
    std::int64_t line;
  };

  Recipient* recipient_of(std::int64_t client);
  /// After any change to it. It may be gone afterwards.
  void settle(Recipient& recipient);
  void remove(Recipient& recipient);
  /// False once all are.
  bool see_off();

  const bool direct_;
  std::atomic<std::uint64_t> dropped_ = 0;
  Poller writer_;

  std::mutex mutex_;
  std::unordered_map<std::int64_t, Recipient> recipients_;
  std::vector<Recipient*> written_;  ///< Within `send`.
  bool followed_ = false;
  std::deque<Dealt> unpassed_;
  std::deque<Dealt> unanswered_;  ///< They have passed.
  Deadline deadline_;             ///< Once it is closed.
};

}  // namespace cleave::io
