#include <fmt/format.h>

#include "tests/runtime/io/reading.hpp"

namespace cleave::io {
namespace {

TEST_F(Texts, JsonOfRealWriters) {
  const auto expect_value = [&](const ir::Field& field, const std::string& row, const std::string& value) {
    // Enough rows for a pattern to be learnt.
    std::string text;
    std::string rows;
    for (int count = 0; count < 4; ++count) {
      text += row + "\n";
      rows += "{'" + field.name + "':" + value + "}";
    }
    expect({field}, "f.jsonl", text, rows);
  };
  const ir::Field x = {"x", {Scalar::F64}};
  expect_value(x, R"({"x":NaN})", "'nan'");
  expect_value(x, R"({"x":-Infinity})", "'-inf'");
  expect_value(x, R"({"x":-0})", "-0.0");
  expect_value(x, R"({"x":250000000000000000000})", "2.5e+20");
  expect_value(x, R"({"x":1,"y":0,"x":2},)", "2.0");
  expect_value(
      x,
      "{\"x\":1,\"y\":[1e999,NaN,\"\\ud83d\\q\xfc\t\"],\"z\":" + std::string(5000, '[') + std::string(5000, ']') + "}",
      "1.0");
  expect_value({"x", {Scalar::F32}}, R"({"x":1.00000005960464477539062500001})", "1.0000001");
  expect_value(words[0], R"({"a":1.10})", "'1.10'");
  expect_value(words[0], R"({"a": {"k": [1, true, " "]}})", R"('{\"k\":[1,true,\" \"]}')");
  expect_value(words[0], R"({"\u0061":"\ud83d\ude00\ud83d\u00e9"})", "'😀\ufffdé'");
  const ir::Field path = optional("a.b.c", Scalar::I64);
  expect_value(path, R"({"a":{"b":{"c":1}}})", "1");
  expect_value(path, R"({"a":{"b.c":2,"b":{"c":1}}})", "2");
  expect_value(path, R"({"a.b.c":3,"a":{"b":{"c":1}}})", "3");
}

TEST_F(Texts, KeysThatAreMissingOrAlike) {
  const Fields t = {optional("t", Scalar::I64)};
  expect(t, "f.jsonl", "{\"u\":1}\n{\"u\":1}\n", "{'t':null}{'t':null}", "no row has a key for `t`");
  expect(t, "f.jsonl", "{\"u\":1}\n{\"t\":null}\n", "{'t':null}{'t':null}");
  expect(t, "f.jsonl", "{\"T\":1}\n{\"t\":5,\"T\":2}\n", "{'t':null}{'t':5}", "f.jsonl:1: this row has no key `t`");
  const std::string late = "{\"T\":1,\"u\":\"" + std::string(70'000, 'u') + "\"}\n{\"t\":5,\"T\":2}\n";
  expect(t, "f.jsonl", late, "failed", "this row has both `t` and a key that differs");
}

TEST_F(Texts, JsonIsReadByWhatItHolds) {
  for (const std::string name : {"f.json", "f.jsonl"}) {
    for (const std::string text :
         {"[{\"a\":1},\n{\"a\":2}]", "\n{\"a\":1}\n{\"a\":2}\n", "{\n \"a\": 1\n}\n{\n \"a\": 2\n}\n",
          R"({"a":1}{"a":2})", "[{\"a\":1}]\n[]\n[{\"a\":2}]\n"}) {
      expect({numbers[0]}, name, text, "{'a':1}{'a':2}");
    }
  }
  expect({numbers[0]}, "f.json", R"({"rows":[{"a":1}]})", "failed", "add `rows=rows` for the array");
  expect({numbers[0]}, "f.json", "{\n\"a\":1}{", "failed", "the input ends inside a JSON object");
}

}  // namespace
}  // namespace cleave::io
