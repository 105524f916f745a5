#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "runtime/io/file_in_memory.hpp"
#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/formats/parquet/footer.hpp"
#include "runtime/io/schema/survey.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/runtime/io/formats/parquet/made_file.hpp"
#include "tests/runtime/io/workbench.hpp"

namespace cleave::fuzz {
namespace {

namespace pq = io::parquet;

const std::array<ir::Type, 12> parquet_types{{{ir::Scalar::Str, {}, true},
                                              {ir::Scalar::I64, {}, true},
                                              {ir::Scalar::I32},
                                              {ir::Scalar::F64, {}, true},
                                              {ir::Scalar::F32},
                                              {ir::Scalar::Bool, {}, true},
                                              {ir::Scalar::Time, {}, true},
                                              {ir::Scalar::Duration},
                                              {ir::decimal_of(2), {}, true},
                                              {ir::Scalar::I64, {2}, true},
                                              {ir::Scalar::F64, {2, 1}},
                                              {ir::Scalar::Str}}};

/// A few bytes can rightly hold billions of values, which would only take time.
bool has_many_values(std::string_view bytes) try {
  constexpr std::int64_t most = 300;
  const pq::Footer footer = pq::read_footer(io::FileInMemory(bytes), bytes.size());
  return std::ranges::any_of(footer.metadata.row_groups, [](const pq::RowGroup& group) {
    return std::ranges::any_of(group.columns, [](const pq::ColumnChunk& column) {
      return column.meta_data && column.meta_data->num_values > most;
    });
  });
} catch (const pq::Unreadable&) {
  return false;
}

/// Statistics may lie and the schema may be refused, so these need only end well.
void consult_statistics(io::Workbench& bench, const io::Fields& fields) try {
  io::Parser parser(fields, {false}, {.test = ir::Condition::Test::Null});
  const std::unique_ptr<io::Source> source = io::open_source("in.parquet", fields, {}, bench.wake);
  while (!source->ended()) {
    const std::optional<io::Split> split = source->next();
    split ? void(parser.parse(*split, 0)) : bench.await();
  }
  const auto any_name = [](std::string_view) { return true; };
  schema::survey_files("in.parquet", {any_name, any_name});
} catch (const RunError&) {
  return;
}

/// Whether the reading ended at an error, or at a bad row that is no field's.
bool is_refused(std::string_view outcome) {
  const std::string_view last = outcome.substr(outcome.rfind('\n', outcome.size() - 2) + 1);
  const auto has = [&](std::string_view part) { return last.find(part) != std::string_view::npos; };
  return has("error: ") || (has("! ") && !has("! field `"));
}

std::string run_parquet(std::string_view bytes) {
  const io::Fields fields{{"a", parquet_types[take_choice(bytes, parquet_types.size())]}};
  const std::size_t rows = 1 + take_choice(bytes, 4);
  if (has_many_values(bytes)) return "many values";
  io::Workbench bench;
  io::Workbench::save("in.parquet", std::string(bytes));
  const auto read = [&](std::optional<std::size_t> split_rows, io::Splitting splitting) {
    return bench.collect(*io::open_source("in.parquet?bad=skip", fields, split_rows, bench.wake, {}, splitting),
                         fields);
  };
  std::string whole = read({}, io::Splitting::Ranges);
  const std::string cut = read(rows, rows % 2 == 0 ? io::Splitting::Bytes : io::Splitting::Ranges);
  // Small splits give more rows before damage is met.
  if (cut != whole && !(is_refused(cut) && is_refused(whole))) {
    throw InternalError("whole, the file gives\n" + whole + "\nbut in small splits\n" + cut);
  }
  consult_statistics(bench, fields);
  return whole;
}

std::vector<std::string> parquet_seeds() {
  using namespace pq::made;
  using namespace std::string_literals;
  using enum pq::Physical;
  using As = pq::Converted;
  using enum pq::Repetition;
  using Encoding = pq::Encoding;
  std::vector<std::string> seeds;
  const auto add = [&](char type, const std::vector<pq::SchemaElement>& column, std::vector<Chunk> chunks) {
    seeds.push_back(std::string{type, static_cast<char>(seeds.size())} + file_of(column, chunks));
    for (Chunk& chunk : chunks) chunk.is_version_2 = true;
    seeds.push_back(std::string{type, static_cast<char>(seeds.size())} + file_of(column, chunks));
  };
  // Three values and a null.
  const auto flat = [](std::string values, Encoding encoding = Encoding::Plain, std::string dictionary = "") {
    return Chunk{{0, 0, 0, 0}, {1, 0, 1, 1}, std::move(values), encoding, {}, std::move(dictionary)};
  };
  const auto bounded = [](Chunk chunk, std::size_t width) {
    const std::string least = chunk.values.substr(0, width);
    const std::string greatest = chunk.values.substr(2 * width);
    chunk.statistics = {greatest, least, 1, greatest, least, true, true, 0};
    return chunk;
  };
  const auto fixed = [](int width, std::optional<pq::Converted> as) {
    pq::SchemaElement element = leaf(Optional, "a", FixedLenByteArray, as);
    element.type_length = width;
    element.scale = 2;
    element.precision = 6;
    return element;
  };
  const std::string numbers = plain({1, 2, 3});
  const std::string longs = plain<std::int64_t>({-1, 2, 3});
  const std::string texts = plain_texts({"", "\xc3\xa9", "a text that is not short"});
  const std::string indices = "\2\3\x12\0"s;
  // Blocks of 128 in 4 parts, and 3 values: the first, and then the least delta and the parts' widths.
  const auto deltas = [](char first, char step) { return "\x80\1\4\3"s + first + step + "\0\0\0\0"s; };

  add(0, {leaf(Optional, "a", ByteArray, As::Utf8)}, {flat(texts)});
  add(0, {leaf(Optional, "a", ByteArray)}, {flat(indices, Encoding::RleDictionary, texts)});
  add(0, {leaf(Optional, "a", ByteArray, As::Utf8)}, {flat(deltas(2, 2) + "abbccc", Encoding::DeltaLengthByteArray)});
  add(0, {leaf(Optional, "a", ByteArray, As::Utf8)},
      {flat(deltas(0, 2) + deltas(2, 0) + "abc", Encoding::DeltaByteArray)});
  add(1, {leaf(Optional, "a", Int32, As::Uint16)}, {bounded(flat(numbers), 4)});
  add(1, {leaf(Optional, "a", Int64)}, {flat(deltas(7, 4), Encoding::DeltaBinaryPacked)});
  add(1, {leaf(Optional, "a", Int32)}, {flat(indices, Encoding::PlainDictionary, numbers)});
  add(3, {leaf(Optional, "a", Double)}, {bounded(flat(plain<double>({-0.0, 1.5, 1e300})), 8)});
  add(3, {leaf(Optional, "a", Float)}, {flat(numbers, Encoding::ByteStreamSplit)});
  add(5, {leaf(Optional, "a", Boolean)}, {flat("\5")});
  add(5, {leaf(Optional, "a", Boolean)}, {flat(plain_texts({"\6\1"}), Encoding::Rle)});
  add(6, {leaf(Optional, "a", Int32, As::Date)}, {bounded(flat(numbers), 4)});
  add(6, {leaf(Optional, "a", Int64, As::TimestampMillis)}, {bounded(flat(longs), 8)});
  add(6, {leaf(Optional, "a", Int96)}, {flat(plain({1, 0, 2440588, 2, 0, 2440589, 3, 0, 2440590}))});
  add(8, {fixed(3, As::Decimal)}, {bounded(flat("\xff\xff\xfe\0\0\1\0\1\0"s), 3)});
  add(0, {fixed(2, {})}, {flat("aabbcc")});

  const pq::SchemaElement list = group(Optional, "a", 1, As::List);
  const Chunk keys{{0, 1, 0, 0}, {2, 2, 1, 0}, plain({1, 2})};
  add(9, {list, group(Repeated, "list", 1), leaf(Optional, "element")}, {{{0, 1, 0}, {3, 3, 0}, plain({1, 2})}});
  add(10, {list, group(Repeated, "array", 1, As::List), leaf(Repeated, "array")}, {{{0, 1}, {3, 3}, plain({1, 2})}});
  add(0, {list, group(Repeated, "e", 2), leaf(Required, "x"), leaf(Required, "y")}, {keys, keys});
  add(0,
      {group(Optional, "a", 1, As::Map), group(Repeated, "key_value", 2), leaf(Required, "key"),
       leaf(Repeated, "value")},
      {keys, {{0, 2, 1, 0, 0}, {3, 3, 2, 1, 0}, plain({7, 8})}});

  // A wide table, whose group is taken out of the schema.
  const auto ungroup = [](pq::FileMetaData& metadata) { metadata.schema.erase(metadata.schema.begin()); };
  seeds.push_back("\11\1" + file_of({group(Required, "schema", 2), leaf(Optional, "a0"), leaf(Optional, "a1")},
                                    {flat(numbers), bounded(flat(numbers), 4)}, ungroup));
  return seeds;
}

}  // namespace

Target parquet() { return {run_parquet, parquet_seeds}; }

}  // namespace cleave::fuzz
