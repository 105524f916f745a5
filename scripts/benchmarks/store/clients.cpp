// Usage: clients cleave|valkey PORT CLIENTS DEPTH SECONDS
//
// Writes to a key-value store on loopback: examples/store.clv, or a server that speaks Valkey's protocol. Each client
// sends DEPTH writes at once, waits for all their replies, checks them, and sends the next. It prints the acknowledged
// writes a second, and the median and the 99th percentile of a round trip in milliseconds.

#include <arpa/inet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/types.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int patience_milliseconds = 30'000;

ssize_t checked(ssize_t result, const char* action) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), action);
  return result;
}

/// Makes writes of 16 bytes to 100,000 keys, and the replies that they must get.
class Writes {
 public:
  explicit Writes(bool for_valkey) : for_valkey_(for_valkey) {}

  void greet(std::string& requests, std::string& replies) const {
    if (for_valkey_) return;
    requests += "id,key,put\n";
    replies += "id,value\n";
  }

  void add(std::string& requests, std::string& replies) {
    constexpr std::uint64_t keys = 100'000;
    constexpr std::uint64_t eight_digits = 10'000'000;
    constexpr std::uint64_t fifteen_digits = 100'000'000'000'000;
    const std::string key = std::to_string(eight_digits + random_() % keys);
    const std::string value = std::to_string(fifteen_digits + ++made_);
    if (for_valkey_) {
      requests.append("*3\r\n$3\r\nSET\r\n$9\r\nk").append(key).append("\r\n$16\r\nv").append(value).append("\r\n");
      replies += "+OK\r\n";
    } else {
      const std::string id = std::to_string(made_);
      requests.append(id).append(",k").append(key).append(",v").append(value).append("\n");
      replies.append(id).append(",v").append(value).append("\n");
    }
  }

 private:
  bool for_valkey_;
  std::mt19937_64 random_{1};
  std::uint64_t made_ = 0;
};

struct Client {
  int socket = -1;
  std::string unsent;
  std::string expected;
  Clock::time_point asked;
};

int connect_to(int port) {
  const int socket = static_cast<int>(checked(::socket(AF_INET, SOCK_STREAM, 0), "opening a socket"));
  const sockaddr_in address{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  checked(::connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address), "connecting");
  const int on = 1;
  checked(::setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setting TCP_NODELAY");
  return socket;
}

class Load {
 public:
  Load(bool for_valkey, int port, std::size_t clients, int depth)
      : writes_(for_valkey), depth_(depth), clients_(clients) {
    for (Client& client : clients_) {
      client.socket = connect_to(port);
      epoll_event event{EPOLLIN, {&client}};
      checked(::epoll_ctl(poller_, EPOLL_CTL_ADD, client.socket, &event), "watching a socket");
      writes_.greet(client.unsent, client.expected);
    }
  }

  /// Gives the time of each round trip. None starts after `end`, but for each client's first.
  std::vector<Clock::duration> run(Clock::time_point end) {
    std::vector<Clock::duration> trips;
    std::vector<epoll_event> events(clients_.size());
    for (Client& client : clients_) ask(client);
    for (std::size_t waiting = clients_.size(); waiting > 0;) {
      const int room = static_cast<int>(events.size());
      const ssize_t ready = checked(::epoll_wait(poller_, events.data(), room, patience_milliseconds), "waiting");
      if (ready == 0) throw std::runtime_error("the store has stopped answering");
      for (ssize_t at = 0; at < ready; ++at) {
        Client& client = *static_cast<Client*>(events[at].data.ptr);
        if (!receive(client)) continue;
        const Clock::time_point now = Clock::now();
        trips.push_back(now - client.asked);
        if (now < end) {
          ask(client);
        } else {
          --waiting;
        }
      }
    }
    return trips;
  }

 private:
  void ask(Client& client) {
    for (int count = 0; count < depth_; ++count) writes_.add(client.unsent, client.expected);
    client.asked = Clock::now();
    while (!client.unsent.empty()) {
      const ssize_t sent = ::send(client.socket, client.unsent.data(), client.unsent.size(), MSG_NOSIGNAL);
      client.unsent.erase(0, checked(sent, "sending"));
    }
  }

  /// True once all its replies have come.
  bool receive(Client& client) {
    const ssize_t size = checked(::recv(client.socket, buffer_.data(), buffer_.size(), 0), "receiving");
    const std::string_view got(buffer_.data(), size);
    if (got.empty()) throw std::runtime_error("the store closed a connection");
    if (!client.expected.starts_with(got)) {
      throw std::runtime_error("the store sent `" + std::string(got) + "` in place of `" + client.expected + '`');
    }
    client.expected.erase(0, got.size());
    return client.expected.empty();
  }

  Writes writes_;
  int depth_;
  int poller_ = static_cast<int>(checked(::epoll_create1(0), "making a poller"));
  std::vector<Client> clients_;
  std::array<char, 1 << 16> buffer_{};
};

}  // namespace

int main(int count, char** arguments) try {
  if (count != 6) throw std::runtime_error("the arguments are cleave|valkey PORT CLIENTS DEPTH SECONDS");
  const int clients = std::stoi(arguments[3]);
  const int depth = std::stoi(arguments[4]);
  if (clients < 1 || depth < 1) throw std::runtime_error("CLIENTS and DEPTH must be above zero");

  Load load(std::string_view(arguments[1]) == "valkey", std::stoi(arguments[2]), clients, depth);
  load.run(Clock::now());  // A job listens before its shards have started.
  const Clock::time_point start = Clock::now();
  std::vector<Clock::duration> trips =
      load.run(start + std::chrono::duration_cast<Clock::duration>(Seconds(std::stod(arguments[5]))));
  const double rate = static_cast<double>(trips.size() * depth) / Seconds(Clock::now() - start).count();
  std::ranges::sort(trips);
  const auto percentile = [&](std::size_t percent) {
    return Seconds(trips[(trips.size() * percent - 1) / 100]).count() * 1000;
  };
  std::printf("%.0f %f %f\n", rate, percentile(50), percentile(99));
} catch (const std::exception& error) {
  std::fprintf(stderr, "clients: %s\n", error.what());
  return 1;
}
