#include "runtime/state/indexed_table.hpp"

#include <gmock/gmock.h>

#include <cstdint>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace cleave::state {
namespace {

using ::testing::IsEmpty;
using ::testing::SizeIs;

using KeyedText = std::pair<std::int64_t, std::string>;

IndexedTable table_of_texts(ir::Settles settles = ir::Settles::AtOnce) {
  return {{{"k", {columns::Scalar::I64}}, {"s", {columns::Scalar::Str}}}, 1, settles};
}

columns::Batch batch_of_texts(const std::vector<KeyedText>& rows) {
  columns::Batch batch{rows.size(),
                       {columns::Column::make({columns::Scalar::I64}, rows.size()),
                        columns::Column::make({columns::Scalar::Str}, rows.size())}};
  const auto arena = std::make_shared<columns::Arena>();
  batch.columns[1].payload = arena;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    batch.columns[0].as<std::int64_t>()[row] = rows[row].first;
    batch.columns[1].as<columns::Text>()[row] = arena->copy(rows[row].second);
  }
  return batch;
}

std::multiset<KeyedText> texts_in(const IndexedTable& table) {
  std::multiset<KeyedText> rows;
  for (const columns::Batch& batch : table.batches(table.rows().filled_slots())) {
    for (std::size_t row = 0; row < batch.rows; ++row) {
      rows.emplace(batch.columns[0].as<std::int64_t>()[row], batch.columns[1].as<columns::Text>()[row].view());
    }
  }
  return rows;
}

TEST(IndexedTable, AppliesItsEditsInOrderAndOnlyOnCommit) {
  std::mt19937 random(1);
  IndexedTable table = table_of_texts();
  std::multiset<KeyedText> model;
  for (int round = 0; round < 200; ++round) {
    const std::multiset<KeyedText> before = model;
    for (std::size_t place = 0; place < 3; ++place) {
      // Keys are unique in the first rounds.
      const auto edit = static_cast<ir::Edit>(round < 80 ? random() % 2 * 2 : random() % 3);
      std::vector<KeyedText> rows(round < 80 ? 1 : 1 + random() % 4);
      for (KeyedText& row : rows) row = {random() % 20, std::string(random() % 30, static_cast<char>('a' + place))};
      for (const KeyedText& row : rows) {
        std::erase_if(model, [&](const KeyedText& old) { return edit != ir::Edit::Insert && old.first == row.first; });
      }
      if (edit != ir::Edit::Erase) model.insert(rows.begin(), rows.end());
      table.propose(place, edit, batch_of_texts(rows));
    }
    ASSERT_EQ(texts_in(table), before);
    table.commit();
    ASSERT_EQ(texts_in(table), model);
    std::set<std::int64_t> keys;
    std::set<std::int64_t> repeated;
    for (const KeyedText& row : model) {
      if (!keys.insert(row.first).second) repeated.insert(row.first);
    }
    ASSERT_THAT(table.rows().repeated_slots(), SizeIs(repeated.size()));
    ASSERT_EQ(table.find(batch_of_texts({{3, ""}}))[0] != absent, keys.contains(3));
  }
}

TEST(IndexedTable, FreesTheTextsOfReplacedRows) {
  IndexedTable table = table_of_texts();
  const std::string lasting(100, 'x');
  table.load(batch_of_texts({{1, lasting}, {2, "short"}}));
  const std::weak_ptr<const void> first_texts = table.batches(table.rows().filled_slots())[0].columns[1].payload;
  ASSERT_FALSE(first_texts.expired());
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    table.propose(0, ir::Edit::Replace, batch_of_texts({{2, std::string(100'000, letter)}}));
    table.commit();
  }
  EXPECT_TRUE(first_texts.expired());
  EXPECT_TRUE(texts_in(table) == (std::multiset<KeyedText>{{1, lasting}, {2, std::string(100'000, 'z')}}));
}

TEST(IndexedTable, AKeySettlesOnceARevisionLeavesItsRowsAsTheyWere) {
  IndexedTable table = table_of_texts(ir::Settles::WhenSeen);
  table.load(batch_of_texts({{1, "a"}, {2, "b"}, {2, "c"}, {3, "d"}, {4, "e"}, {4, "f"}}));
  const auto revise = [&](const std::vector<KeyedText>& rows) {
    table.revise(table.unsettled(), 0);
    table.propose(0, ir::Edit::Revise, batch_of_texts(rows));
    table.commit();
  };
  revise({{1, "a"}, {2, "c"}, {2, "b"}, {3, "changed"}, {4, "e"}, {4, "e"}});
  EXPECT_THAT(table.unsettled(), ::testing::UnorderedElementsAre(2, 3));
  revise({{3, "changed"}});
  EXPECT_THAT(table.unsettled(), IsEmpty());
  EXPECT_EQ(texts_in(table), (std::multiset<KeyedText>{{1, "a"}, {2, "b"}, {2, "c"}, {3, "changed"}}));
}

}  // namespace
}  // namespace cleave::state
