#include "runtime/io/partitions/held_runs.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>

namespace cleave::io {
namespace {

TEST(HeldRuns, EachFileKeepsItsRowsInOrderAtAnyBudget) {
  for (const std::size_t budget : {std::size_t{0}, std::size_t{5000}, std::size_t{1} << 30}) {
    int spills = 0;
    const auto open_spill = [&] {
      ++spills;
      return open_temporary();
    };
    HeldRuns held(open_spill, budget);
    std::map<std::string, std::string> wanted;
    std::mt19937 random(1);
    for (int run = 0; run < 2000; ++run) {
      const std::string path = std::to_string(random() % 40);
      const std::string rows = std::to_string(run) + std::string(run % 500 == 0 ? 300'000 : 1, ',');
      EXPECT_EQ(held.add({path, rows}), !wanted.contains(path));
      wanted[path] += rows;
    }
    std::map<std::string, std::string> found;
    for (std::size_t file = 0; file < held.files(); ++file) {
      held.release(file, [&](const std::string& rows) { found[held.path(file)] += rows; });
    }
    EXPECT_TRUE(found == wanted) << budget;
    EXPECT_EQ(spills, budget > 5000 ? 0 : 1);
  }
}

}  // namespace
}  // namespace cleave::io
