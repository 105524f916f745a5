#include "tests/jobs/random_data.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <span>

namespace cleave::tests {
namespace {

using ir::Scalar;
using ir::Type;

enum class Format : std::uint8_t { Csv, JsonLines, JsonArray };

/// A value's text, before any quoting.
struct Cell {
  std::optional<std::string> text;
  bool is_json_string = false;
};

std::string csv_cell(const Cell& cell) {
  std::string text = cell.text.value_or("");
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char character : text) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

std::string json_cell(const Cell& cell) {
  if (!cell.text || !cell.is_json_string) return cell.text.value_or("null");
  std::string quoted = "\"";
  for (const char character : *cell.text) {
    const auto code = static_cast<unsigned char>(character);
    quoted += code < ' ' || code == '"' || code == '\\' ? fmt::format("\\u{:04x}", code) : std::string(1, character);
  }
  return quoted + '"';
}

class Values {
 public:
  Values(Random& random, Temper temper) : random_(random), temper_(temper) {}

  Cell cell(const Type& type) {
    if (type.optional && random_.one_in(5)) return {};
    return type.is_array() ? array(type.scalar, type.shape) : scalar(type.scalar);
  }

 private:
  Cell array(Scalar element, std::span<const std::int64_t> shape) {
    if (shape.empty()) return scalar(element);
    std::vector<std::string> parts(shape.front());
    for (std::string& part : parts) part = json_cell(array(element, shape.subspan(1)));
    return {fmt::format("[{}]", fmt::join(parts, ","))};
  }

  Cell scalar(Scalar scalar) {
    switch (without_scale(scalar)) {
      case Scalar::Bool: return {random_.one_in(2) ? "true" : "false"};
      case Scalar::I32: return {integer({"2147483647", "-2147483648", "16777217", "65536"})};
      case Scalar::I64:
        return {integer({"9223372036854775807", "-9223372036854775808", "9007199254740993", "4294967296"})};
      case Scalar::F32: return real({"3e38", "-3e38", "1e-45", "16777216.0"});
      case Scalar::F64: return real({"1e308", "-1e308", "5e-324", "9007199254740992.0", "1e100", "-1e100", "1e-100"});
      case Scalar::Str: return {text(), true};
      case Scalar::Time: return {time(), true};
      case Scalar::Duration: return {random_.pick({"0s", "1s", "90.5s", "250ms", "5m", "1h", "7d", "-2s"}), true};
      case Scalar::Decimal: return {decimal(scale_of(scalar))};
    }
    throw InternalError("unknown scalar");
  }

  std::string integer(std::initializer_list<const char*> extremes) {
    if (temper_.extreme && random_.one_in(8)) return random_.pick(extremes);
    return std::to_string(random_.one_in(4) ? random_.between(-60, 60) : random_.between(-2, 6));
  }

  std::string decimal(int scale) {
    if (random_.one_in(2)) return random_.pick({"0", "1", "-7", "0.5", "-2.50", "1e2"});
    return fmt::format("{}e-{}", integer({"9223372036854775807", "-9223372036854775808", "9007199254740993"}), scale);
  }

  Cell real(std::initializer_list<const char*> extremes) {
    if (random_.one_in(25)) return {random_.pick({"nan", "nan", "inf", "-inf"}), true};
    if (random_.one_in(12)) return {random_.pick(extremes)};
    if (random_.one_in(3)) return {fmt::format("{:.3f}", random_.between(-99'999, 99'999) / 1000.0)};
    return {random_.pick({"0.0", "-0.0", "1.0", "2.0", "3", "-1.0", "0.1", "0.5", "2.5", "-2.5", "2.675"})};
  }

  std::string text() {
    if (random_.one_in(40))
      return random_.pick({"é", "", "\u2003"}) + std::string(random_.between(100, 400), 'x') + random_.pick({"a", "é"});
    if (random_.one_in(5)) return fmt::format("a prefix that many share {}", random_.between(0, 30));
    // Lengths lie on both sides of what a text view holds inline. The lines within a cell look like records.
    return random_.pick({"",
                         "a",
                         "a",
                         "b",
                         "ab",
                         "Ab c",
                         " padded ",
                         "12",
                         "-3.5",
                         "twelve bytes",
                         "twelve bytes!",
                         "Zürich",
                         "Straße\u00A0ΟΔΟΣ\u3000",
                         "\u2003İȺ ﬁn",
                         "東京 😀",
                         "a,b,,c",
                         "say \"a\"",
                         "1,2\n3,4\n",
                         "\"\n\",\"\r\nb",
                         "tab\there",
                         "2001-01-31",
                         "31/01/2001"});
  }

