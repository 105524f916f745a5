#include "tests/runtime/io/reading.hpp"

namespace cleave::io {
namespace {

TEST_F(Texts, ARowIsNotTakenForTheHeader) {
  const std::string lacks = "f:1: error: the header has no column for `b`";
  expect({words[1]}, "f", "x,y\n1,B\n2,C\n", "failed", lacks);
  expect({words[1]}, "f", ",y\n1,B\n2,C\n", "failed", lacks);
  expect({words[1]}, "f", "x,y\n1,c;b;d\n2,e\n", "failed", lacks);
  expect({words[1]}, "f", "x,y\n1,\"c\nb\nd\"\n", "failed", lacks);
  expect_hint(numbers, "f", "a,c\n1,2\na,b\n3,4\n", "skip=2", "{'a':3,'b':4}");
  expect_hint(numbers, "f", "a,c\n1,2\n\na,b,c\n3,4,5\n", "skip=3", "{'a':3,'b':4}");
  expect(words, "f", "Title,\nMade today\n\na,b\nx,y\n", "{'a':'x','b':'y'}");
  expect(words, "f", "Sales, by day\na,b\nx,y\n", "{'a':'x','b':'y'}");
  expect({words[0], numbers[1]}, "f", "Year,2024\n\na,b\nx,1\n", "{'a':'x','b':1}");
  expect({words[1]}, "f", "x,y\n\n1,B\n\n2,C\n", "failed", lacks);
  expect(numbers, "f", "Made,today\nBy,me\na,b\n1,2\n", "{'a':1,'b':2}");
  expect({numbers[0]}, "f.jsonl?skip=1", "note\n{\"a\":1}", "{'a':1}");
}

TEST_F(Texts, TheHintWithoutAHeaderWorks) {
  expect_hint(numbers, "f", "1,2\n", "header=no", "{'a':1,'b':2}");
  expect_hint(numbers, "f", "1;2\n", "header=no&sep=;", "{'a':1,'b':2}");
  expect_hint({{"x", {Scalar::I64, {3}}}}, "f", "p,q,r\n1,2,3\n", "header=no&skip=1", "{'x':[1,2,3]}");
  expect(numbers, "f", "1,2,3\n", "failed", "or have `cleave schema` declare every column");
  expect(numbers, "f?header=no", "1,2,3\n", "failed", "declare a field for every cell");
}

}  // namespace
}  // namespace cleave::io
