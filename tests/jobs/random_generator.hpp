#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>
#include <string>
#include <vector>

#include "tests/jobs/random_expressions.hpp"
#include "tests/jobs/random_programs.hpp"

// What writes a random program: its items and loops in random_programs.cpp, and its operators in the other files.
namespace cleave::tests::generator {

using ir::Field;
using ir::Type;
using enum ir::Scalar;
using Words = std::vector<std::string>;

/// A carried stream is held to about this many rows.
inline constexpr std::size_t carried_rows = 200;
inline constexpr std::size_t column_limit = 8;
/// Starts the name of a column that had a watermark when it was read.
inline constexpr const char* watermarked = "t";

struct Location {
  std::string name = "main";
  std::size_t members = 0;  ///< 0 for a process.

  [[nodiscard]] bool is_cluster() const { return members != 0; }
};

struct Stream {
  std::string text;
  Fields columns;
  bool ordered = true;
  std::size_t max_rows = 0;
  Location location{};
  bool has_own_order = false;  ///< Its order was made where it is, and did not arrive with the rows.

  void pipe(const std::string& operation) { text += "\n  | " + operation; }
  [[nodiscard]] std::string as_operand() const { return "(" + text + ")"; }
};

inline std::string list(const Words& words) { return fmt::to_string(fmt::join(words, ", ")); }

inline Words names(const Fields& fields) {
  Words words;
  for (const Field& field : fields) words.push_back(field.name);
  return words;
}

struct Keys {
  std::string clause;  ///< ` by ...`, or empty.
  Fields all{};
  Fields computed{};
};

/// The right side of a match. Its keys are its leading columns, and none of its names is the left side's.
struct Side {
  Stream stream;
  Fields keys{};
  std::string clause{};      ///< ` on ...`, or empty.
  bool is_computed = false;  ///< The clause has expressions on both sides, so the keys are appended too.

  [[nodiscard]] Fields others() const {
    if (is_computed) return stream.columns;
    return {stream.columns.begin() + static_cast<std::ptrdiff_t>(keys.size()), stream.columns.end()};
  }
};

/// The right side of a match on time.
struct TimedSide {
  Stream stream;
  std::string left;  ///< The left side's time.
  Words clause;      ///< The other items of the match.
  Fields appended;   ///< The first is the right side's time.
};

/// A loop's range.
struct Rounds {
  std::string begin;
  std::string end;
  bool may_be_empty = false;
  std::optional<Stream> spans{};  ///< What it goes over, by its last column. The range then holds their starts.
};

class Generator {
 public:
  explicit Generator(std::uint64_t seed, bool skips = false)
      : random_(seed),
        temper_{random_.one_in(3), random_.one_in(4) && !skips, skips},
        expressions_(random_, temper_),
        has_spans_(seed % 3 == 0) {}

  RandomProgram generate(bool with_loop) &&;

 private:
  // Items.
  void declare_locations();
  void declare_source();
  /// A few rows of constants.
  void declare_table();
  void declare_pipeline(bool is_output);
  void extend(Stream& stream, int operators);
  /// The same, through a named pipeline that it declares. Not in a loop.
  void extend_by_name(Stream& stream, int operators);
  void declare(Stream stream, bool is_output);

  // Loops.
  void declare_loop_and_outputs();
  /// Gives the carried and the emitted streams, which stay in scope.
  std::vector<Stream> declare_loop();
  Rounds choose_rounds();
  Rounds declare_spans();
  /// Its columns have exactly their stated types, which `next` must match.
  Stream choose_start();
  /// A `let` that the innermost loop does not change, though an outer one may.
  void declare_invariant(const Rounds& rounds);
  void declare_body(const std::vector<Stream>& carried, const Rounds& rounds);
  /// Neither the rows nor their text may grow from round to round. Columns that have come through mostly stay as they
  /// are, so that a key can hold across the back edge.
  void declare_next(const Stream& target, Stream stream);

  /// Gives the stream as it is below the loop.
  Stream declare_emit();

