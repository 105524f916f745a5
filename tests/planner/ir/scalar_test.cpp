#include "planner/ir/scalar.hpp"

#include <gtest/gtest.h>

#include <array>
#include <string>

namespace cleave::ir {
namespace {

TEST(Scalars, KeepTheNumbersThatCheckpointsHold) {
  const std::array names{"bool", "i32", "i64", "f32", "f64", "str", "time", "duration", "decimal(0)", "decimal(1)"};
  for (std::size_t number = 0; number < names.size(); ++number) {
    EXPECT_EQ(scalar_named(names[number]), static_cast<Scalar>(number));
  }
  EXPECT_EQ(scalar_named("int"), std::nullopt);
  EXPECT_FALSE(is_known(static_cast<Scalar>(all_scalars.size())));
}

TEST(Scalars, OnlyNumbersWiden) {
  std::string pairs;
  for (const Scalar from : all_scalars) {
    for (const Scalar to : all_scalars) {
      if (from != to && widens(from, to))
        pairs += std::string(info(from).name) + ">" + std::string(info(to).name) + " ";
    }
  }
  EXPECT_EQ(pairs, "i32>i64 i32>f32 i32>f64 i64>f32 i64>f64 f32>f64 ");
}

}  // namespace
}  // namespace cleave::ir
