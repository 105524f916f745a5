#include "runtime/io/partitions/held_runs.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>

namespace cleave::io {
namespace {

void release_before(HeldRuns& held, std::int64_t period, std::map<std::string, std::string>& found) {
  for (HeldRuns::File& file : held.take_before(period)) {
    EXPECT_FALSE(found.contains(file.path));
    held.release(file, [&](const std::string& rows) { found[file.path] += rows; });
  }
}

TEST(HeldRuns, EachFileKeepsItsRowsInOrderAtAnyBudget) {
  for (const std::size_t budget : {std::size_t{0}, std::size_t{5000}, std::size_t{1} << 30}) {
    int spills = 0;
    const auto open_spill = [&] {
      ++spills;
      return open_temporary();
    };
    HeldRuns held(open_spill, budget);
    std::map<std::string, std::string> wanted;
    std::map<std::string, std::string> found;
    std::mt19937 random(1);
    for (int run = 0; run < 2000; ++run) {
      const std::int64_t oldest = run / 100;
      release_before(held, oldest, found);
      const std::int64_t period = oldest + static_cast<std::int64_t>(random() % 20);
      const std::string path = std::to_string(period);
      const std::string rows = std::to_string(run) + std::string(run % 500 == 0 ? 300'000 : 1, ',');
      EXPECT_EQ(held.add({path, rows, period}), !wanted.contains(path));
      wanted[path] += rows;
    }
    release_before(held, 41, found);
    EXPECT_TRUE(found == wanted) << budget;
    EXPECT_EQ(spills, budget > 5000 ? 0 : 1);
  }
}

}  // namespace
}  // namespace cleave::io
