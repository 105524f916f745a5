#include "tests/runtime/io/reading.hpp"

namespace cleave::io {
namespace {

using namespace std::string_literals;

TEST_F(Variants, NumbersAndKeys) {
  expect_rows(count,
              {{"f", "n\n3.0\n\u22124\u00a0\n3.000\n", "2 3\n3 -4\n4! field `n`: \"3.000\" is not of type i64\n"},
               {"f?decimal=,", "n\n3.000\n-1\u202f234\u202f567,00\n", "2 3000\n3 -1234567\n"},
               {"f.jsonl?bad=skip", "{\"n\":3.0}\n{\"n\":3.5}\n{\"n\":1e17}",
                "1 3\n2! field `n`: \"3.5\" is not of type i64\n3! field `n`: \"1e17\" is not of type i64\n"}});
  const auto refused = [](const std::string& text) { return "! field `price`: \"" + text + "\" is not of type f64\n"; };
  expect_rows({sale[0]}, {{"f?decimal=.&sep=;&bad=skip", "price\n1,234.5\n12'345\n1,5\n0,123\n1234,567\n1,234 567\n",
                           "2 1234.5\n3 12345.0\n4" + refused("1,5") + "5" + refused("0,123") + "6" +
                               refused("1234,567") + "7" + refused("1,234 567")},
                          {"f?decimal=,", "price\n1.234,5\n1,234\n1.5\n", "2 1234.5\n3 1.234\n4" + refused("1.5")}});
  expect_rows(sale, {{"f.jsonl", R"({"Price":1,"shopName":"x"})", "1 1.0,x\n"},
                     {"f.jsonl", R"({"_price":1,"Shop Name":"x","shop_name":"y"})", "1 ,y\n"}});
  expect_rows({{"N", {Scalar::I64, {}, true}}, count[0]}, {{"f.jsonl", R"({"n":1})", "1 ,1\n"}});
}

TEST_F(Variants, MessagesNameWhatSettlesIt) {
  expect_endings(
      count, {{"f?bad=skip", "\xff\xfen\0"s, "f: error: this is UTF-16 text; add `encoding=utf-16`"},
              {"f.json", "\0[\0]"s, "if this is UTF-16 text, add `encoding=utf-16be`"},
              {"f", "n\xb0\n", "as in `encoding=windows-1252` or `encoding=utf-16le`"},
              {"f.xlsx", "PK\x03\x04\x14", "as .xlsx, .ods and .npz files are; unpack it, or save the sheet as CSV"},
              {"f.npy", "PK\x03\x04\x14", "as .xlsx, .ods and .npz files are; unpack it, or save the sheet as CSV"},
              {"f", "PAR1\x15\x04", "this is a Parquet file; add `format=parquet`"},
              {"f", "\x1f\x8b\x08", "this is gzip data; end its name in .gz, or pipe it through `gzip -dc`"},
              {"f", "{\"n\":1}\n", "for JSON objects add `format=jsonl`"},
              {"f.jsonl", "{\"n\":1}\n{\n\"n\":1}", "put each object on one line, as with `jq -c .`"},
              {"f.json", "// note\n[]",
               "remove the text before its `[`, pass over its lines with `skip=`, or name the file's `format=`"},
              {"f", "n\n1\nn\n", "a second header; to read several files, name them with a glob"},
              {"f?header=no", "N\n1\n", "a header; leave out `header=no`, or pass over such rows with `bad=skip`"},
              {"f", "n,m\n# note\n", "to pass over such lines add `comment=#`"},
              {"f", "n\nN/A\n", "if it means null, add `null=N/A` and a `?` to the type"},
              {"f", "n\n1.234\n", "declare the field as f64, or add `decimal=,` if a point marks thousands"}});
  expect_endings({sale[0]}, {{"f?sep=;", "price\n1,5\n", "for decimal commas add `decimal=,`"},
                             {"f?sep=;", "price\n1,234\n", "or `decimal=,`, to tell thousands from fractions"},
                             {"f?sep=;", "price\n1,234.5\n", "name the decimal mark with `decimal=.`"},
                             {"f", "price\n$5\n", "declare the field as str and convert it with `replace`"}});
  expect_endings({{"t", {Scalar::Time}}},
                 {{"f", "t\n01/02/2024\n", "give its format: `time=%d/%m/%Y` or `time=%m/%d/%Y`"},
                  {"f", "t\n31.01.24 14:00\n", "give its format: `time=%d.%m.%y %H:%M` or `time=%y.%m.%d %H:%M`"},
                  {"f", "t\n1/31/2024 2:00 PM\n", "give its format: `time=%m/%d/%Y %I:%M %p`"},
                  {"f", "t\n45322\n", "or save a spreadsheet's day numbers as dates"}});
}

}  // namespace
}  // namespace cleave::io
