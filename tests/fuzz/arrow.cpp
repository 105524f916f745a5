#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <string>
#include <vector>

#include "planner/ir/error.hpp"
#include "runtime/io/formats/arrow/slicer.hpp"
#include "runtime/io/parser.hpp"
#include "runtime/io/sink.hpp"
#include "tests/fuzz/target.hpp"

namespace cleave::fuzz {
namespace {

using io::arrow::Form;

const std::array<ir::Type, 10> arrow_types{{{ir::Scalar::Str, {}, true},
                                            {ir::Scalar::I64, {}, true},
                                            {ir::Scalar::I32},
                                            {ir::Scalar::F64, {}, true},
                                            {ir::Scalar::Bool, {}, true},
                                            {ir::Scalar::Time, {}, true},
                                            {ir::Scalar::Duration},
                                            {ir::decimal_of(2), {}, true},
                                            {ir::Scalar::I64, {2}, true},
                                            {ir::Scalar::F32, {2, 1}}}};

/// Makes a column of the bytes. Arrow's interface gives no sizes, so each buffer is just as long as its array implies.
class ArrowSpelling {
 public:
  explicit ArrowSpelling(std::string_view bytes) : bytes_(bytes) {}

  /// A line with the format, after `=` for a dictionary's indices. A struct's next byte counts its members.
  io::arrow::Type type(std::size_t depth = 0) {
    std::string format(bytes_.substr(0, bytes_.find('\n')));
    bytes_.remove_prefix(std::min(format.size() + 1, bytes_.size()));
    if (depth == deepest) return io::arrow::Type::of("n");
    if (format.starts_with('=')) return io::arrow::Type::dictionary(format.substr(1), type(depth + 1));
    std::vector<io::arrow::Type> children(format == "+s" ? take_choice(bytes_, 4) : format.starts_with('+'));
    for (io::arrow::Type& child : children) (child = type(depth + 1)).name = std::to_string(&child - children.data());
    return io::arrow::Type::of(std::move(format), std::move(children));
  }

  /// A byte each for the length, the offset and whether there are nulls; then the buffers, and the children.
  io::arrow::Array array(const io::arrow::Type& type) {
    io::arrow::Array made;
    made.length = static_cast<std::int64_t>(take_choice(bytes_, 24));
    made.offset = static_cast<std::int64_t>(take_choice(bytes_, 10));
    made.null_count = -static_cast<std::int64_t>(take_choice(bytes_, 2));
    if (type.form == Form::Unknown || type.form == Form::Null) return made;
    const auto slots = static_cast<std::size_t>(made.offset + made.length);
    made.buffers = {made.null_count != 0 ? buffer((slots + 7) / 8) : nullptr};
    const bool has_offsets = type.form == Form::Bytes || type.form == Form::List || type.form == Form::Map;
    if (type.form != Form::Struct && type.form != Form::FixedList) {
      made.buffers.push_back(buffer(type.form == Form::Bits ? (slots + 7) / 8 : (slots + has_offsets) * type.width));
    }
    if (type.form == Form::Bytes) {
      made.buffers.push_back(
          buffer(std::max<std::int64_t>(io::arrow::offset_at(made.buffers[1], type.width, slots), 0)));
    } else if (type.form == Form::Views) {
      const std::size_t size = take_choice(bytes_, 64);
      made.buffers.insert(made.buffers.end(), {buffer(size), &sizes_.emplace_back(size)});
    }
    for (const io::arrow::Type& child : type.children) made.children.push_back(array(child));
    return made;
  }

 private:
  static constexpr std::size_t deepest = 4;
  static constexpr std::size_t largest_buffer = 4096;

  const void* buffer(std::size_t size) {
    if (size > largest_buffer) throw RunError("a large buffer");
    std::vector<char>& made = buffers_.emplace_back(size);
    bytes_.remove_prefix(bytes_.copy(made.data(), size));
    return made.data();
  }

