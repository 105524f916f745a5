#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "runtime/columns/routing.hpp"
#include "runtime/state/key_table.hpp"
#include "tests/runtime/columns/tables.hpp"

namespace cleave::state::testing {
namespace {

using namespace std::string_literals;

using std::to_string;

using namespace columns::testing;

TEST(KeyTable, KnowsWhichKeysAreEqual) {
  struct Case {
    Types types;
    Lines rows;
    columns::RowList slots;
    Lines keys;
  };
  const Case cases[] = {
      {{}, {"", ""}, {0, 0}, {""}},
      {{f64}, {"-0.0", "-nan", "0.0", "nan"}, {0, 1, 0, 1}, {"0.0", "nan"}},
      {{maybe(i64)}, {"0", "null", "0", "null"}, {0, 1, 0, 1}, {"0", "null"}},
      {{maybe(str)}, {"", "null", "\0"s, "", "null"}, {0, 1, 2, 0, 1}, {"", "null", "\0"s}},
      {{f32, maybe(boolean)}, {"-0.0,0", "0.0,null", "0.0,0"}, {0, 1, 0}, {"0.0,false", "0.0,null"}},
      {{str, str}, {"ab,c", "a,bc", "ab,c"}, {0, 1, 0}, {"ab,c", "a,bc"}},
      {{i64, maybe(str)}, {"0,", "0,null", "1,", "0,"}, {0, 1, 2, 0}, {"0,", "0,null", "1,"}},
      {{str, maybe(str)}, {"abc,", "abcd,null", "abc,\0"s, "abc,"}, {0, 1, 2, 0}, {"abc,", "abcd,null", "abc,\0"s}},
      {{i64, i64}, {"-1,0", "0,-2147483648", "-1,0"}, {0, 1, 0}, {"-1,0", "0,-2147483648"}},
      {{i64, i64}, {"-1,0", "4294967295,0", "-1,0"}, {0, 1, 0}, {"-1,0", "4294967295,0"}},
      {{i64, i64, i64}, {"0,0,0", "0,0,1", "0,1,0", "0,0,0"}, {0, 1, 2, 0}, {"0,0,0", "0,0,1", "0,1,0"}},
      {{i64, i64, i64, str}, {"1,2,3,a", "1,2,3,b", "1,2,3,a"}, {0, 1, 0}, {"1,2,3,a", "1,2,3,b"}},
      {{maybe(array_of(f64, 2))}, {"-0.0 nan", "null", "0.0 -nan"}, {0, 1, 0}, {"[0.0,nan]", "null"}},
  };
  for (const Case& each : cases) {
    const Batch rows = table(each.types, each.rows);
    KeyTable keys(each.types);
    EXPECT_EQ(listed(keys.find(rows)), columns::RowList(rows.rows, state::absent));
    EXPECT_EQ(listed(keys.insert(rows)), each.slots);
    EXPECT_EQ(listed(keys.find(rows)), each.slots);
    EXPECT_EQ(spelled({keys.size(), keys.keys(SlotRun{0, keys.size()})}), each.keys);
    std::vector<std::uint64_t> hashes(rows.rows);
    columns::route_hashes(rows.columns, hashes);
    for (std::size_t row = 0; row < rows.rows; ++row) EXPECT_EQ(hashes[row] == hashes[0], each.slots[row] == 0);
  }
}

TEST(KeyTable, TellsApartTextsOfEveryLengthThatDifferInOneByte) {
  Lines texts;
  for (std::size_t size = 1; size < 60; ++size) {
    for (std::size_t index = 0; index < size; ++index) texts.push_back(std::string(size, 'a').replace(index, 1, "b"));
  }
  columns::RowList slots(texts.size());
  std::iota(slots.begin(), slots.end(), 0);
  KeyTable keys({maybe(str)});
  EXPECT_EQ(listed(keys.insert(table({str}, texts))), slots);
  EXPECT_EQ(listed(keys.insert(table({maybe(str)}, texts))), slots);
  EXPECT_EQ(spelled({keys.size(), keys.keys(SlotRun{0, keys.size()})}), texts);
  std::vector<std::uint64_t> plain(texts.size());
  std::vector<std::uint64_t> optional(texts.size());
  columns::route_hashes(table({str}, texts).columns, plain);
  columns::route_hashes(table({maybe(str)}, texts).columns, optional);
  EXPECT_EQ(plain, optional);
  EXPECT_EQ(std::set(plain.begin(), plain.end()).size(), texts.size());
}

TEST(KeyTable, KeepsSlotsAsItGrowsAndAsTextsGetLonger) {
  std::mt19937_64 random(6);
  for (const Types& types : {Types{str}, Types{str, i64}}) {
    KeyTable keys(types);
    std::map<std::string, std::uint32_t> known;
    Lines in_order;
    for (std::size_t round = 0; round < 20; ++round) {
      Lines lines(1500);
      columns::RowList found;
      columns::RowList inserted;
      for (std::string& line : lines) {
        const bool is_long = random() % (round < 10 ? 50 : 2) == 0;
        line = std::string(is_long ? 7 + random() % 4 * 6 : 0, 'x') + to_string(random() % 12000);
        if (types.size() > 1) line += "," + to_string(random() % 2);
        found.push_back(known.contains(line) ? known[line] : state::absent);
      }
      inserted.reserve(lines.size());
      for (const std::string& line : lines) {
        const auto [entry, is_new] = known.try_emplace(line, known.size());
        if (is_new) in_order.push_back(line);
        inserted.push_back(entry->second);
      }
      const Batch rows = table(types, lines);
      ASSERT_EQ(listed(keys.find(rows)), found);
      ASSERT_EQ(listed(keys.insert(rows)), inserted);
    }
    EXPECT_EQ(spelled({keys.size(), keys.keys(SlotRun{0, keys.size()})}), in_order);
  }
}

/// Each trial moves its keys in another way, so that the table passes through its forms with keys in it.
TEST(KeyTable, KeepsSlotsAsIntegersTurnDenseOrSparse) {
  std::mt19937_64 random(7);
  const std::function<std::uint64_t(std::uint64_t)> trials[] = {
      [](std::uint64_t row) { return row / 3; },
      [](std::uint64_t row) { return 500 - row * 2; },
      [](std::uint64_t row) { return row / 4 * 1000; },
      [](std::uint64_t row) { return INT64_MAX - 2000 + row; },
      [&](std::uint64_t row) { return row < 3000 ? row : random(); },
      [&](std::uint64_t row) { return row << (row < 3000 ? 0 : 32); },
      [&](std::uint64_t) { return random() % 9000; },
      [&](std::uint64_t) { return random() % 3000 * 70 - 100000; },
  };
  for (std::size_t trial = 0; trial < std::size(trials) * 3; ++trial) {
    const std::size_t width = trial % 3 == 1 ? 2 : 1;
    KeyTable keys(Types(width, i64));
    std::map<std::uint64_t, std::uint32_t> known;
    const auto draw = [&](std::uint64_t first, std::size_t rows) {
      const Column column = Column::make(i64, rows);
      for (std::size_t row = 0; row < rows; ++row) column.as<std::uint64_t>()[row] = trials[trial / 3](first + row);
      return Batch{rows, std::vector(width, column)};
    };
    for (std::uint64_t first = 0; first < 6000; first += 200) {
      const Batch rows = draw(first, 200);
      const columns::RowList slots = listed(keys.insert(rows));
      for (std::size_t row = 0; row < rows.rows; ++row) {
        ASSERT_EQ(known.try_emplace(rows.columns[0].as<std::uint64_t>()[row], slots[row]).first->second, slots[row]);
      }
      if (trial % 3 == 2) keys.erase({&known.extract(rows.columns[0].as<std::uint64_t>()[7]).mapped(), 1});
      ASSERT_EQ(keys.size(), known.size()) << trial;
      if (first % 1400 != 0) continue;
      const Batch asked = draw(first - 4000, 8000);
      const columns::Rows found = keys.find(asked);
      for (std::size_t row = 0; row < asked.rows; ++row) {
        const auto entry = known.find(asked.columns[0].as<std::uint64_t>()[row]);
        ASSERT_EQ(found[row], entry == known.end() ? absent : entry->second) << trial;
      }
    }
    for (const auto& [key, slot] : known) ASSERT_EQ(keys.keys(SlotRun{slot, 1}).back().as<std::uint64_t>()[0], key);
  }
}

TEST(KeyTable, ErasesKeysOfEveryFormAndReusesTheirSlots) {
  std::mt19937_64 random(8);
  for (const Types& types : {Types{i64}, Types{i64, i64}, Types{str}, Types{str, str}, Types{str, i64, i64, i64}}) {
    KeyTable keys(types);
    std::map<std::string, std::uint32_t> known;
    std::size_t most = 0;
    for (std::size_t round = 0; round < 40; ++round) {
      Lines lines(400);
      for (std::string& line : lines) {
        const std::string number = to_string(random() % 900);
        // Long texts come only later, so that the table widens its images while it has free slots.
        const std::string stem(round > 10 && number.back() < '5' ? 10 * (number.back() - '0') : 0, 'x');
        for (const Type& type : types) line += (line.empty() ? "" : ",") + (type == str ? stem + number : number);
      }
      const Batch rows = table(types, lines);
      const columns::RowList found = listed(keys.find(rows));
      for (std::size_t row = 0; row < rows.rows; ++row) {
        ASSERT_EQ(found[row], known.contains(lines[row]) ? known[lines[row]] : absent);
      }
      const columns::RowList slots = listed(keys.insert(rows));
      for (std::size_t row = 0; row < rows.rows; ++row) {
        ASSERT_EQ(known.try_emplace(lines[row], slots[row]).first->second, slots[row]);
      }
      most = std::max(most, known.size());
      ASSERT_EQ(keys.slot_end(), most);

      const Batch before{slots.size(), keys.keys(slots)};
      columns::RowList erased;
      std::erase_if(known, [&](const auto& entry) {
        if (random() % 4 > round % 4) return false;
        erased.push_back(entry.second);
        return true;
      });
      keys.erase(erased);
      ASSERT_EQ(spelled(before), lines);
      std::map<std::string, std::uint32_t> left;
      keys.visit_slots(100, [&](columns::Rows some) {
        const Lines spelt = spelled({some.size(), keys.keys(some)});
        for (std::size_t row = 0; row < some.size(); ++row) left[spelt[row]] = some[row];
      });
      ASSERT_EQ(left, known);
      ASSERT_EQ(keys.size(), known.size());
    }
  }
}

/// Keeping all the texts would take 60 MB.
TEST(KeyTable, FreesTheTextsOfErasedKeys) {
  for (const Types& types : {Types{str}, Types{str, i64}}) {
    KeyTable keys(types);
    std::int64_t warm = 0;
    for (std::size_t round = 0; round < 300; ++round) {
      if (round == 50) warm = resident_bytes();
      Lines lines(50);
      for (std::size_t row = 0; row < 50; ++row)
        lines[row] = to_string(round * 50 + row) + std::string(4000, 'x') + ",1";
      const columns::RowList slots = listed(keys.insert(table(types, lines)));
      keys.erase(columns::Rows(slots).subspan(1));
    }
    EXPECT_EQ(keys.size(), 300U);
    EXPECT_LT(resident_bytes() - warm, 20 << 20);
  }
}

}  // namespace
}  // namespace cleave::state::testing
