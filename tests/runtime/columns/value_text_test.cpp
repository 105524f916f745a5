#include "runtime/columns/value_text.hpp"

#include <gtest/gtest.h>

#include <charconv>
#include <cmath>
#include <random>

namespace cleave::columns {
namespace {

template <class Value>
std::string spell(Scalar scalar, Value value) {
  std::string text;
  format_scalar(text, scalar, &value);
  return text;
}

TEST(Spelling, FloatsAreShortestAndLookLikeFloats) {
  const std::pair<double, const char*> cases[] = {
      {1, "1.0"},       {-0.0, "-0.0"},  {0.1, "0.1"},        {1e15, "1000000000000000.0"}, {1e16, "1e+16"},
      {1e-4, "0.0001"}, {1e-5, "1e-05"}, {-INFINITY, "-inf"}, {1.5e300, "1.5e+300"},        {-NAN, "nan"}};
  for (const auto& [value, text] : cases) {
    EXPECT_EQ(spell(Scalar::F64, value), text);
    if (value < 1e38) {
      EXPECT_EQ(spell(Scalar::F32, static_cast<float>(value)), text);
    }
  }
}

TEST(Spelling, ShortNumbersAndTheirNeighboursMatchTheStandardLibrary) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 100'000; ++trial) {
    const auto power = [&](int most) { return std::pow(10.0, static_cast<double>(random() % (most + 1))); };
    const auto bound = static_cast<std::int64_t>(power(15));
    const std::int64_t size = trial % 4 == 0 ? bound - trial / 4 % 2 : static_cast<std::int64_t>(random() % bound);
    const std::int64_t whole = random() % 2 == 0 ? size : -size;
    ASSERT_EQ(spell(Scalar::I64, whole), std::to_string(whole));
    const double decimal = static_cast<double>(whole) / power(8);
    for (const double value : {decimal, std::nextafter(decimal, 0)}) {
      if (std::abs(value) < 1e-4) continue;
      char text[longest_scalar];
      std::string expected(text, std::to_chars(text, std::end(text), value, std::chars_format::fixed).ptr);
      if (expected.find('.') == std::string::npos) expected += ".0";
      ASSERT_EQ(spell(Scalar::F64, value), expected);
    }
  }
}

TEST(Spelling, IntegersOfEveryLengthMatchTheStandardLibrary) {
  std::vector<std::int64_t> values{INT64_MIN, INT64_MAX};
  for (std::int64_t power = 1; power < INT64_MAX / 10;) {
    power *= 10;
    values.insert(values.end(), {power - 1, power, -power - 7, power / 7 * 6});
  }
  for (const std::int64_t value : values) {
    std::string text(longest_scalar, ' ');
    text.resize(put_scalar(text.data(), Scalar::I64, &value) - text.data());
    EXPECT_EQ(text, std::to_string(value));
  }
}

TEST(Spelling, NumbersAllowBlanksAndAPlusOnly) {
  EXPECT_EQ(parse_f64(" +3.5e0\t"), 3.5);
  EXPECT_EQ(parse_i64("-9223372036854775808"), INT64_MIN);
  for (const char* text : {"", "+", "+-1", "1 2", "1,5", "0x10"})
    EXPECT_FALSE(parse_f64(text) || parse_i64(text)) << text;
  EXPECT_FALSE(parse_i32("2147483648"));
}

