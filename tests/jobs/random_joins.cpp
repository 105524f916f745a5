#include "tests/jobs/random_joins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tests/jobs/random.hpp"

namespace cleave::tests {
namespace {

constexpr int join_inputs = 3;

/// The columns of every input. Those of one kind can be matched.
struct KeyColumn {
  char name;
  char kind;
  const char* type;
  std::vector<const char*> cells;
};

const std::vector<KeyColumn>& key_columns() {
  static const std::vector<KeyColumn> columns{{'a', 'i', "i64", {"0", "1", "2"}},
                                              {'b', 'i', "i64?", {"0", "1", "2", ""}},
                                              {'c', 'i', "i32", {"0", "1", "2", "3"}},
                                              {'f', 'f', "f64", {"0.0", "-0.0", "nan", "1.0"}},
                                              {'d', 'd', "decimal(1)", {"1.0", "0.5", "2"}},
                                              {'e', 'd', "decimal(2)?", {"1.00", "0.50", "0.25", ""}},
                                              {'s', 's', "str", {"x", "y", "a text too long for a cell"}}};
  return columns;
}

class JoinWriter {
 public:
  explicit JoinWriter(std::uint64_t seed) : random_(seed) {}

  RandomProgram write() {
    RandomProgram program;
    for (int input = 0; input < join_inputs; ++input) add_input(input, program);
    const Stream whole = tree(random_.one_in(12) ? 14 : random_.between(2, 5));
    program.text += fmt::format("output o = {}{}\n", whole.text, ending(whole));
    return program;
  }

 private:
  struct Column {
    std::string name;
    char kind;
  };
  struct Stream {
    std::string text;
    std::vector<Column> columns;
  };

  void add_input(int input, RandomProgram& program) {
    std::vector<std::string> fields;
    std::vector<std::string> lines(random_.one_in(20) ? 1 : random_.between(4, 8));
    for (const KeyColumn& column : key_columns()) {
      fields.push_back(fmt::format("{}: {}", column.name, column.type));
      for (std::size_t line = 0; line < lines.size(); ++line) {
        if (fields.size() > 1) lines[line] += ',';
        lines[line] += line == 0 ? std::string(1, column.name) : random_.pick(column.cells);
      }
    }
    program.text += fmt::format("input t{} {{ {} }}\n", input, fmt::join(fields, ", "));
    program.inputs.push_back({fmt::format("t{}.csv", input), fmt::format("{}\n", fmt::join(lines, "\n"))});
    program.largest_input = std::max(program.largest_input, lines.size());
  }

  /// Each use of an input has names of its own.
  Stream leaf() {
    Stream stream;
    std::vector<std::string> items;
    ++names_;
    for (const KeyColumn& column : key_columns()) {
      stream.columns.push_back({fmt::format("{}{}", column.name, names_), column.kind});
      items.push_back(fmt::format("{} = {}", stream.columns.back().name, column.name));
    }
    stream.text = fmt::format("t{} | select {{ {} }}", random_.below(join_inputs), fmt::join(items, ", "));
    return stream;
  }

  /// Empty if the stream has none of that kind left.
  std::string column_of(const Stream& stream, char kind) {
    for (const Column& column : random_.shuffled(stream.columns)) {
      if (column.kind == kind) return column.name;
    }
    return {};
  }

  /// A plain key leaves the right side's columns, as it does in a `join`.
  std::string keys(const Stream& left, Stream& right, int count) {
    std::vector<std::string> pairs;
    std::vector<std::string> used;
    while (std::ssize(pairs) < count) {
      const char kind = random_.pick({'i', 'i', 'i', 'f', 'd', 's'});
      std::string one = column_of(left, kind);
      std::string other = column_of(right, kind);
      if (one.empty() || other.empty()) continue;
      if (kind == 'i' && random_.one_in(5)) one = fmt::format("max({}, {})", one, column_of(left, kind));
      if (kind == 'i' && random_.one_in(8)) other = fmt::format("min({}, {})", other, column_of(right, kind));
      pairs.push_back(fmt::format("{} == {}", one, other));
      used.push_back(other);
    }
    for (const std::string& name : used)
      std::erase_if(right.columns, [&](const Column& column) { return column.name == name; });
    return pairs.empty() ? "" : fmt::format(" on {}", fmt::join(pairs, ", "));
  }

  void add_step(Stream& stream) {
    const std::string one = column_of(stream, 'i');
    const std::string other = column_of(stream, 'i');
    const std::string name = fmt::format("v{}", ++names_);
    switch (random_.below(6)) {
      case 0: stream.text += fmt::format("\n  | where {} <= {} or {} == 2", one, other, one); return;
      case 1: stream.text += fmt::format("\n  | where {} != 3", one); return;
      case 2: stream.text += fmt::format("\n  | set {{ {} = max({}, {}) }}", name, one, other); break;
      case 3: stream.text += fmt::format("\n  | set {{ {} = 6 // (6 - {} - {}) }}", name, one, other); break;
      default: {
        Stream right = leaf();
        const bool within = random_.one_in(2);
        const std::string on = keys(stream, right, within ? 1 : 2);
        stream.text += fmt::format("\n  | {} ({}){}", within ? "within" : "without", right.text, on);
        return;
      }
    }
    stream.columns.push_back({name, 'i'});
  }

  Stream tree(int leaves) {
    if (leaves == 1) return leaf();
    const int on_right = random_.one_in(3) ? random_.between(1, leaves - 1) : 1;
    Stream left = tree(leaves - on_right);
    Stream right = tree(on_right);
    // A long chain would give too many rows with less.
    const std::string on = keys(left, right, leaves > 5 ? 2 : random_.pick({0, 1, 1, 1, 1, 1, 1, 2, 2}));
    left.text += fmt::format("\n  | join ({}){}{}", right.text, on, random_.one_in(5) ? " else null" : "");
    left.columns.insert(left.columns.end(), right.columns.begin(), right.columns.end());
    while (random_.one_in(3)) add_step(left);
    return left;
  }

  std::string ending(const Stream& stream) {
    const auto any = [&] { return random_.pick(stream.columns).name; };
    if (random_.one_in(2))
      return random_.one_in(2) ? "" : fmt::format("\n  | select {{ x = {}, y = {} }}", any(), any());
    std::vector<std::string> aggregates;
    for (int left = random_.between(1, 3); left > 0; --left) {
      const std::string_view reducer =
          random_.pick<std::string_view>({"", "count", "count", "min", "max", "count_distinct"});
      aggregates.push_back(reducer.empty() ? fmt::format("g{} = count()", left)
                                           : fmt::format("g{} = {}({})", left, reducer, any()));
    }
    return fmt::format("\n  | group {}{{ {} }}", random_.one_in(4) ? "" : "by " + any() + " ",
                       fmt::join(aggregates, ", "));
  }

  Random random_;
  int names_ = 0;
};

}  // namespace

RandomProgram random_joins(std::uint64_t seed) { return JoinWriter(seed).write(); }

}  // namespace cleave::tests
