#include <algorithm>
#include <array>

#include "runtime/io/formats/npy/npy.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/runtime/io/workbench.hpp"

namespace cleave::fuzz {
namespace {

using ir::Scalar;

/// The rows, bad rows and error of a file must be the same whole as in small splits, be they ranges or bytes.
std::string read_every_way(const std::string& name, const std::string& options, const io::Fields& fields,
                           std::string_view bytes) {
  const std::size_t rows = 1 + take_choice(bytes, 4);
  io::Workbench bench;
  io::Workbench::save(name, std::string(bytes));
  const auto read = [&](std::optional<std::size_t> split_rows, io::Splitting splitting) {
    return bench.collect(*io::open_source(name + options, fields, split_rows, bench.wake, {}, splitting), fields);
  };
  std::string whole = read({}, io::Splitting::Ranges);
  for (const io::Splitting splitting : {io::Splitting::Ranges, io::Splitting::Bytes}) {
    const std::string cut = read(rows, splitting);
    if (cut == whole) continue;
    throw InternalError("whole, the file gives\n" + whole + "\nbut in " +
                        (splitting == io::Splitting::Ranges ? "ranges\n" : "bytes\n") + cut);
  }
  return whole;
}

struct Declaration {
  io::Fields fields;
  const char* sample;
};

const std::array<Declaration, 6> csv_declarations{{
    {{{"a", {Scalar::Str}}, {"b", {Scalar::Str, {}, true}}},
     "a,b\nx,\n\"two\nlines\",\"say \"\"hi\"\"\"\r\n\n\"\",a text that is not short\n\xc3\xa9,\",\"\n"},
    {{{"a", {Scalar::Str}}},
     "\xef\xbb\xbf"
     "Title\n\nb;A\n1;x\n2;\"y;z\"\n# note\n3;NA"},
    {{{"i", {Scalar::I32}},
      {"n", {Scalar::I64, {}, true}},
      {"x", {Scalar::F64}},
      {"y", {Scalar::F32, {}, true}},
      {"p", {ir::decimal_of(2)}}},
     "i,n,x,y,p\n1,-9223372036854775808,1.5e-3,nan,-123456789.50\n-2147483648,,-0.0,,.5\n\"7\", 8 "
     ",12345678.25,-inf,1e3\n"},
    {{{"t", {Scalar::Time}}, {"d", {Scalar::Duration, {}, true}}, {"b", {Scalar::Bool}}},
     "t,d,b\n2024-02-29T23:59:59.5Z,90s,true\n1969-12-31 01:02:03+05:30,,0\n2024-01-01,250ms,FALSE\n"},
    {{{"v", {Scalar::F64, {2}}}, {"m", {Scalar::I32, {2, 1}, true}}},
     "v,m\n\"[1.5, 2]\",\"[[1],[2]]\"\n\"[0,-1e9]\",\n"},
    {{{"w", {Scalar::F64, {3}, true}}, {"w9", {Scalar::I32}}}, "w_2,w9,w_1,W 3\n1.5,9,2,3\n,9,,\n"},
}};

constexpr std::array csv_options{
    "",
    "?bad=skip",
    "?bad=skip&header=no",
    "?bad=skip&comment=#&null=NA",
    "?bad=skip&sep=;&decimal=,",
    "?bad=skip&sep=space",
    "?bad=skip&time=%d/%m/%Y",
    "?bad=skip&time=unix",
    "?bad=skip&encoding=latin1",
    "?bad=skip&quote=no",
    "?bad=skip&escape=\\",
    "?bad=skip&skip=1&blank=row",
};

std::string run_csv(std::string_view bytes) {
  const io::Fields& fields = csv_declarations[take_choice(bytes, csv_declarations.size())].fields;
  const char* const options = csv_options[take_choice(bytes, csv_options.size())];
  return read_every_way("in.csv", options, fields, bytes);
}

std::vector<std::string> csv_seeds() {
  std::vector<std::string> seeds;
  for (std::size_t index = 0; index < csv_declarations.size(); ++index) {
    for (const char options : {'\0', '\1'}) {
      seeds.push_back(std::string{static_cast<char>(index), options, '\0'} + csv_declarations[index].sample);
    }
  }
  return seeds;
}

/// The samples are lines of JSON Lines.
const std::array<Declaration, 6> json_declarations{{
    {{{"u.n", {Scalar::I64, {}, true}}, {"v", {Scalar::Str}}},
     R"({"u":{"n":1,"m":NaN},"v":[1, {"k":"\ud83d"}]}
{"u":null,"v":18446744073709551616})"},
    {{{"a", {Scalar::Str}}, {"b", {Scalar::Str, {}, true}}},
     R"({"a": "x", "spare": [1, {"k": "]"}], "b": null}
{"a": "a text that is not short", "spare": 1.5, "b": "\"\u00e9\n"})"},
    {{{"i", {Scalar::I32}}, {"n", {Scalar::I64, {}, true}}, {"x", {Scalar::F64}}, {"y", {Scalar::F32, {}, true}}},
     R"({"i":1,"n":null,"x":1.5e-3,"y":"nan"}
{"i":-2147483648,"n":9223372036854775807,"x":-0.0,"y":16777217})"},
    {{{"t", {Scalar::Time}}, {"d", {Scalar::Duration, {}, true}}, {"b", {Scalar::Bool}}},
     R"({"t":"2024-02-29T23:59:59.5Z","d":"90s","b":true}
{"t":"1969-12-31 01:02:03+05:30","d":"","b":false})"},
    {{{"v", {Scalar::F64, {2}}}, {"m", {Scalar::I32, {2, 1}, true}}},
     R"({"v":[1.5, 2],"m":null}
{"v":[0,-1e9],"m":[[1],[2]]})"},
    {{{"w", {Scalar::F64, {2}, true}}, {"k", {Scalar::I32, {}, true}}},
     R"({"w0":1.5,"k":1,"w1":2}
{"w1":null,"w0":null})"},
}};

constexpr std::array json_options{"?bad=skip", "?bad=skip&null=NA", "?bad=skip&time=unix", "?bad=skip&time=%d/%m/%Y"};

/// The last line may be read by the pattern of an earlier one, and must give what it gives after blank lines.
std::string read_lines(const std::string& options, const io::Fields& fields, std::string_view bytes) {
  // The choice of a split's rows, and a first line that leaves nothing to detect.
  std::string lead = static_cast<char>(take_choice(bytes, 256)) + std::string("{\"\":0");
  for (const ir::Field& field : fields) lead += ",\"" + field.name + "\":null";
  lead += "}\n";
  const std::string blanks(std::ranges::count(bytes, '\n'), '\n');
  const std::string last(bytes.substr(bytes.rfind('\n') + 1));
  std::string whole = read_every_way("in.jsonl", options, fields, lead + std::string(bytes));
  const std::string alone = read_every_way("in.jsonl", options, fields, lead + blanks + last);
  if (!whole.ends_with(std::string_view(alone).substr(alone.find('\n') + 1)))
    throw InternalError("the file gives\n" + whole + "\nbut its last line alone\n" + alone);
  return whole;
}

std::string run_json(std::string_view bytes) {
  const io::Fields& fields = json_declarations[take_choice(bytes, json_declarations.size())].fields;
  const char* const options = json_options[take_choice(bytes, json_options.size())];
  switch (take_choice(bytes, 3)) {
    case 1: return read_every_way("in.json", options, fields, bytes);
    case 2: return read_every_way("in.json", options + std::string("&rows=a.1.b"), fields, bytes);
    default: return read_lines(options, fields, bytes);
  }
}

std::vector<std::string> json_seeds() {
  std::vector<std::string> seeds;
  for (std::size_t index = 0; index < json_declarations.size(); ++index) {
    std::string rows = json_declarations[index].sample;
    seeds.push_back(std::string{static_cast<char>(index), '\0', '\0', '\0'} + rows);
    seeds.push_back(std::string{static_cast<char>(index), '\0', '\1', '\0', '['} + rows.insert(rows.find('\n'), ",") +
                    "]");
    seeds.push_back(std::string{static_cast<char>(index), '\0', '\2', '\0'} + R"({"n":-1e5,"a":[{"b":[]},{"b":[)" +
                    rows + R"(],"c":"]"}]} {"a.1":{"b":null}})");
  }
  return seeds;
}

const std::array<ir::Type, 6> npy_types{
    {{Scalar::F64}, {Scalar::I64}, {Scalar::Bool}, {Scalar::F32, {3}}, {Scalar::I32, {2, 2}}, {Scalar::F64, {1, 2}}}};

std::string run_npy(std::string_view bytes) {
  const ir::Type& type = npy_types[take_choice(bytes, npy_types.size())];
  return read_every_way("in.npy", "", {{"x", type}}, bytes);
}

std::vector<std::string> npy_seeds() {
  constexpr std::size_t rows = 3;
  std::vector<std::string> seeds;
  seeds.reserve(npy_types.size());
  for (const ir::Type& type : npy_types) {
    seeds.push_back(std::string{static_cast<char>(seeds.size()), '\0'} + io::npy_header(type, rows) +
                    std::string(rows * type.bytes(), '\1'));
  }
  return seeds;
}

}  // namespace

Target csv() { return {run_csv, csv_seeds}; }
Target json() { return {run_json, json_seeds}; }
Target npy() { return {run_npy, npy_seeds}; }

}  // namespace cleave::fuzz