TEST(Spelling, TimesInEveryForm) {
  const auto read = [](const char* text, const char* format) {
    const auto time = format == nullptr ? parse_time(text) : parse_time(text, format);
    return time ? spell(Scalar::Time, *time) : "none";
  };
  const std::array<const char*, 3> cases[] = {
      {"2001-01-31", nullptr, "2001-01-31T00:00:00Z"},
      {"2001/01/31 14:00", nullptr, "2001-01-31T14:00:00Z"},
      {"Jan 31 2001", nullptr, "2001-01-31T00:00:00Z"},
      {"1970-01-01T01:29:59.5+01:30", nullptr, "1969-12-31T23:59:59.500000Z"},
      {"31 January 2001 12:05 am", nullptr, "2001-01-31T00:05:00Z"},
      {"1-Feb-2001 2:00:01PM +01:00", nullptr, "2001-02-01T13:00:01Z"},
      {"2001-01-31 13:00 PM", nullptr, "none"},
      {"31-Jan-01", nullptr, "none"},
      {"31/01/01", "%d/%m/%Y", "none"},
      {"31/01/0001", "%d/%m/%Y", "0001-01-31T00:00:00Z"},
      {"2001-02-29", nullptr, "none"},
      {"2001-01-31T24:00", nullptr, "none"},
      {"31/01/2001 02:00:01.25 PM", "%d/%m/%Y %I:%M:%S.%f %p", "2001-01-31T14:00:01.250000Z"},
      {"31/02/2001", "%d/%m/%Y", "none"},
      {"2001-01-31T14", nullptr, "2001-01-31T14:00:00Z"},
      {"20010131T1430+01", nullptr, "2001-01-31T13:30:00Z"},
      {"2001-01-31 14", nullptr, "none"},
      {"2001-01-31T14:30.5", nullptr, "none"},
      {"2001-01-31 14:00 GMT", "%F %R %Z", "2001-01-31T14:00:00Z"},
      {"2001-01-31 14:00 EST", "%F %R %Z", "none"},
      {"2001-01-31 14:00 -0500 EST", "%F %R %z %Z", "2001-01-31T19:00:00Z"},
      {"2024-W10-3", "%Y-W%W-%u", "2024-03-06T00:00:00Z"},
      {"2024-W10-3", "%G-W%V-%u", "none"},
      {"2024-03-06 W10 066", "%F W%V %j", "2024-03-06T00:00:00Z"},
      {"2024-066", "%Y-%j", "2024-03-06T00:00:00Z"},
      {"2001-01-31 02:05 PM", "%F %H:%M %p", "2001-01-31T14:05:00Z"},
      {"2001-01-31 12:05:00 AM GMT", "%F %T %p %Z", "2001-01-31T00:05:00Z"},
      {"2001-01-31 14:05 PM", "%F %R %p", "2001-01-31T14:05:00Z"},
      {"2001-01-31 09:05", "%F %I:%M", "2001-01-31T09:05:00Z"},
      {"1/2/2024 100%", "%-d/%-m/%Y 100%%", "2024-02-01T00:00:00Z"},
      {"01/02/2024", "%d/%M/%Y", "none"},
      {"15.01.2024", nullptr, "2024-01-15T00:00:00Z"},
      {"1. 2. 2024, 14:30", nullptr, "2024-02-01T14:30:00Z"},
      {"2024.01.15", nullptr, "2024-01-15T00:00:00Z"},
      {"01.15.2024", nullptr, "none"},
      {"15.01.24", nullptr, "none"},
      {"15/01/2024", nullptr, "none"},
      {"Mon, 15 Jan 2024 10:00:00 +0100", nullptr, "2024-01-15T09:00:00Z"},
      {"Sept. 5, 2024, 2:00 PM", nullptr, "2024-09-05T14:00:00Z"},
      {"2016-12-31T23:59:60Z", nullptr, "2017-01-01T00:00:00Z"},
      {"2017-01-01T05:29:60.5+05:30", nullptr, "2017-01-01T00:00:00.500000Z"},
      {"31/12/2016 23:59:60", "%d/%m/%Y %T", "2017-01-01T00:00:00Z"},
      {"2016-12-31T12:30:60Z", nullptr, "none"},
      {"2016-12-31 23:59:61", "%F %T", "none"},
      {"1700000000 +0100", "%s %z", "2023-11-14T22:13:20Z"},
      {"-1.25 CET", "%s.%f %Z", "1969-12-31T23:59:58.750000Z"},
      {"2024-01-02 3:04 PM", "%F %-H:%M %p", "2024-01-02T15:04:00Z"},
      {"2024-01-02 12:04:05 am", "%F %X %^p", "2024-01-02T00:04:05Z"},
      {"3PM15 01 2024", "%OH%p%d %m %Y", "2024-01-15T15:00:00Z"},
      {"2024-01-02 03:04:05 PM", "%F %r", "2024-01-02T15:04:05Z"},
      {"2024-01-02 14:05 AM", "%F %R %p", "none"},
      {"2024-01-02 14:05 EST", "%F %R %^Z", "none"},
      {"2024-01-02 14:05 GMT+0100", "%F %R %Z%z", "2024-01-02T13:05:00Z"},
      {"2024-01-02 14:05 -0300 -03", "%F %R %z %Z", "2024-01-02T17:05:00Z"},
      {"2024-01-02 14:05:06.789", "%F %T.%3f", "2024-01-02T14:05:06.789000Z"},
      {"253402300799", "unix", "9999-12-31T23:59:59Z"},
      {"1700000000000", "unix", "none"},
      {"1700000000000", "%s", "none"},
      {"1700000000000000", "unix_ms", "none"},
      {"-1.5", "unix", "1969-12-31T23:59:58.500000Z"},
      {"1000", "unix_ms", "1970-01-01T00:00:01Z"}};
  for (const auto& [text, format, expected] : cases) EXPECT_EQ(read(text, format), expected) << text;
}

