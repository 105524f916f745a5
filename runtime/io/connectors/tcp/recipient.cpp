#include "runtime/io/connectors/tcp/recipient.hpp"

#include <fmt/format.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>
#include <climits>
#include <cmath>

#include "planner/ir/error.hpp"

namespace cleave::io {

Recipient::~Recipient() {
  if (watched_) writer_.forget(connection_->socket);
  connection_->set_intake(Intake::Open);
}

bool Recipient::add(std::string_view header, std::string_view row) {
  constexpr std::uint64_t most_bytes = std::uint64_t{1} << 30;
  bytes_ += row.size();
  try {
    if (rows_++ == 0) backlog_.append(header);
    backlog_.append(row);
    if (backlog_.size() > most_bytes) cut_off("it has left 1 GiB of replies unread");
  } catch (const RunError& error) {
    cut_off(fmt::format("its unread replies cannot be kept: {}", error.what()));
  }
  return !std::exchange(added_, true);
}

void Recipient::send() {
  added_ = false;
  try {
    for (std::string_view bytes; !gone_ && !(bytes = backlog_.front()).empty();) {
      const ssize_t sent = ::send(connection_->socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      gone_ = sent < 0 && errno != EAGAIN && errno != EINTR;
      if (sent > 0) backlog_.drop_front(static_cast<std::size_t>(sent));
      if (sent != std::ssize(bytes)) break;
    }
  } catch (const RunError& error) {
    cut_off(fmt::format("its unread replies cannot be kept: {}", error.what()));
  }
  watch();
}

void Recipient::cut_off(std::string_view cause) {
  if (std::exchange(gone_, true)) return;
  warn(fmt::format("the client {} is disconnected, since {}", connection_->name, cause));
  connection_->is_cut_off = true;
  // A reset tells the client that its replies are not whole.
  const linger at_once{1, 0};
  ::setsockopt(connection_->socket.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  ::shutdown(connection_->socket.get(), SHUT_RD);
}

void Recipient::watch() {
  std::optional<std::uint32_t> wanted;
  // A socket that is shut on both sides is always ready.
  if (read_until_ && !is_shut_) wanted = 0;
  if (has_unsent()) wanted = EPOLLOUT;
  if (std::exchange(watched_, wanted) == wanted) return;
  wanted ? writer_.watch(connection_->socket, *wanted, connection_->number) : writer_.forget(connection_->socket);
}

void Recipient::pace(bool has_window) {
  const std::size_t most = connection_->intake() == Intake::Stalled ? Backlog::memory_bytes / 2 : Backlog::memory_bytes;
  const bool is_ahead = has_window && connection_->accepted_line - connection_->passed_line > window_lines;
  connection_->set_intake(backlog_.size() >= most ? Intake::Stalled : is_ahead ? Intake::Ahead : Intake::Open);
}

void Recipient::stop_reading() {
  read_until_ = Clock::now();
  // Only a probe shows whether it has closed its other side too.
  const int seconds = 10;
  for (const int option : {TCP_KEEPIDLE, TCP_KEEPINTVL}) {
    ::setsockopt(connection_->socket.get(), IPPROTO_TCP, option, &seconds, sizeof seconds);
  }
  watch();
}

std::uint64_t Recipient::unacknowledged_bytes() const {
  int bytes = 0;
  ::ioctl(connection_->socket.get(), SIOCOUTQ, &bytes);
  // The end of the stream counts as one.
  return static_cast<std::uint64_t>(std::max(bytes - (is_shut_ ? 1 : 0), 0));
}

/// Closing a socket with unread bytes resets it, and so does a byte that comes after the close. Either would destroy
/// the replies that are on their way.
bool Recipient::see_off() {
  constexpr std::chrono::milliseconds silence(100);
  constexpr std::chrono::seconds patience(3);
  const int socket = connection_->socket.get();
  const Clock::time_point now = Clock::now();
  if (!has_unsent() && !std::exchange(is_shut_, true)) {
    ::shutdown(socket, SHUT_WR);
    watch();
  }
  const ssize_t got = read_until_ ? ::recv(socket, nullptr, INT_MAX, MSG_TRUNC) : 0;
  if (got > 0) heard_ = now;
  gone_ = gone_ || (got < 0 && errno != EAGAIN && errno != EINTR);
  const std::uint64_t owed = backlog_.size() + unacknowledged_bytes();
  if (std::exchange(owed_bytes_, owed) > owed) progressed_ = now;
  if (gone_ || now - progressed_ >= patience) return true;
  // The kernel delivers the rest by itself to a client that can send no more.
  if (got == 0 && read_until_) return is_shut_;
  return owed == 0 && now - heard_ >= silence;
}

std::uint64_t Recipient::lost_replies() const {
  const bool failed = gone_ || (poll_now(connection_->socket, 0) & POLLERR) != 0;
  const std::uint64_t lost = std::min(backlog_.size() + (failed ? unacknowledged_bytes() : 0), bytes_);
  if (lost == 0) return 0;
  const double share = static_cast<double>(lost) / static_cast<double>(bytes_);
  return std::max<std::uint64_t>(std::llround(share * static_cast<double>(rows_)), 1);
}

}  // namespace cleave::io
