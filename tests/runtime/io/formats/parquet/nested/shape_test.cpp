#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "tests/runtime/io/formats/parquet/made_file.hpp"
#include "tests/runtime/io/workbench.hpp"

namespace cleave::io::parquet {
namespace {

using enum Repetition;
using namespace made;

/// The rows of column `a`, as CSV without its quotes.
std::string nested_rows(const std::string& file, const ir::Type& type = {Scalar::Str, {}, true}) {
  Workbench bench;
  Workbench::save("in.parquet", file);
  const Fields fields{{"a", type}};
  std::string rows = bench.collect(*open_source("in.parquet?bad=skip", fields, {}, bench.wake), fields);
  std::erase(rows, '"');
  return rows;
}

/// Two elements, none, and a null list.
const Chunk two_none_null{{0, 1, 0, 0}, {2, 2, 1, 0}, plain({1, 2})};
const SchemaElement list_a = group(Optional, "a", 1, Converted::List);

TEST(ParquetShapes, ARepeatedLeafIsItsListsElement) {
  EXPECT_EQ(nested_rows(file_of({list_a, leaf(Repeated, "e")}, {two_none_null})), "[1,2]\n[]\n\n");
  const std::string bare = file_of({leaf(Repeated, "a")}, {{{0, 1, 0, 1}, {1, 1, 1, 1}, plain({1, 2, 3, 4})}});
  EXPECT_EQ(nested_rows(bare), "[1,2]\n[3,4]\n");
  EXPECT_EQ(nested_rows(bare, {Scalar::I64, {2}}), "[1,2]\n[3,4]\n");
}

TEST(ParquetShapes, ARepeatedGroupIsTheElementIfItsSizeOrNameSaysSo) {
  EXPECT_EQ(nested_rows(file_of({list_a, group(Repeated, "e", 2), leaf(Required, "x"), leaf(Required, "y")},
                                {two_none_null, two_none_null})),
            "[{x:1,y:1},{x:2,y:2}]\n[]\n\n");
  const auto named = [](const char* name) {
    return nested_rows(file_of({list_a, group(Repeated, name, 1), leaf(Required, "x")}, {two_none_null}));
  };
  EXPECT_EQ(named("array"), "[{x:1},{x:2}]\n[]\n\n");
  EXPECT_EQ(named("a_tuple"), "[{x:1},{x:2}]\n[]\n\n");
  EXPECT_EQ(named("bag"), "[1,2]\n[]\n\n");
}

TEST(ParquetShapes, ListsOfTwoLevelsNest) {
  const std::string file = file_of({list_a, group(Repeated, "inner", 1, Converted::List), leaf(Repeated, "e")},
                                   {{{0, 2, 1, 2, 0, 1}, {3, 3, 3, 3, 2, 2}, plain({1, 2, 3, 4})}});
  EXPECT_EQ(nested_rows(file), "[[1,2],[3,4]]\n[[],[]]\n");
  EXPECT_THAT(nested_rows(file, {Scalar::I32, {2, 2}}), testing::MatchesRegex(R"(\[\[1,2\],\[3,4\]\]
.*a list of lists of other lengths is not of type i32\[2, 2\].*)"));
  EXPECT_THAT(nested_rows(file, {Scalar::I32, {2, 0}}), testing::EndsWith("\n[[],[]]\n"));
}

TEST(ParquetShapes, MapsMayBeMisnamedOrHaveOnlyKeys) {
  const Chunk values{{0, 1, 0, 0}, {3, 2, 1, 0}, plain({7})};
  for (const Converted annotation : {Converted::Map, Converted::MapKeyValue}) {
    EXPECT_EQ(
        nested_rows(file_of({group(Optional, "a", 1, annotation), group(Repeated, "map", 2, Converted::MapKeyValue),
                             leaf(Required, "k"), leaf(Optional, "v")},
                            {two_none_null, values})),
        "{1:7,2:null}\n{}\n\n");
  }
  EXPECT_EQ(
      nested_rows(file_of({group(Optional, "a", 1, Converted::Map), group(Repeated, "map", 1), leaf(Required, "k")},
                          {two_none_null})),
      "[1,2]\n[]\n\n");
}

TEST(ParquetShapes, LeavesThatDisagreeAreDamage) {
  const std::vector<Chunk> others{{{0, 0, 1, 0}, {2, 2, 2, 0}, plain({1, 2, 3})},
                                  {{0, 1, 1, 0, 0}, {2, 2, 2, 1, 0}, plain({1, 2, 3})},
                                  {{0, 1, 0, 0}, {2, 2, 1, 2}, plain({1, 2, 3})}};
  for (const Chunk& other : others) {
    EXPECT_THAT(nested_rows(file_of({list_a, group(Repeated, "e", 2), leaf(Required, "x"), leaf(Required, "y")},
                                    {two_none_null, other})),
                testing::HasSubstr("the parts of column `a` disagree"));
  }
}

}  // namespace
}  // namespace cleave::io::parquet