TEST(Spelling, AnInputsFormatLeavesRoomOnlyForWhatCannotContradictIt) {
  const std::array<const char*, 3> cases[] = {{"2024-01-02", "%d/%m/%Y", "2024-01-02T00:00:00Z"},
                                              {"2 Jan 2024", "%Y-%d-%m", "2024-01-02T00:00:00Z"},
                                              {"2024-01-02T03:00Z", "unix_ms", "2024-01-02T03:00:00Z"},
                                              {"2024-01-15", "%Y-%d-%m", "none"},
                                              {"15.01.2024", "%m.%d.%Y", "none"},
                                              {"15.01.2024 2:00 PM", "%m.%d.%Y", "none"},
                                              {"20240115", "%m%d%Y", "none"},
                                              {"1700000000", "unix_ms", "none"}};
  for (const auto& [text, format, expected] : cases) {
    const auto time = parse_time_cell(text, format);
    EXPECT_EQ(time ? spell(Scalar::Time, *time) : "none", expected) << text;
  }
}

TEST(Spelling, AdviceOnTimesOffersEveryReading) {
  const std::array<const char*, 3> cases[] = {
      {"24-03-15", "", "give its format: `time=%d-%m-%y` or `time=%y-%m-%d`"},
      {"01/02/03", "", "give its format: `time=%d/%m/%y` or `time=%m/%d/%y` or `time=%y/%m/%d`"},
      {"24-Mar-15", "", "give its format: `time=%d-%b-%y` or `time=%y-%b-%d`"},
      {"240315", "", "give its format: `time=%d%m%y` or `time=%y%m%d`; if it counts from 1970"},
      {"20240315143000", "", "give its format: `time=%Y%m%d%H%M%S`; if it counts from 1970"},
      {"1700000000000", "unix", "for milliseconds give `time=unix_ms`"},
      {"1700000000", "unix_ms", "for seconds give `time=unix`"},
      {"1700000000000000", "unix_ms", "without the digits below a millisecond"}};
  for (const auto& [text, format, expected] : cases) {
    const std::string hint = time_hint(text, format);
    EXPECT_NE(hint.find(expected), std::string::npos) << hint;
  }
}

TEST(Spelling, EveryTimeAndDurationReadsBack) {
  EXPECT_EQ(spell(Scalar::Duration, std::int64_t{90'500'000}), "90.5s");
  EXPECT_EQ(parse_duration("1h30m"), 5'400'000'000);
  std::mt19937_64 random(1);
  std::vector<std::int64_t> values = {INT64_MIN, INT64_MAX, 0, -1};
  for (int index = 0; index < 2000; ++index) values.push_back(static_cast<std::int64_t>(random()) >> index % 64);
  for (const std::int64_t value : values) {
    ASSERT_EQ(parse_time(spell(Scalar::Time, value)), value);
    ASSERT_EQ(parse_duration(spell(Scalar::Duration, value)), value);
  }
}

TEST(Spelling, MessagesShowTextSafely) {
  EXPECT_EQ(describe_text("é\"\n\xff"), R"("é\"\n\xff")");
  EXPECT_EQ(describe_text(std::string(99, 'a')), '"' + std::string(60, 'a') + "...\"");
}

}  // namespace
}  // namespace cleave::columns
