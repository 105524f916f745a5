#include "runtime/worker/exchange/batch_coalescer.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include <memory>
#include <string>

namespace cleave::worker {
namespace {

TEST(BatchCoalescer, KeepAGrowingStreamInFewBatchesThatHoldNoOldMemory) {
  const auto text_of = [](std::size_t round) { return "a text that was made in round " + std::to_string(round); };
  std::vector<columns::Batch> stream;
  std::vector<std::weak_ptr<const void>> sources;
  sources.reserve(600);
  BatchCoalescer coalescer;
  for (std::size_t round = 0; round < 600; ++round) {
    const auto text = std::make_shared<const std::string>(text_of(round));
    sources.push_back(text);
    stream.push_back({1, {columns::Column::make({columns::Scalar::Str}, 1)}});
    stream.back().columns[0].payload = text;
    *stream.back().columns[0].as<columns::Text>() = columns::Text(*text);

    std::vector<columns::Batch> next;
    for (const columns::Batch& batch : stream) {
      std::ranges::move(BatchCoalescer::is_small(batch) ? coalescer.add(batch) : std::vector{batch},
                        std::back_inserter(next));
    }
    std::ranges::move(coalescer.release(), std::back_inserter(next));
    stream = std::move(next);
    ASSERT_LE(stream.size(), 5);
  }
  EXPECT_LE(std::ranges::count_if(sources, [](const auto& source) { return !source.expired(); }), 4);
  const columns::Batch whole = columns::concatenate(stream);
  ASSERT_EQ(whole.rows, 600);
  for (std::size_t row = 0; row < whole.rows; ++row)
    EXPECT_EQ(whole.columns[0].as<columns::Text>()[row].view(), text_of(row));
}

}  // namespace
}  // namespace cleave::worker