  // Operators that move rows.
  void send(Stream& stream);
  /// Gives the sender's column, if it asked for one.
  std::optional<Field> send_to(Stream& stream, const Location& target);
  /// Takes ordered rows through a few clusters, with steps between that keep the order.
  void relay(Stream& stream);
  Location any_process();
  /// An earlier stream, brought to where this one is.
  Stream beside(const Stream& stream);

  // Operators on one row at a time.
  void where(Stream& stream);
  void assertion(Stream& stream);
  void select(Stream& stream);
  void set(Stream& stream);
  void drop(Stream& stream);
  void rename(Stream& stream);
  void explode(Stream& stream);

  // Operators that need or make order.
  /// Or a rank.
  void number(Stream& stream);
  void scan(Stream& stream);
  /// In random_timers.cpp.
  void scan_until(Stream& stream);
  /// Text and integers are kept small, and folded in a way that shows any change in the order of the rows.
  std::string next_state(const Field& state, const Fields& scope);
  void sort(Stream& stream);
  void sort_by_time(Stream& stream);
  void take(Stream& stream);
  void limit(Stream& stream, std::size_t rows);
  void stack(Stream& stream);

  // Operators that gather rows.
  void group(Stream& stream) { group_by(stream, choose_keys(stream)); }
  void window(Stream& stream);
  void quorum(Stream& stream);
  /// In random_rolling.cpp.
  void rolling(Stream& stream);
  void distinct(Stream& stream);
  /// In random_grids.cpp.
  void halo(Stream& stream);

  // Operators with two inputs, in random_two_inputs.cpp.
  void join(Stream& stream);
  void lookup(Stream& stream);
  /// Or `within`.
  void without(Stream& stream);
  void unite(Stream& stream);
  /// A `join`, `within` or `without`, in random_intervals.cpp.
  void match_interval(Stream& stream);
  void lookup_as_of(Stream& stream);
  TimedSide choose_timed_side(Stream& stream);
  Side choose_side(Stream& left, bool mixes_types = true);
  /// ` else ...`, which may make the appended columns optional.
  std::string fallback(const Stream& left, Fields& appended);

  // What the planner rewrites, in random_rewrites.cpp.
  void invite_rewrite(Stream& stream);
  /// A filter whose parts read one column each, and mostly cannot fail.
  void movable_where(Stream& stream);
  std::string simple_test(const Fields& columns);
  /// The union of the stream and of its own text again.
  void repeat_work(Stream& stream);
  void repeat_expression(Stream& stream);
  void summarise_text(Stream& stream);

  // Their parts.
  Keys choose_keys(const Stream& stream);
  void group_by(Stream& stream, const Keys& keys);
  void aggregate(Stream& stream, const std::string& head, const Keys& keys, int fewest);
  /// The first column of times, which it makes if there is none.
  std::string time_column(Stream& stream);
  static bool is_watermarked(const Field& field) { return field.name.starts_with(watermarked); }
  std::string assign(const Field& field, const Fields& scope);
  std::string value(const Type& type, const Fields& scope);
  /// From one to `most` of the fields, in any order.
  Fields some(const Fields& fields, int most);
  static Fields scalars(const Stream& stream);
  ir::Scalar narrower(ir::Scalar scalar);
  static void append(Stream& stream, const Fields& fields);
  std::string fresh(const char* prefix) { return prefix + std::to_string(++names_); }
  bool dares() { return temper_.reckless && random_.one_in(3); }
  /// Joins and explodes are held to about this many rows.
  [[nodiscard]] std::size_t row_limit() const { return counters_.empty() ? 12'000 : 1'500; }

  Random random_;
  Temper temper_;
  Expressions expressions_;
  bool has_spans_;  ///< Most of its loops go over spans.
  RandomProgram program_;
  std::vector<Location> locations_{Location()};
  std::vector<Stream> streams_;
  std::vector<Stream> carried_;  ///< By the loops that are open.
  Fields counters_;              ///< Of those loops, outermost first.
  int names_ = 0;
};

}  // namespace cleave::tests::generator
