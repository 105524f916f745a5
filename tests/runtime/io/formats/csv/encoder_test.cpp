#include <fmt/format.h>

#include <random>

#include "tests/runtime/io/reading.hpp"

namespace cleave::io {
namespace {

TEST_F(Reading, WhatIsWrittenReadsBack) {
  std::string text;
  for (int row = 0; row < 9000; ++row) text += "\"say \"\"" + std::to_string(row) + "\"\", twice\",0.1\n";
  save("f", text);
  const auto source = open_source("f?header=no", pair, 1'000'000, wake);
  await();
  const ParsedSplit parsed = Parser(pair).parse(*source->next(), 0);
  for (const std::string address : {"o.tsv?header=no", "o.jsonl.gz"}) {
    const auto sinks = open_sinks({{address, pair}}, wake);
    std::string rows;
    std::vector<std::size_t> ends;
    for (const columns::Batch& batch : parsed.batches) make_encoder(address, pair)->encode(batch, rows, ends);
    EXPECT_EQ(ends.size(), 9000U);
    sinks[0]->write(rows);
    finish(*sinks[0]);
    EXPECT_TRUE(read(address, pair) == read("f?header=no", pair)) << address;
  }
}

TEST(CsvEncoder, ATextIsQuotedWhereverItsMarkStands) {
  const auto encoder = make_encoder("o.csv", {{"a", {Scalar::Str}}});
  const auto written = [&](const std::string& text) {
    const columns::Batch batch{1, {columns::Column::make({Scalar::Str}, 1)}};
    *batch.columns[0].as<columns::Text>() = columns::Text(text);
    std::string out;
    std::vector<std::size_t> ends;
    encoder->encode(batch, out, ends);
    return out;
  };
  for (std::string bare = "b"; bare.size() < 50; bare += static_cast<char>('a' + bare.size() % 26)) {
    ASSERT_EQ(written(bare), bare + "\n");
    for (std::size_t at = 0; at <= bare.size(); ++at) {
      for (const std::string mark : {",", "\n", "\r", "\""}) {
        ASSERT_EQ(written(std::string(bare).insert(at, mark)),
                  '"' + std::string(bare).insert(at, mark == "\"" ? mark + mark : mark) + "\"\n");
      }
    }
  }
}

TEST_F(Texts, WhateverIsWrittenReadsBack) {
  const std::vector<std::string> texts = {"null",    R"("")",        R"("a")",      R"("b")",      R"("NA")",
                                          R"(" ")",  R"("\t")",      R"("x\ny,z")", R"("x\n1,z")", R"("x\ny\tz")",
                                          R"("-1")", R"("\ufeffa")", R"("\"")",     R"("x\r")"};
  const std::vector<std::string> integers = {"null", "1", "-1"};
  const ir::Field a = optional("a", Scalar::Str);
  const ir::Field b = optional("b", Scalar::Str);
  const ir::Field n = optional("n", Scalar::I64);
  std::mt19937 random(1);
  for (const Fields& fields :
       {Fields{a}, Fields{n}, Fields{a, b}, Fields{n, a}, Fields{a, {"v", {Scalar::I64, {2}, true}}}}) {
    std::string json;
    for (int row = 0; row < 1500; ++row) {
      for (const ir::Field& field : fields) {
        const auto& values = field.type.scalar == Scalar::Str ? texts : integers;
        std::string value = values[random() % values.size()];
        if (field.type.is_array() && value != "null") value = fmt::format("[{},2]", value);
        json += fmt::format("{}\"{}\":{}", &field == fields.data() ? '{' : ',', field.name, value);
      }
      json += "}\n";
    }
    save("in.jsonl", json);
    const std::string rows = run("in.jsonl", fields, {}).rows;
    ASSERT_EQ(std::ranges::count(rows, '\n'), 1500);
    for (const std::string address :
         {"o.csv", "o.tsv", "o.csv?null=NA", "o.csv?null=-1", "o.csv?header=no", "o.csv?sep=space&null=NA"}) {
      std::string text;
      std::vector<std::size_t> ends;
      for (const Split& split : splits_of("in.jsonl", fields, 1'000'000)) {
        for (const auto& batch : Parser(fields).parse(split, 0).batches)
          make_encoder(address, fields)->encode(batch, text, ends);
      }
      const auto sinks = open_sinks({{address, fields}}, wake);
      sinks[0]->write(text);
      finish(*sinks[0]);
      const Outcome back = run(address, fields, {});
      EXPECT_TRUE(back.rows == rows) << address << " from " << fields.front().name << fields.size() << back.messages;
    }
  }
  EXPECT_THROW(make_encoder("o.csv?sep=space", {a}), ProgramError);
  EXPECT_THROW(make_encoder("o.csv?null=a,b", {a}), ProgramError);
}

}  // namespace
}  // namespace cleave::io
