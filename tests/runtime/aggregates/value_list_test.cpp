#include "runtime/aggregates/value_list.hpp"

#include <gtest/gtest.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace cleave::aggregates {
namespace {

using namespace std::string_view_literals;

TEST(JoinedTexts, KeepEveryByteOfSortedAndUnsortedLists) {
  const std::vector texts{""sv, "\0"sv, "\0\1\1\0"sv, "\1 and more than fits in a view \2"sv, "z\1"sv};
  const columns::Column column = columns::Column::make({columns::Scalar::Str}, texts.size());
  for (std::size_t row = 0; row < texts.size(); ++row) column.as<columns::Text>()[row] = columns::Text(texts[row]);
  const columns::EncodedRows encoded({&column}, texts.size());
  std::string sorted;
  std::vector<std::string_view> reversed;
  for (std::size_t row = 0; row < texts.size(); ++row) {
    sorted += encoded[row];
    reversed.insert(reversed.begin(), encoded[row]);
  }

  plan::Aggregate aggregate;
  aggregate.reducer = ir::Reducer::SortedConcat;
  aggregate.argument_types = {column.type};
  aggregate.result = {columns::Scalar::Str, {}, true};
  aggregate.separator = "<>";
  JoinedTexts joined(aggregate, 4);
  EXPECT_TRUE(joined.set_sorted(0, sorted));
  EXPECT_FALSE(joined.set_sorted(1, sorted + sorted));
  joined.set(1, reversed);
  EXPECT_TRUE(joined.set_sorted(2, encoded[0]));
  EXPECT_TRUE(joined.set_sorted(3, ""));

  const columns::Column made = joined.column();
  const std::string_view all = "<>\0<>\0\1\1\0<>\1 and more than fits in a view \2<>z\1"sv;
  EXPECT_EQ(made.as<columns::Text>()[0].view(), all);
  EXPECT_EQ(made.as<columns::Text>()[1].view(), all);
  EXPECT_EQ(made.as<columns::Text>()[2].view(), "");
  EXPECT_FALSE(made.is_null(2));
  EXPECT_TRUE(made.is_null(3));
}

}  // namespace
}  // namespace cleave::aggregates
