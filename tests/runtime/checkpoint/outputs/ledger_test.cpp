#include "runtime/checkpoint/outputs/ledger.hpp"

#include <algorithm>
#include <cstdint>

#include "tests/runtime/checkpoint/support.hpp"

namespace cleave::checkpoint {
namespace {

using Numbers = std::vector<std::int64_t>;

/// Each row takes one byte of the spool.
class LedgerTest : public io::InFolder {
 protected:
  /// Gives the rows that are no repeats.
  Numbers write(const Numbers& rows) {
    columns::Batch batch{rows.size(), {columns::Column::make({columns::Scalar::I64}, rows.size())}};
    std::ranges::copy(rows, batch.columns[0].as<std::int64_t>());
    batch = ledger->without_owed(std::move(batch));
    if (batch.rows == 0) return {};
    ledger->add(length += batch.rows);
    return {batch.columns[0].as<std::int64_t>(), batch.columns[0].as<std::int64_t>() + batch.rows};
  }

  void resume(const LedgerMark& mark, std::uint64_t delivered) {
    ledger.emplace(".", "rows", true);
    ledger->go_back(mark, length = delivered);
  }

  void SetUp() override { resume({}, 0); }

  std::optional<Ledger> ledger;
  std::uint64_t length = 0;
};

TEST_F(LedgerTest, EachDeliveredRowCancelsOneEqualRowInAnyOrder) {
  write({9});
  const LedgerMark mark = ledger->mark(length);
  write({1, 2, 2});
  write({3});
  write({4});
  resume(mark, 5);
  EXPECT_EQ(write({3, 2, 9, 4}), (Numbers{9, 4}));
  EXPECT_EQ(write({2, 2, 1, 1}), (Numbers{2, 1}));
}

TEST_F(LedgerTest, ACheckpointAmidAReplayKeepsWhatIsOwed) {
  write({1, 2});
  write({3, 4});
  resume({}, 4);
  EXPECT_EQ(write({2}), Numbers{});
  const LedgerMark partly_read = ledger->mark(length);
  EXPECT_EQ(write({5, 4}), Numbers{5});
  const LedgerMark all_read = ledger->mark(length);
  EXPECT_EQ(write({6, 1}), Numbers{6});

  resume(all_read, 6);
  EXPECT_EQ(write({1, 2, 3, 4, 5, 6}), (Numbers{2, 4, 5}));
  resume(partly_read, 6);
  EXPECT_EQ(write({6, 5, 4, 3, 2, 1}), Numbers{2});
}

TEST_F(LedgerTest, ForgivenRowsCancelNothing) {
  write({1, 2});
  write({3});
  resume({}, 3);
  EXPECT_EQ(write({1}), Numbers{});
  ledger->forgive();
  resume(ledger->mark(length), 3);
  EXPECT_EQ(write({2, 3}), (Numbers{2, 3}));
}

TEST_F(LedgerTest, ItForgetsWhatNoCheckpointNeeds) {
  write(Numbers(std::size_t{1} << 20, 7));
  const LedgerMark mark = ledger->mark(length);
  ledger->forget_before(mark);
  EXPECT_FALSE(std::filesystem::exists("rows-0"));
  write({7});
  resume(mark, length);
  EXPECT_EQ(write({7, 7}), Numbers{7});
}

}  // namespace
}  // namespace cleave::checkpoint