  std::string_view bytes_;
  std::deque<std::vector<char>> buffers_;
  std::deque<std::int64_t> sizes_;
};

/// The good rows, and then the places of the bad ones.
std::string read_frame(const io::arrow::Rows& rows, const std::vector<ir::Field>& fields,
                       std::uint64_t split_rows) try {
  io::Parser parser(fields);
  const std::unique_ptr<io::Encoder> encoder = io::make_encoder("-?format=jsonl", fields);
  std::string good;
  std::string bad;
  for (std::uint64_t first = 0; first < rows.count(); first += split_rows) {
    io::arrow::Slicer slicer(rows);
    slicer.add(first, std::min(first + split_rows, rows.count()));
    io::Split split = slicer.finish();
    split.layout = rows.layout(true);
    const io::ParsedSplit parsed = parser.parse(split, static_cast<std::int64_t>(first));
    std::vector<std::size_t> ends;
    for (const columns::Batch& batch : parsed.batches) encoder->encode(batch, good, ends);
    for (const io::BadRow& row : parsed.bad_rows) {
      if (row.fatal) return "error: a value that its type rules out";
      bad += "bad " + std::to_string(row.position) + '\n';
    }
  }
  return good + bad;
} catch (const RunError& error) {
  return std::string("error: refused with ") + error.what();
}

std::string run_arrow(std::string_view bytes) try {
  const std::vector<ir::Field> fields{{"a", arrow_types[take_choice(bytes, arrow_types.size())]}};
  const std::size_t split_rows = 1 + take_choice(bytes, 4);
  ArrowSpelling spelling(bytes);
  const io::arrow::Type type = spelling.type();
  const io::arrow::Chunks chunks{spelling.array(type)};
  if (const std::string flaw = flaw_of(type, chunks[0]); !flaw.empty()) return "error: " + flaw;
  const io::arrow::Rows rows(
      "frame", io::arrow::match_fields("frame", {{"a", type, std::make_shared<io::arrow::Chunks>(chunks)}}, fields));
  std::string whole = read_frame(rows, fields, rows.count());
  const std::string cut = read_frame(rows, fields, split_rows);
  if (cut != whole && !(cut.starts_with("error: ") && whole.starts_with("error: "))) {
    throw InternalError("whole, the frame gives\n" + whole + "\nbut in small splits\n" + cut);
  }
  return whole;
} catch (const RunError& error) {
  return error.what();
} catch (const ProgramError& error) {
  return error.what();
}

template <class Number>
std::string arrow_buffer(std::initializer_list<Number> numbers) {
  return {reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(Number)};
}

std::vector<std::string> arrow_seeds() {
  using namespace std::string_literals;
  const std::string three = "\3\0\0"s;
  const std::string two_and_a_null = "\3\0\1\5"s;
  const std::string numbers = arrow_buffer({1, 2, 3});
  const std::string longs = arrow_buffer<std::int64_t>({-1, 0, 3});
  const std::string texts = arrow_buffer({0, 2, 2, 26}) + "\xc3\xa9" + "a text that is not short";
  const std::string views = arrow_buffer({2, 'a' + 256 * 'b', 0, 0, 0, 0, 0, 0, 13, 0, 0, 1}) + "\16 thirteen long";
  const std::string four = "\4\0\0"s + arrow_buffer({1, 2, 3, 4});
  return {"\0\0u\n"s + two_and_a_null + texts,
          "\0\1vu\n"s + two_and_a_null + views,
          "\0\0=c\nu\n"s + two_and_a_null + "\2\7\0"s + three + texts,
          "\0\1+s\n\2i\nu\n"s + two_and_a_null + three + numbers + three + texts,
          "\0\0+m\n+s\n\2u\ni\n\2\0\0"s + arrow_buffer({0, 1, 3}) + three + three + texts + three + numbers,
          "\1\0L\n"s + two_and_a_null + longs,
          "\2\1s\n\2\1\0"s + numbers,
          "\3\0e\n"s + three + "\0\x3c\0\xc0\0\0"s,
          "\4\1b\n\3\2\1\x14\x0c"s,
          "\5\0tsn:UTC\n"s + two_and_a_null + longs,
          "\5\0tdD\n"s + three + numbers,
          "\6\1tDm\n"s + three + longs,
          "\7\0d:9,1\n\1\0\0"s + arrow_buffer<std::int64_t>({-15, -1}),
          "\10\0+l\ni\n\2\0\0"s + arrow_buffer({0, 2, 4}) + four,
          "\11\0+w:2\n+w:1\ni\n\2\0\0\4\0\0"s + four};
}

}  // namespace

Target arrow() { return {run_arrow, arrow_seeds}; }

}  // namespace cleave::fuzz
