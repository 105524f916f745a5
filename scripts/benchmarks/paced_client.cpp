// Usage: paced_client SOURCE_DESCRIPTOR SINK_DESCRIPTOR ROWS ROWS_A_SECOND
//
// Drives balances.clv over two connected sockets, checks every answer, and prints the median and the 99th percentile
// of the latency in milliseconds. A row's latency counts from when it was due, not from when it could be sent, so a
// job that holds the client up gains nothing by it.

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::size_t accounts = 10'000;
/// The rows that fall due in this time are sent together.
constexpr std::chrono::nanoseconds send_interval = 200us;
constexpr auto patience = 30s;

/// The bytes that a call without blocking moved.
std::size_t moved(ssize_t result, const char* action) {
  if (result >= 0) return result;
  if (errno == EAGAIN || errno == EINTR) return 0;
  throw std::system_error(errno, std::generic_category(), action);
}

class Client {
 public:
  Client(int source, int sink) : source_(source), sink_(sink) {}

  /// Sends the rows on schedule, and gives the latency of each.
  std::vector<Clock::duration> exchange(std::int64_t rows, Clock::duration spacing) {
    std::vector<Clock::duration> latencies;
    latencies.reserve(rows);
    const Clock::time_point start = Clock::now();
    Clock::time_point next_send = start;
    std::int64_t queued = 0;
    while (std::ssize(latencies) < rows) {
      const Clock::time_point now = Clock::now();
      if (now > start + rows * spacing + patience) throw std::runtime_error("the job has not answered every row");
      if (now >= next_send) {
        for (; queued < rows && start + queued * spacing <= now; ++queued) queue_row();
        send_queued();
        next_send = now + send_interval;
      }
      receive(next_send - now);
      const std::int64_t answered = queued - std::ssize(expected_);
      const Clock::time_point arrival = Clock::now();
      while (std::ssize(latencies) < answered) latencies.push_back(arrival - (start + std::ssize(latencies) * spacing));
    }
    return latencies;
  }

 private:
  void queue_row() {
    const std::size_t account = random_() % accounts;
    const std::int64_t amount = static_cast<std::int64_t>(random_() % 2001) - 1000;
    const std::string id = std::to_string(next_id_++);
    unsent_ += id + ',' + std::to_string(account) + ',' + std::to_string(amount) + '\n';
    expected_.push_back(id + ',' + std::to_string(balances_[account] += amount));
  }

  void send_queued() {
    if (unsent_.empty()) return;
    unsent_.erase(0, moved(send(source_, unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL), "sending"));
  }

  /// Waits for lines, though never for a second or more, and strikes them off those expected.
  void receive(std::chrono::nanoseconds longest) {
    pollfd readable{.fd = sink_, .events = POLLIN};
    const timespec timeout{.tv_nsec = longest.count()};
    if (moved(ppoll(&readable, 1, &timeout, nullptr), "waiting") == 0) return;
    const ssize_t result = recv(sink_, buffer_.data(), buffer_.size(), MSG_DONTWAIT);
    if (result == 0) throw std::runtime_error("the job closed its sink");
    unread_.append(buffer_.data(), moved(result, "receiving"));

    std::size_t begin = 0;
    for (std::size_t end = unread_.find('\n'); end != std::string::npos; end = unread_.find('\n', begin)) {
      const std::string_view line = std::string_view(unread_).substr(begin, end - begin);
      if (expected_.empty() || line != expected_.front()) {
        throw std::runtime_error("the job wrote `" + std::string(line) + "` in place of " +
                                 (expected_.empty() ? "nothing" : '`' + expected_.front() + '`'));
      }
      expected_.pop_front();
      begin = end + 1;
    }
    unread_.erase(0, begin);
  }

  int source_;
  int sink_;
  std::mt19937_64 random_{1};
  std::int64_t next_id_ = 0;
  std::array<std::int64_t, accounts> balances_{};
  std::string unsent_ = "id,account,amount\n";
  std::deque<std::string> expected_{"id,balance"};
  std::string unread_;
  std::array<char, 1 << 16> buffer_{};
};

}  // namespace

int main(int count, char** arguments) try {
  if (count != 5) throw std::runtime_error("the arguments are SOURCE_DESCRIPTOR SINK_DESCRIPTOR ROWS ROWS_A_SECOND");
  const std::int64_t rows = std::stoll(arguments[3]);
  const std::int64_t rate = std::stoll(arguments[4]);
  if (rows < 1 || rate < 1) throw std::runtime_error("ROWS and ROWS_A_SECOND must be above zero");

  Client client(std::stoi(arguments[1]), std::stoi(arguments[2]));
  client.exchange(1, 0s);  // The job listens before its shards have started.
  std::vector<Clock::duration> latencies = client.exchange(rows, Clock::duration(1s) / rate);
  std::sort(latencies.begin(), latencies.end());
  const auto percentile = [&](std::int64_t percent) {
    return std::chrono::duration<double, std::milli>(latencies[(rows * percent - 1) / 100]).count();
  };
  std::printf("%f %f\n", percentile(50), percentile(99));
} catch (const std::exception& error) {
  std::fprintf(stderr, "paced_client: %s\n", error.what());
  return 1;
}
