#include "runtime/io/live/sender_roll.hpp"

#include <gmock/gmock.h>

#include <thread>

namespace cleave::io {
namespace {

std::string popped(SplitQueue& queue) {
  std::string all;
  while (const std::optional<Split> split = queue.pop()) {
    all += (split->has_rows() ? split->bytes : std::string(stored_name(split->arrival.tidings))) +
           std::to_string(split->arrival.sender) + " ";
  }
  return all;
}

Split rows_of(std::uint64_t sender, const std::string& bytes) {
  return {.name = std::to_string(sender),
          .layout = "",
          .bytes = bytes,
          .path = "",
          .first_line = {},
          .arrival = {.sender = sender}};
}

TEST(SenderRoll, OneThatIsKeptWaitingIsNotSilent) {
  SplitQueue queue(true, {});
  SenderRoll roll(Address("tcp://*:1?idle=1ms"), queue, {});
  roll.join(1, "silent");
  roll.join(2, "kept waiting");
  const auto look_later = [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    roll.find_idle([](std::uint64_t sender) { return sender == 2; });
  };
  look_later();
  look_later();
  EXPECT_EQ(popped(queue), "joined1 joined2 idle1 ");
  roll.hear(1);
  look_later();
  roll.leave(2);
  EXPECT_EQ(popped(queue), "idle1 left2 ");
}

TEST(SenderRoll, RowsNeverOvertakeAJoin) {
  SplitQueue queue(true, {});
  SenderRoll roll(Address("tcp://*:1"), queue, {});
  queue.push(rows_of(1, "a"));
  queue.push(rows_of(1, "b"));
  roll.join(2, "new");
  queue.push(rows_of(1, "c"));
  EXPECT_EQ(popped(queue), "ab1 joined2 c1 ");
}

TEST(SenderRoll, OneGivesWayWhileTheLaggardHasRowsOnTheirWay) {
  SplitQueue queue(true, {});
  int releases = 0;
  const SenderRoll roll(Address("tcp://*:1"), queue, [&] { ++releases; });
  queue.set_pace({{1}, 2, false});
  EXPECT_FALSE(roll.gives_way(1));
  queue.push(rows_of(2, "a"));
  EXPECT_TRUE(roll.gives_way(1));
  EXPECT_FALSE(roll.gives_way(2));
  EXPECT_EQ(popped(queue), "a2 ");
  queue.set_pace({{1}, 2, true});
  EXPECT_TRUE(roll.gives_way(1));
  EXPECT_EQ(releases, 0);
  queue.set_pace({{1}, 2, false});
  EXPECT_FALSE(roll.gives_way(1));
  EXPECT_EQ(releases, 1);
}

}  // namespace
}  // namespace cleave::io
