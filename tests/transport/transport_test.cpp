#include <gmock/gmock.h>
#include <poll.h>

#include <filesystem>
#include <random>
#include <thread>
#include <zmq.hpp>

#include "transport/listener.hpp"
#include "transport/socket_network.hpp"
#include "transport/wire.hpp"

namespace cleave::transport {
namespace {

using testing::StrEq;
using testing::ThrowsMessage;

/// The sockets of a network whose peers all live in this process.
struct Peers {
  explicit Peers(std::size_t count) : listeners(listen_locally(count)) {
    for (const Listener& listener : listeners) mesh.endpoints.push_back(listener.endpoint());
  }
  std::unique_ptr<SocketNetwork> start(Peer self) {
    return std::make_unique<SocketNetwork>(mesh, self, std::move(listeners[self].socket));
  }

  std::vector<Listener> listeners;
  Mesh mesh{.run = 7, .attempt = 2};
};

std::pair<Peer, std::string> next(SocketNetwork& network) {
  network.wait();
  const Message message = *network.receive();
  return {message.from, std::string(message.bytes)};
}

std::string payload(Peer from, Peer to, std::size_t number) {
  std::mt19937 random(from * 1000003 + to * 1009 + number);
  const std::size_t size = number % 50 == 49 ? 300000 : random() % 1200;
  return number == 0 ? "" : std::to_string(random()) + std::string(size, static_cast<char>(random()));
}

TEST(SocketNetwork, EveryPairIsOrderedAndWhole) {
  constexpr std::size_t count = 4;
  constexpr std::size_t messages = 200;
  Peers peers(count);
  std::vector<std::unique_ptr<SocketNetwork>> networks(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (Peer self = 0; self < count; ++self) {
    threads.emplace_back([&, self] {
      networks[self] = peers.start(self);
      for (std::size_t number = 0; number < messages; ++number) {
        for (Peer to = 0; to < count; ++to) {
          if (to != self) networks[self]->send(to, payload(self, to, number));
        }
      }
      std::vector<std::size_t> seen(count);
      for (std::size_t left = messages * (count - 1); left > 0; --left) {
        const auto [from, bytes] = next(*networks[self]);
        EXPECT_TRUE(bytes == payload(from, self, seen.at(from)++));
      }
      EXPECT_FALSE(networks[self]->receive());
    });
  }
}

TEST(SocketNetwork, KeepsAnyNumberOfMessagesForAPeerThatHasNotStarted) {
  constexpr int messages = 20000;
  for (const Peer early : {0, 1}) {
    Peers peers(2);
    const auto sender = peers.start(early);
    for (int number = 0; number < messages; ++number) sender->send(1 - early, std::to_string(number));
    const auto receiver = peers.start(1 - early);
    if (early == 1) {
      // The higher peer learns of the connection only by receiving.
      receiver->send(early, "here");
      EXPECT_EQ(next(*sender).second, "here");
    }
    for (int number = 0; number < messages; ++number) ASSERT_EQ(next(*receiver).second, std::to_string(number));
  }
}

TEST(SocketNetwork, DescriptorWakesForEachMessageAndOnlyThen) {
  Peers peers(2);
  const auto sender = peers.start(0);
  const auto receiver = peers.start(1);
  pollfd watched{.fd = receiver->descriptor(), .events = POLLIN};
  for (int round = 0; round < 100; ++round) {
    ASSERT_FALSE(receiver->ready());
    sender->send(1, std::to_string(round));
    do {
      ASSERT_EQ(::poll(&watched, 1, 30000), 1);
    } while (!receiver->ready());
    ASSERT_EQ(receiver->receive()->bytes, std::to_string(round));
  }
  EXPECT_FALSE(receiver->ready());
  EXPECT_EQ(::poll(&watched, 1, 0), 0);
}

TEST(SocketNetwork, SendingToAPeerThatIsGoneNamesIt) {
  for (const Peer gone : {0, 1}) {
    Peers peers(2);
    const auto survivor = peers.start(1 - gone);
    auto other = peers.start(gone);
    survivor->send(gone, "out");
    other->send(1 - gone, "back");
    next(gone == 0 ? *survivor : *other);
    next(gone == 0 ? *other : *survivor);
    other.reset();
    const auto keep_sending = [&] {
      for (int attempt = 0; attempt < 30000; ++attempt) {
        survivor->send(gone, "anyone?");
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    };
    EXPECT_THAT(keep_sending, ThrowsMessage<PeerLost>(StrEq("lost the connection to process " + std::to_string(gone))));
  }
}

TEST(SocketNetwork, RefusesFramesThatAreOutOfPlace) {
  struct Case {
    std::string identity;
    std::vector<FrameHeader> headers;
    std::string message;
    std::size_t header_bytes = sizeof(FrameHeader);
  };
  const std::vector<Case> cases{
      {"0", {{7, 2, 0}, {7, 2, 1}, {7, 2, 3}}, "message 3 from process 0 came where 2 was due"},
      {"0", {{7, 2, 0}, {7, 2, 1}, {7, 2, 1}}, "message 1 from process 0 came where 2 was due"},
      {"0", {{7, 2, 1}}, "message 1 from process 0 came where 0 was due"},
      {"0", {{8, 2, 0}}, "process 0 sent a message of another run or attempt"},
      {"0", {{7, 2, 0}, {7, 1, 1}}, "process 0 sent a message of another run or attempt"},
      {"0", {{7, 2, 0}}, "process 0 sent a malformed message", 5},
      {"2", {{7, 2, 0}}, "a message came from a process that is not part of this run"},
  };
  for (const Case& test : cases) {
    Peers peers(2);
    const auto receiver = peers.start(1);
    zmq::context_t context;
    zmq::socket_t faulty(context, zmq::socket_type::dealer);
    faulty.set(zmq::sockopt::routing_id, test.identity);
    faulty.set(zmq::sockopt::linger, 0);
    faulty.connect(peers.mesh.endpoints[1]);
    for (const FrameHeader& header : test.headers) {
      faulty.send(zmq::buffer(&header, test.header_bytes), zmq::send_flags::sndmore);
      faulty.send(zmq::str_buffer("body"));
    }
    const auto read_all = [&] {
      for (std::size_t left = test.headers.size(); left > 0; --left) next(*receiver);
    };
    EXPECT_THAT(read_all, ThrowsMessage<NetworkError>(StrEq(test.message)));
  }
}

TEST(Listener, WorksUnderALongFolderAndLeavesNothingThere) {
  const std::string usual = std::filesystem::temp_directory_path();
  std::string folder = usual + "/" + std::string(200, 'x') + "XXXXXX";
  ASSERT_NE(::mkdtemp(folder.data()), nullptr);
  ::setenv("TMPDIR", folder.c_str(), 1);
  Peers peers(2);
  EXPECT_EQ(::rmdir(folder.c_str()), 0) << "the folder is not empty";
  EXPECT_THAT([] { listen_locally(1); },
              ThrowsMessage<NetworkError>(StrEq("cannot make a folder for sockets in " + folder +
                                                ": No such file or directory; set TMPDIR to a writable folder")));
  ::setenv("TMPDIR", usual.c_str(), 1);

  const auto sender = peers.start(0);
  sender->send(1, "hello");
  EXPECT_EQ(next(*peers.start(1)).second, "hello");
}

TEST(Wire, ChecksLengthsAgainstTheBytesThatAreThere) {
  using Words = std::vector<std::string>;
  const Words words{"one", "", "three"};
  const std::string bytes = encode(words);
  EXPECT_EQ(decode<Words>(bytes), words);
  const auto too_short = ThrowsMessage<NetworkError>(StrEq("a message is shorter than its lengths say"));
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT([&] { decode<Words>(bytes.substr(0, size)); }, too_short);
  }
  EXPECT_THAT([] { decode<Words>(encode(std::uint64_t{1} << 40)); }, too_short);
  EXPECT_THAT([&] { decode<Words>(bytes + "x"); },
              ThrowsMessage<NetworkError>(StrEq("a message is longer than its contents")));
}

}  // namespace
}  // namespace cleave::transport
