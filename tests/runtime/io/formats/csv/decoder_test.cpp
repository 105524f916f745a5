#include <random>

#include "tests/runtime/io/reading.hpp"

namespace cleave::io {
namespace {

TEST_F(Reading, AnySplitSizeGivesTheSameRows) {
  const std::string pieces[] = {"x,1\n",
                                "a longer station,-2.5\r\n",
                                "\"q\nx,1\n\"\"\",3\n",
                                "\n",
                                ",\n",
                                "#\"\n",
                                "5\",4\n",
                                "\"a,b\",\"\"\r\n",
                                "x,y\n",
                                "1,2,3\n",
                                "\"\n\",1\n",
                                '"' + std::string(5000, '\n') + "\",6\n"};
  std::mt19937 random(1);
  for (int round = 0; round < 24; ++round) {
    std::string text = "a,b\n";
    for (int row = 0; row < 60; ++row) text += pieces[random() % (std::size(pieces) - (round % 8 == 0 ? 0 : 1))];
    save("f", text + (round % 2 == 0 ? "z,9" : "\"z,9\n\n"));
    const std::string address = round % 5 == 4 ? "f?comment=#" : "f?comment=#&bad=skip";
    const std::string whole = read(address, pair);
    for (const std::size_t rows : {round % 8 == 0 ? 50 : 1, 13}) {
      ASSERT_EQ(read(address, pair, rows), whole);
      ASSERT_EQ(read(address + "&encoding=ascii", pair, rows), whole);
    }
  }
  EXPECT_GT(wrong_guesses, 0);
}

// A split that is not UTF-8 is read record by record.
TEST_F(Reading, ALineOfTabsAndSpacesIsBlankInAnySplit) {
  save("f", "a\tb\n\t \n \t\n\t2\n\xff\t3\n");
  for (const std::string address : {"f?format=tsv&bad=skip", "f?format=tsv&bad=skip&comment=#"}) {
    const std::string whole = read(address, pair);
    EXPECT_TRUE(whole.starts_with("4 ")) << whole;
    EXPECT_EQ(read(address, pair, 1), whole);
  }
}

// A quote in each chunk keeps its records from being taken together.
TEST_F(Reading, WideRecordsReadAlikeWithAndWithoutQuotes) {
  const Fields fields = {
      {"a", {Scalar::Str}}, {"c", {Scalar::I64, {}, true}}, {"g", {Scalar::Str}}, {"h", {Scalar::Str}}};
  const std::string header = "a,b,c,d,e,f,g,h\n";
  const std::string oddities[] = {"\n",          ",,,,,,,\n",          ",,,,,,,\r\n",         header,
                                  "#,,1,,,,,\n", "1,2,3\n4,5,6,7,8\n", "1,2,3,4,5,6,7,8,9\n", "x,,y,,,,,\n"};
  std::mt19937 random(1);
  for (const std::string& oddity : oddities) {
    std::string bare = header;
    std::string quoted = header;
    for (int row = 0; row < 5000; ++row) {
      const std::string number = std::to_string(row);
      std::string rest = "," + number + ",,,,g" + number + (row % 3 == 0 ? ",h\r\n" : ",\n");
      if (random() % 700 == 0) rest += oddity;
      bare += "a" + number + ",b" + rest;
      quoted += "a" + number + ",\"b\"" + rest;
    }
    for (const std::string address : {"f?comment=#", "f?comment=#&bad=skip"}) {
      save("f", quoted);
      const std::string expected = read(address, fields);
      save("f", bare);
      EXPECT_EQ(read(address, fields), expected) << oddity;
      EXPECT_TRUE(!address.ends_with("skip") || expected.find("g4999") != std::string::npos);
    }
  }
}

TEST_F(Reading, QuotesCorrectTheGuess) {
  std::string text = "a,b\n";
  for (int row = 0; row < 300; ++row) text += "\"s\nx,1\nx,1\nx,1\nend\",2\n";
  save("f", text);
  EXPECT_EQ(read("f", pair, 23), read("f", pair));
  EXPECT_EQ(wrong_guesses, 0);
}

TEST_F(Texts, ARepeatedHeaderIsPassedOver) {
  const std::string warning = "warning: f:3: this line repeats the header";
  expect(numbers, "f",
         "a,b\n1,2\na,b\r\n3,4\n\xef\xbb\xbf"
         "a,b\n",
         "{'a':1,'b':2}{'a':3,'b':4}", warning);
  expect(words, "f", "a,b\na,bb\na,b\n\"a\",b\n", "{'a':'a','b':'bb'}{'a':'a','b':'b'}", warning);
  expect({words[0]}, "f", "a\na\n", "{'a':'a'}");
}

TEST_F(Texts, StrayQuotesSwallowNoRows) {
  const std::string text = "a,b\n1,\"x\n2,y\n3,z\"\n";
  expect_hint(mixed, "f", text, "quote=no", R"({'a':1,'b':'\"x'}{'a':2,'b':'y'}{'a':3,'b':'z\"'})");
  expect_hint(mixed, "f", text, "quote=yes", R"({'a':1,'b':'x\n2,y\n3,z'})");
  expect(mixed, "f", "a,b,c\n1,\"x,u\n2,y,v\"\n", "failed", "one row of 2 lines");
  expect(mixed, "f", "a,b\n1,\"x\ny,z\"\n", R"({'a':1,'b':'x\ny,z'})");
  expect(words, "f", "a,b\nAnn,\"1 Main St\nSalem, MA\"\n", R"({'a':'Ann','b':'1 Main St\nSalem, MA'})");
  expect_hint(mixed, "f", "a,b\n1,\"x \\\"y\\\" \\\\\"\n", "escape=\\", R"({'a':1,'b':'x \"y\" \\'})");
  expect_hint(mixed, "f", "a,b\n1,x\\,y\\\n2\n3,C:\\d\n", "escape=\\", R"({'a':1,'b':'x,y\n2'}{'a':3,'b':'C:\\d'})");
}

TEST_F(Texts, BlankLinesAndQuotedNulls) {
  const Fields lone = {optional("a", Scalar::I64)};
  const Fields both = {lone[0], optional("b", Scalar::Str)};
  expect(lone, "f", "a\n1\n\n2\n", "{'a':1}{'a':null}{'a':2}", "f:3: this blank line");
  expect(lone, "f?blank=row", "a\n1\n\n", "{'a':1}{'a':null}");
  expect(lone, "f?blank=skip", "a\n1\n\n", "{'a':1}");
  expect(both, "f", "a,b\n\n,\n", "{'a':null,'b':null}", "f:3: this line of separators");
  expect(numbers, "f", "a,b\n,\n", "");
  expect(both, "f?null=NA", "a,b\n\"NA\",\"NA\"\n\"\",\"\"\nNA,NA\n",
         "{'a':null,'b':'NA'}{'a':null,'b':''}{'a':null,'b':null}");
  expect(both, "f", "\"a\",\"b\"\n\"1\",\"\"\n", "{'a':1,'b':null}");
  expect(both, "f", "\"a\",\"b\"\n1,\"\"\n", "{'a':1,'b':''}");
}

}  // namespace
}  // namespace cleave::io