  std::string time() {
    if (random_.one_in(2)) {
      return random_.pick({"1970-01-01", "1969-12-31T23:59:59.5Z", "2000-02-29 12:00:00", "2001-01-31T14:00:00Z",
                           "2038-01-19T03:14:08+01:00", "1900-03-01T00:00:00.000001Z"});
    }
    const int minutes = random_.between(0, 5 * 24 * 60 - 1);
    return fmt::format("2024-03-{:02}T{:02}:{:02}:00Z", 1 + minutes / (24 * 60), minutes / 60 % 24, minutes % 60);
  }

  Random& random_;
  Temper temper_;
};

/// The times of an input with a watermark. Many fall exactly on it, and on the edges of windows.
class Clock {
 public:
  Clock(Random& random, int allowance, bool runs_late)
      : random_(random),
        allowance_(allowance),
        runs_late_(runs_late),
        now_(random.pick<std::time_t>({-100'000, -40, -40, 1'709'251'200})) {}

  Cell next() {
    now_ += random_.one_in(40) ? 200 : random_.pick({0, 0, 1, 1, 2});
    const int lag = runs_late_ && random_.one_in(12) ? allowance_ + random_.pick({1, 3, 100})
                                                     : random_.pick({0, allowance_, random_.between(0, allowance_)});
    return {fmt::format("{:%Y-%m-%dT%H:%M:%S}Z", fmt::gmtime(now_ - lag)), true};
  }

 private:
  Random& random_;
  int allowance_;
  bool runs_late_;
  std::time_t now_;
};

std::string record(Format format, const Fields& fields, const std::vector<Cell>& cells) {
  std::vector<std::string> parts;
  parts.reserve(fields.size());
  for (std::size_t column = 0; column < fields.size(); ++column) {
    parts.push_back(format == Format::Csv ? csv_cell(cells[column])
                                          : fmt::format("\"{}\":{}", fields[column].name, json_cell(cells[column])));
  }
  const std::string joined = fmt::to_string(fmt::join(parts, ","));
  return format == Format::Csv ? joined : "{" + joined + "}";
}

}  // namespace

Scalar random_scalar(Random& random) {
  using enum Scalar;
  return random.pick({Bool, I32, I32, I64, I64, I64, F32, F64, F64, F64, Str, Str, Str, Time, Duration,
                      ir::decimal_of(2), ir::decimal_of(5)});
}

std::vector<std::int64_t> random_shape(Random& random) {
  return random.pick<std::vector<std::int64_t>>({{3}, {3}, {2, 2}});
}

Type random_type(Random& random) {
  Type type{.scalar = random_scalar(random), .optional = random.one_in(3)};
  const bool is_numeric = ir::is_number(type.scalar) || ir::is_decimal(type.scalar);
  if (is_numeric && random.one_in(5)) type.shape = random_shape(random);
  return type;
}

InputFile random_input(Random& random, Temper temper, const std::string& name, const Fields& fields, std::size_t rows,
                       std::optional<int> allowance) {
  const Format format = random.pick({Format::Csv, Format::Csv, Format::Csv, Format::JsonLines, Format::JsonArray});
  const bool skips = random.one_in(8);
  const bool has_bad_rows = skips || (temper.reckless && random.one_in(4));
  const bool has_hot_keys = random.one_in(3);
  const bool skips_late = allowance && random.one_in(2);
  Clock clock(random, allowance.value_or(0), skips_late || (temper.reckless && random.one_in(2)));

  Values values(random, temper);
  std::vector<Cell> hot;
  std::vector<std::string> names;
  for (const ir::Field& field : fields) {
    hot.push_back(values.cell(field.type));
    names.push_back(field.name);
  }
  std::vector<std::string> records(rows);
  for (std::string& text : records) {
    std::vector<Cell> cells = hot;
    for (std::size_t column = 0; column < fields.size(); ++column) {
      if (!has_hot_keys || random.one_in(4)) cells[column] = values.cell(fields[column].type);
    }
    if (allowance) cells[0] = clock.next();
    if (has_bad_rows && random.one_in(30)) cells[random.below(cells.size())] = {"spoilt", true};
    text = record(format, fields, cells);
  }

  std::string options = skips ? "?bad=skip" : "";
  if (skips_late) options += skips ? "&late=skip" : "?late=skip";
  const char* const line_end = random.one_in(5) ? "\r\n" : "\n";
  const char* const file_end = random.one_in(5) ? "" : line_end;
  switch (format) {
    case Format::Csv:
      records.insert(records.begin(), fmt::to_string(fmt::join(names, ",")));
      return {name + ".csv" + options, fmt::format("{}{}", fmt::join(records, line_end), file_end)};
    case Format::JsonLines:
      return {name + ".jsonl" + options, fmt::format("{}{}", fmt::join(records, line_end), file_end)};
    case Format::JsonArray:
      return {name + ".json" + options, fmt::format("[{}]{}", fmt::join(records, ",\n"), file_end)};
  }
  throw InternalError("unknown format");
}

}  // namespace cleave::tests
