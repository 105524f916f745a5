#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "tests/runtime/io/formats/parquet/made_file.hpp"
#include "tests/runtime/io/workbench.hpp"

namespace cleave::io::parquet {
namespace {

using Check = ir::Condition::Test;

/// A column of two values and no null, with these statistics.
struct Described {
  SchemaElement column;
  Scalar scalar;
  std::string values;
  Statistics statistics;
  std::function<void(FileMetaData&)> amend{};

  /// A page that is cut short is an error unless it is skipped.
  [[nodiscard]] bool is_skipped(Check test, const std::vector<ir::Condition::Value>& operands = {}) const {
    const ParsedSplit whole = parse(values, test, operands);
    const bool skipped = parse(values.substr(0, 1), test, operands).bad_rows.empty();
    EXPECT_EQ(whole.extent.records, 2);
    EXPECT_TRUE(!skipped || (whole.batches.empty() && whole.bad_rows.empty()));
    return skipped;
  }

  [[nodiscard]] ParsedSplit parse(const std::string& page, Check test,
                                  std::vector<ir::Condition::Value> operands) const {
    Workbench bench;
    Workbench::save("in.parquet",
                    made::file_of({column}, {{{0, 0}, {1, 1}, page, Encoding::Plain, statistics}}, amend));
    const Fields fields{{"a", {scalar, {}, true}}};
    const std::unique_ptr<Source> source = open_source("in.parquet", fields, {}, bench.wake);
    std::optional<Split> split = source->next();
    for (; !split; split = source->next()) bench.await();
    return Parser(fields, {}, {test, 0, std::move(operands)}).parse(*split, 0);
  }
};

SchemaElement described(Physical type, std::optional<Converted> as = {}) {
  return made::leaf(Repetition::Optional, "a", type, as);
}

Statistics new_bounds(std::string least, std::string greatest) {
  return {.max_value = std::move(greatest), .min_value = std::move(least)};
}

TEST(ParquetStatistics, OldBoundsServeOnlySignedNumbers) {
  const Statistics old{.max = made::plain({5}), .min = made::plain({-1})};
  const std::string values = made::plain({-1, 5});
  EXPECT_TRUE((Described{described(Physical::Int32), Scalar::I64, values, old}.is_skipped(Check::Greater, {5L})));
  const Statistics high{.max = made::plain({-1}), .min = made::plain({-2})};
  EXPECT_FALSE((Described{described(Physical::Int32, Converted::Uint32), Scalar::I64, values, high}.is_skipped(
      Check::Less, {6L})));
  const Described texts{described(Physical::ByteArray, Converted::Utf8),
                        Scalar::Str,
                        made::plain_texts({"a\xc3\xa9", "az"}),
                        {.max = "b", .min = "a\xc3\xa9"}};
  EXPECT_FALSE(texts.is_skipped(Check::OneOf, {"az"}));
}

TEST(ParquetStatistics, NewBoundsNeedTheirOrderAndMayBeCutShort) {
  Described texts{described(Physical::ByteArray, Converted::Utf8), Scalar::Str, made::plain_texts({"b\xc3\xa9", "cat"}),
                  new_bounds("b\xc3", "d")};
  EXPECT_TRUE(texts.is_skipped(Check::StartsWith, {"a"}));
  EXPECT_FALSE(texts.is_skipped(Check::StartsWith, {"b"}));
  EXPECT_FALSE(texts.is_skipped(Check::OneOf, {"a", "cat"}));
  EXPECT_TRUE(texts.is_skipped(Check::OneOf, {"a", "dog"}));
  texts.amend = [](FileMetaData& file) { file.column_orders.reset(); };
  EXPECT_FALSE(texts.is_skipped(Check::StartsWith, {"a"}));
}

TEST(ParquetStatistics, WhatIsNotCountedMayBeThere) {
  const std::string zero = made::plain<double>({0.0});
  Described floats{described(Physical::Double), Scalar::F64, made::plain<double>({-0.0, 0.0}), new_bounds(zero, zero)};
  EXPECT_TRUE(floats.is_skipped(Check::Less, {0.0}));
  EXPECT_FALSE(floats.is_skipped(Check::OneOf, {-0.0}));
  EXPECT_FALSE(floats.is_skipped(Check::NoneOf, {0.0}));
  EXPECT_FALSE(floats.is_skipped(Check::Null));
  floats.statistics.null_count = floats.statistics.nan_count = 0;
  EXPECT_TRUE(floats.is_skipped(Check::NoneOf, {0.0}));
  EXPECT_TRUE(floats.is_skipped(Check::Null));
  floats.statistics = new_bounds(made::plain<double>({1.0}), made::plain<double>({std::nan("")}));
  EXPECT_FALSE(floats.is_skipped(Check::Less, {0.5}));
}

TEST(ParquetStatistics, BoundsThatFitMayHaveMisfitsBetweenThem) {
  const Statistics whole = new_bounds(made::plain<double>({1.0}), made::plain<double>({2.0}));
  EXPECT_FALSE((Described{described(Physical::Double), Scalar::I64, made::plain<double>({1.0, 1.5}), whole}.is_skipped(
      Check::Any)));
  const Statistics endless = new_bounds(made::plain<double>({1.0}), made::plain<double>({HUGE_VAL}));
  EXPECT_FALSE(
      (Described{described(Physical::Double), Scalar::F32, made::plain<double>({1.0, 1e300}), endless}.is_skipped(
          Check::Any)));
  EXPECT_TRUE((Described{described(Physical::Double), Scalar::F32, made::plain<double>({1.0, 1.5}), whole}.is_skipped(
      Check::Any)));
}

}  // namespace
}  // namespace cleave::io::parquet
