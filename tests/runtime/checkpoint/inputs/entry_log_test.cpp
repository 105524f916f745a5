#include "runtime/checkpoint/inputs/entry_log.hpp"

#include <cstdint>

#include "tests/runtime/checkpoint/support.hpp"
#include "transport/tagged.hpp"

namespace cleave::checkpoint {
namespace {

using EntryLogTest = io::InFolder;

JournalEntry request(std::uint64_t sender, const std::string& layout, std::string bytes) {
  return {.split = {.name = fmt::format("client {}", sender),
                    .layout = layout,
                    .bytes = std::move(bytes),
                    .first_line = 0,
                    .arrival = {.sender = sender}}};
}

TEST_F(EntryLogTest, AnyEntryIsReadWholeThoughMostAreStoredShort) {
  const std::string wide(500, 'w');
  // The long one fills a segment.
  std::vector<JournalEntry> entries{
      request(1, wide, "a\n"),      request(2, "other", "b\n"),
      request(1, wide, "c\n"),      {.split = {.arrival = {io::Tidings::Idle, 1}}},
      request(2, "changed", "d\n"), request(2, "changed", std::string(std::size_t{8} << 20, 'e')),
      request(1, wide, "f\n"),      request(1, wide, "g\n")};
  std::vector<std::uint64_t> starts{0};
  Log log(".", "log", false);
  EntryLog writer(log, "log");
  for (JournalEntry& entry : entries) {
    writer.append(entry);
    starts.push_back(log.end());
  }
  EXPECT_LT(starts[3] - starts[2], 64);
  EXPECT_LT(starts[8] - starts[7], 64);

  EntryLog reader(log, "log");
  const auto expect_whole = [&](std::size_t index) {
    std::uint64_t position = starts[index];
    const JournalEntry entry = reader.read(position);
    EXPECT_TRUE(transport::encode_tagged(entry) == transport::encode_tagged(entries[index])) << index;
    EXPECT_EQ(position, starts[index + 1]);
  };
  for (const std::size_t index : {2, 3, 5, 4, 0, 1, 7, 6}) expect_whole(index);
  EXPECT_EQ(entries[7].split.layout, wide);
  log.forget_before(starts[7]);
  EXPECT_EQ(log.begin(), starts[6]);
  expect_whole(7);
  EXPECT_EQ(EntryLog(log, "log").take_up(), 2);
}

}  // namespace
}  // namespace cleave::checkpoint
