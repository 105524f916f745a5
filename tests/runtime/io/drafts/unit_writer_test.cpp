#include "runtime/io/drafts/unit_writer.hpp"

#include <gmock/gmock.h>

#include "planner/ir/error.hpp"

namespace cleave::io {
namespace {

/// Each receipt's tag is the bytes themselves. A write at `full_at` fails.
class Recorder final : public DraftWriter {
 public:
  explicit Recorder(std::uint64_t full_at = UINT64_MAX) : full_at_(full_at) {}

  void write(std::uint64_t offset, std::string_view bytes) override {
    if (offset == full_at_) throw RunError("the disk is full");
    receipts_.push_back({offset, bytes.size(), std::string(bytes)});
  }
  std::vector<Receipt> flush() override { return std::exchange(receipts_, {}); }

 private:
  std::uint64_t full_at_;
  std::vector<Receipt> receipts_;
};

std::vector<Fragment> written_by(UnitWriter& writer) {
  std::vector<Fragment> writes;
  for (const Receipt& receipt : writer.flush()) writes.push_back({receipt.offset, receipt.tag});
  return writes;
}

using Fragments = std::vector<Fragment>;

TEST(UnitWriter, PassesFragmentsOnAsTheyComeUnlessUnitsMustBeWhole) {
  UnitWriter writer(std::make_unique<Recorder>(), {.bytes = 4});
  writer.write(6, "--gh", 2);
  writer.write(1, "b");
  writer.write(2, "--", 2);
  EXPECT_EQ(written_by(writer), (Fragments{{6, "gh"}, {1, "b"}}));
  EXPECT_EQ(writer.taken(), 3);
}

TEST(UnitWriter, PutsWholeUnitsTogetherFromFragmentsInAnyOrder) {
  UnitWriter writer(std::make_unique<Recorder>(), {.bytes = 4, .whole = true});
  writer.write(3, "defghi");
  writer.write(0, "a");
  writer.write(9, "j");
  EXPECT_EQ(written_by(writer), (Fragments{{4, "efgh"}}));
  EXPECT_EQ(writer.unfinished(), (Fragments{{0, "a"}, {3, "d"}, {8, "ij"}}));
  writer.write(1, "bc");
  writer.end(10);
  EXPECT_EQ(written_by(writer), (Fragments{{0, "abcd"}, {8, "ij"}}));
}

TEST(UnitWriter, RefusesToEndWithAGap) {
  UnitWriter writer(std::make_unique<Recorder>(), {.bytes = 4, .whole = true});
  writer.write(1, "bc");
  EXPECT_THAT([&] { writer.end(3); }, testing::ThrowsMessage<InternalError>(testing::HasSubstr("leaves a unit short")));
}

TEST(UnitWriter, WritesMoreThanItsQueueHoldsAndReportsAFailureOfItsThread) {
  constexpr std::size_t size = 1 << 20;
  UnitWriter writer(std::make_unique<Recorder>(20 * size), {});
  for (std::size_t piece = 0; piece < 20; ++piece) writer.write(piece * size, std::string(size, 'x'));
  EXPECT_EQ(writer.flush().size(), 20);
  writer.write(20 * size, "x");
  EXPECT_THAT([&] { writer.flush(); }, testing::ThrowsMessage<RunError>("the disk is full"));
}

}  // namespace
}  // namespace cleave::io
