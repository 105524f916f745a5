#include "runtime/worker/scraps.hpp"

#include <gtest/gtest.h>

#include <memory>
#include <string>

namespace cleave::worker {
namespace {

TEST(Scraps, KeepAGrowingStreamInFewBatchesThatHoldNoOldMemory) {
  const auto text_of = [](std::size_t round) { return "a text that was made in round " + std::to_string(round); };
  std::vector<data::Batch> stream;
  std::vector<std::weak_ptr<const void>> sources;
  sources.reserve(600);
  Scraps scraps;
  for (std::size_t round = 0; round < 600; ++round) {
    const auto text = std::make_shared<const std::string>(text_of(round));
    sources.push_back(text);
    stream.push_back({1, {data::Column::make({data::Scalar::Str}, 1)}});
    stream.back().columns[0].payload = text;
    *stream.back().columns[0].as<data::Text>() = data::Text(*text);

    std::vector<data::Batch> next;
    for (const data::Batch& batch : stream) {
      std::ranges::move(Scraps::is_one(batch) ? scraps.add(batch) : std::vector{batch}, std::back_inserter(next));
    }
    std::ranges::move(scraps.release(), std::back_inserter(next));
    stream = std::move(next);
    ASSERT_LE(stream.size(), 5);
  }
  EXPECT_LE(std::ranges::count_if(sources, [](const auto& source) { return !source.expired(); }), 4);
  const data::Batch whole = data::concatenate(stream);
  ASSERT_EQ(whole.rows, 600);
  for (std::size_t row = 0; row < whole.rows; ++row)
    EXPECT_EQ(whole.columns[0].as<data::Text>()[row].view(), text_of(row));
}

}  // namespace
}  // namespace cleave::worker
