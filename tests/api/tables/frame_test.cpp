// What each kind of column gives, and what is refused. The reference reads them, since it has the workers' decoder.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <chrono>
#include <cmath>
#include <span>

#include "runtime/io/formats/arrow/builder.hpp"
#include "tests/api/support.hpp"
#include "tests/api/tables/arrow_arrays.hpp"

namespace cleave::handmade {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using Values = std::vector<Value>;

Table pass_through(const std::string& fields, const Frame& frame) {
  return run(Program::from_text("input rows { " + fields + " }\noutput rows"), {{"rows", frame}}, {.reference = true})
      .tables.at(0)
      .second;
}

Values read_as(const std::string& type, const Array& column) {
  Producer producer({structs({column.named("x")})});
  return pass_through("x: " + type, Frame(producer.stream())).values(0);
}

template <class Given>
Values read_added(const std::string& type, Given column) {
  Frame frame;
  frame.add("x", std::move(column));
  return pass_through("x: " + type, frame).values(0);
}

template <class Thrown = RunFailure>
std::string refusal_as(const std::string& type, const Array& column) {
  return message_of<Thrown>([&] { read_as(type, column); });
}

TEST(FrameColumns, NumbersConvertIfTheyFit) {
  EXPECT_EQ(read_as("i64", fixed<std::int8_t>("c", {-128, 127})), (Values{-128, 127}));
  EXPECT_EQ(read_as("f32", fixed<std::uint16_t>("S", {65535})), (Values{65535.0}));
  EXPECT_EQ(read_as("bool", fixed<std::uint8_t>("C", {0, 1})), (Values{false, true}));
  EXPECT_EQ(read_as("f64", fixed<std::uint16_t>("e", {0xc100})), (Values{-2.5}));
  EXPECT_EQ(read_as("i32", fixed<double>("g", {-7.0})), (Values{-7}));
  EXPECT_EQ(read_as("decimal(3)", fixed<__int128>("d:38,2", {-150})), (Values{Decimal{-1500, 3}}));
  EXPECT_EQ(read_as("decimal(1)", fixed<__int128>("d:50,2,256", {-150, -1}).sliced(0, 1)), (Values{Decimal{-15, 1}}));
  EXPECT_EQ(read_as("f64", fixed<std::int32_t>("d:9,1,32", {25})), (Values{2.5}));
  EXPECT_TRUE(std::isnan(read_as("f64?", fixed<double>("g", {NAN})).at(0).as_float()));
  EXPECT_EQ(refusal_as("i64", fixed<std::uint64_t>("L", {1, UINT64_MAX})),
            "rows, row 2: error: field `x`: 18446744073709551615 does not fit the type i64; declare another type, or "
            "pass over such rows with RunOptions::skip_bad_rows");
}

TEST(FrameColumns, TimesBecomeMicroseconds) {
  EXPECT_EQ(read_as("time", fixed<std::int64_t>("tss:", {-2})), (Values{Time(-2s)}));
  EXPECT_EQ(read_as("time", fixed<std::int64_t>("tsm:Asia/Tokyo", {5})), (Values{Time(5ms)}));
  EXPECT_EQ(read_as("time", fixed<std::int64_t>("tsn:UTC", {-1, 1999})), (Values{Time(-1us), Time(1us)}));
  EXPECT_EQ(read_as("time", fixed<std::int32_t>("tdD", {-1})), (Values{Time(-24h)}));
  EXPECT_EQ(read_as("time", fixed<std::int64_t>("tdm", {86'400'000})), (Values{Time(24h)}));
  EXPECT_EQ(read_as("duration", fixed<std::int64_t>("tDs", {90})), (Values{90s}));
  EXPECT_EQ(read_as("duration", fixed<std::int32_t>("ttm", {7})), (Values{7ms}));
  EXPECT_THAT(refusal_as("time", fixed<std::int64_t>("tss:", {INT64_MAX})), HasSubstr("does not fit the type time"));
}

TEST(FrameColumns, WhatANullCoversIsIgnored) {
  EXPECT_EQ(read_as("i32?", fixed<std::int64_t>("l", {INT64_MAX, 2}).valid({false, true})), (Values{nullptr, 2}));
  EXPECT_EQ(read_as("f64?", texts("u", {"\xff", "1.5"}).valid({false, true})), (Values{nullptr, 1.5}));
  EXPECT_EQ(read_as("str?", encoded(fixed<std::int8_t>("c", {-9, 1, 0}).valid({false, true, true}),
                                    texts("U", {"", "b"}).valid({false, true}))),
            (Values{nullptr, "b", nullptr}));
  for (const char* type : {"str?", "time?", "f64[2]?"}) EXPECT_EQ(read_as(type, {"n", 1, {}}), (Values{nullptr}));
  EXPECT_EQ(refusal_as("i64", fixed<std::int64_t>("l", {1, 2}).valid({true, false})),
            "rows, row 2: error: field `x` has no value; declare it as `i64?` to allow null");
}

TEST(FrameColumns, TextMustBeUtf8) {
  for (const char* format : {"u", "U", "z", "vu"}) {
    // Together the two halves would be one letter.
    EXPECT_THAT(refusal_as("str", texts(format, {"é", "\xc3", "\xa9"})), testing::ContainsRegex("row 2.*is not UTF-8"));
    EXPECT_THAT(refusal_as("str", texts(format, {"longer than a view \xff"})), HasSubstr("is not UTF-8"));
  }
  EXPECT_EQ(read_as("str", encoded(fixed<std::int32_t>("i", {1}), texts("u", {"\xff", "b"}))), (Values{"b"}));
}

TEST(FrameColumns, ListsAreArraysOrJson) {
  const Array six = fixed<std::int16_t>("s", {1, 2, 3, 4, 5, 6});
  const Values pairs{Values{3, 4}, Values{5, 6}};
  EXPECT_EQ(read_as("i64[2]", fixed_lists(2, six).sliced(1, 2)), pairs);
  EXPECT_EQ(read_as("i64[2, 2]?", lists({0, 1, 3}, fixed_lists(2, six)).valid({false, true})),
            (Values{nullptr, pairs}));
  EXPECT_THAT(refusal_as("i64[2]", lists({0, 2, 5}, six)), HasSubstr("row 2: error: field `x`: a list of length 3"));
  EXPECT_THAT(refusal_as("i64[2]", lists({0, 2}, six.valid({true, false}))), HasSubstr("a list with a null in it"));
  const Array entries = structs({six.sliced(0, 2).named("k"), texts("vu", {"a", "b"}).valid({true, false}).named("v")});
  EXPECT_EQ(read_as("str", lists({0, 0, 2}, entries)), (Values{"[]", R"([{"k":1,"v":"a"},{"k":2,"v":null}])"}));
  EXPECT_EQ(read_as("str", lists({0, 2}, entries, "+m")), (Values{R"({"1":"a","2":null})"}));
}

TEST(FrameColumns, FieldsFindMembersAndNumberedColumns) {
  const Array two = fixed<double>("g", {1, 2});
  Producer producer({structs({two.named("P 1"), Array{"+us:0", 2}.named("unread"), two.sliced(0, 2).named("p0"),
                              structs({two.named("age")}).valid({false, true}).named("user")})});
  const Frame frame(producer.stream());
  const Table table = pass_through("`user.age`: i32?, p: f64[2]", frame);
  EXPECT_EQ(table.values(0), (Values{nullptr, 2}));
  EXPECT_EQ(table.values(1), (Values{Values{1.0, 1.0}, Values{2.0, 2.0}}));
  const auto refusal = [&](const char* fields) { return message_of<BadRow>([&] { pass_through(fields, frame); }); };
  EXPECT_THAT(refusal("height: f64"), HasSubstr("rows: error: the frame has no column for `height`: it has "));
  EXPECT_THAT(refusal("p0: time"), HasSubstr("column `p0` cannot be read as `p0: time`: it holds floats"));
  EXPECT_THAT(refusal("unread: str"), HasSubstr("does not read Arrow's format `+us:0`"));
}

TEST(FrameColumns, InvalidArraysAreRefused) {
  const Array three = fixed<double>("g", {1, 2, 3});
  EXPECT_THAT(refusal_as("str", lists({0, 3, 1, 3}, three)), HasSubstr("offsets go backwards"));
  EXPECT_THAT(refusal_as("str", lists({0, 4}, three)), HasSubstr("an offset is out of range"));
  EXPECT_THAT(refusal_as("f64", encoded(fixed<std::int8_t>("c", {3}), three)), HasSubstr("outside its dictionary"));
  EXPECT_THAT(refusal_as("f64", encoded(fixed<std::int8_t>("c", {-1}), three)), HasSubstr("outside its dictionary"));
  Array views = texts("vu", {"longer than a view"});
  views.buffers[1][12] = 1;
  EXPECT_THAT(refusal_as("str", views), HasSubstr("the view of a text is out of range"));
  EXPECT_THAT(refusal_as<BadCall>("f64[2]", fixed_lists(2, three).sliced(0, 2)), HasSubstr("longer than its child"));
  EXPECT_THAT(refusal_as<BadCall>("f64", {"g", 1}), HasSubstr("has 1 buffers"));
}

TEST(FrameColumns, EveryStructIsReleasedOnce) {
  const Array chunk = structs({fixed<double>("g", {1}).named("x")});
  Producer producer({chunk, chunk.sliced(0, 0), chunk});
  {
    const Frame frame(producer.stream());
    EXPECT_EQ(pass_through("x: f64", frame).rows(), 2U);
    EXPECT_EQ(producer.unreleased(), 2);
  }
  producer.fail_after(1);
  EXPECT_THAT(message_of<BadCall>([&] { const Frame frame(producer.stream()); }), HasSubstr("the disk is on fire"));
  EXPECT_EQ(producer.unreleased(), 0);
}

TEST(FrameColumns, ValuesGetOneType) {
  EXPECT_EQ(read_added("f32?", Values{1, nullptr, 0.1}), (Values{1.0, nullptr, 0.1F}));
  EXPECT_EQ(read_added("decimal(2)", Values{Decimal{15, 1}, 2}), (Values{Decimal{150, 2}, Decimal{200, 2}}));
  const Values flags{Values{true, false}, nullptr};
  EXPECT_EQ(read_added("bool[2]?", flags), flags);
  EXPECT_EQ(read_added("time", Values{}), Values{});
  EXPECT_THAT(message_of<BadCall>([] { read_added("str", Values{1, "a"}); }), HasSubstr("column `x`, row 2: text"));
  Frame frame;
  frame.add("a", Values{1});
  EXPECT_THAT(message_of<BadCall>([&] { frame.add("b", Values{}); }), HasSubstr("column `b` has the length 0"));
}

TEST(FrameColumns, TensorsHaveAnyLayout) {
  const std::vector<std::int64_t> six{1, 2, 3, 4, 5, INT64_MIN};
  EXPECT_EQ(read_added("i64[2]", Tensor{&six[4], "<i8", {2, 2}, {-8, -24}}), (Values{Values{5, 2}, Values{4, 1}}));
  EXPECT_EQ(read_added("time?", Tensor{&six[4], "<M8[D]", {2}}), (Values{Time(120h), nullptr}));
  EXPECT_EQ(read_added("i32", Tensor{"\1\2", ">u2", {1}}), (Values{258}));
  EXPECT_EQ(read_added("str", Tensor{U"é€😀a\0\0", "<U3", {2}}), (Values{"é€😀", "a"}));
  EXPECT_THAT(message_of<BadCall>([&] { read_added("f64", Tensor{six.data(), "<c16", {1}}); }), HasSubstr("`<c16`"));
  const Frame unnamed(Tensor{six.data(), "<i8", {1, 3}});
  EXPECT_EQ(pass_through("id: i32, p: f64[2]", unnamed).values(1), (Values{Value(Values{2.0, 3.0})}));
  EXPECT_THAT(message_of<BadRow>([&] { pass_through("p: f64[2]", unnamed); }), HasSubstr("shape (1, 3)"));
}

TEST(TableExport, HasItsTypesWithoutRowsAndOutlastsTheTable) {
  Frame frame;
  for (const char* name : {"a", "b", "c", "d", "e"}) frame.add(name, Values{});
  ArrowArrayStream stream;
  pass_through("a: str?, b: time, c: duration, d: decimal(2), e: f32[3]", frame).export_stream(&stream);
  ArrowSchema schema;
  ASSERT_EQ(stream.get_schema(&stream, &schema), 0);
  stream.release(&stream);
  std::string described;
  for (const ArrowSchema* child : std::span(schema.children, schema.n_children)) {
    described += fmt::format("{} {} {}; ", child->name, child->format, child->flags);
  }
  EXPECT_EQ(described, "a u 2; b tsu:UTC 0; c tDu 0; d d:19,2 0; e +w:3 0; ");
  schema.release(&schema);
}

TEST(TableExport, AChunkEndsBeforeItsOffsetsOverflow) {
  const ir::Type type{ir::Scalar::Str};
  const columns::Batch batch{5, {columns::Column::make(type, 5)}};
  std::fill_n(batch.columns[0].as<columns::Text>(), 5, columns::Text("four"));
  io::arrow::Builder builder({{"x", type}}, 9);
  builder.append(batch);
  std::vector<std::int64_t> lengths;
  for (const io::arrow::Array& chunk : std::move(builder).finish()) lengths.push_back(chunk.length);
  EXPECT_THAT(lengths, testing::ElementsAre(2, 1, 2));
}

}  // namespace
}  // namespace cleave::handmade
