#include "runtime/columns/batch.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "runtime/columns/value_text.hpp"

namespace cleave::columns {
namespace {

/// A flag, an optional number, a text that is sometimes long, and a position, which all follow from the row's number.
Batch numbered_rows(std::int32_t first, std::size_t rows) {
  Type optional{Scalar::I32};
  optional.optional = true;
  Batch batch{rows,
              {Column::make({Scalar::Bool}, rows), Column::make(optional, rows), Column::make({Scalar::Str}, rows)},
              Column::make({Scalar::I64}, rows)};
  const auto texts = std::make_shared<Arena>();
  batch.columns[2].payload = texts;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::int32_t number = first + static_cast<std::int32_t>(row);
    batch.columns[0].as<std::uint8_t>()[row] = number % 2;
    batch.columns[1].nulls()[row] = number % 3 == 0 ? 1 : 0;
    batch.columns[1].as<std::int32_t>()[row] = number % 3 == 0 ? 0 : number;
    batch.columns[2].as<Text>()[row] = texts->copy(std::string(number % 20, 'x') + std::to_string(number));
    batch.position->as<std::int64_t>()[row] = number;
  }
  return batch;
}

std::string format_rows(const Batch& batch) {
  std::string text;
  for (std::size_t row = 0; row < batch.rows; ++row) {
    for (const Column& column : batch.columns) format_json(text, column, row);
    format_json(text, *batch.position, row);
  }
  return text;
}

TEST(Partition, KeepsEachRowWholeAndInOrder) {
  std::mt19937 random(1);
  for (const std::size_t count : {1, 2, 7, 300}) {
    std::vector<Batch> batches{numbered_rows(0, 50), numbered_rows(50, 0), numbered_rows(50, 1), numbered_rows(51, 49)};
    std::vector<std::uint32_t> parts(100);
    std::vector<std::string> expected(count);
    for (std::int32_t row = 0; row < 100; ++row) {
      parts[row] = random() % count;
      expected[parts[row]] += format_rows(numbered_rows(row, 1));
    }
    const std::vector<Batch> dealt = partition(batches, parts, count);
    const std::weak_ptr<const void> texts = batches.back().columns[2].payload;
    batches.clear();
    EXPECT_FALSE(texts.expired());
    std::vector<std::string> spelt(dealt.size());
    std::ranges::transform(dealt, spelt.begin(), format_rows);
    EXPECT_EQ(spelt, expected);
  }
}

TEST(Partition, KeepsWordsInOrderAmongFewParts) {
  std::mt19937 random(1);
  const auto words = [](std::int32_t first, std::size_t rows) {
    const Column numbers = *numbered_rows(first, rows).position;
    return Batch{rows, {numbers}, numbers};
  };
  for (const std::size_t count : {2, 3, 4}) {
    std::vector<std::uint32_t> parts(100);
    std::vector<std::string> expected(count);
    for (std::int32_t row = 0; row < 100; ++row) {
      parts[row] = random() % std::min<std::size_t>(count, 3);
      expected[parts[row]] += format_rows(words(row, 1));
    }
    const std::vector<Batch> batches{words(0, 48), words(48, 0), words(48, 1), words(49, 51)};
    std::vector<std::string> spelt(count);
    std::ranges::transform(partition(batches, parts, count), spelt.begin(), format_rows);
    EXPECT_EQ(spelt, expected);
  }
}

TEST(Partition, KeepsLongRunsInOrderAndCopiesNoneThatIsAlone) {
  const std::vector<Batch> batches{numbered_rows(0, 3000), numbered_rows(3000, 0), numbered_rows(3000, 2000)};
  std::vector<std::uint32_t> parts(5000, 3);
  std::fill(parts.begin() + 1000, parts.begin() + 2500, 0);
  std::fill(parts.begin() + 4000, parts.end(), 1);
  const std::vector<Batch> dealt = partition(batches, parts, 4);
  EXPECT_EQ(format_rows(dealt[0]), format_rows(numbered_rows(1000, 1500)));
  EXPECT_EQ(format_rows(dealt[1]), format_rows(numbered_rows(4000, 1000)));
  EXPECT_EQ(dealt[2].rows, 0);
  EXPECT_EQ(format_rows(dealt[3]), format_rows(numbered_rows(0, 1000)) + format_rows(numbered_rows(2500, 1500)));
  EXPECT_EQ(dealt[0].position->as<std::int64_t>(), batches[0].position->as<std::int64_t>() + 1000);
}

}  // namespace
}  // namespace cleave::columns
