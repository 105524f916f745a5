#pragma once

// Jobs over whole tables: columns go in and come out through Arrow's C interface, or are read and written at addresses.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "arrow.h"
#include "cleave.hpp"

#pragma GCC visibility push(default)

namespace cleave {

/// Numbers in memory, as NumPy has them. The first dimension counts the rows, and the others are those of an array.
struct Tensor {
  const void* data = nullptr;  ///< The element whose subscripts are all 0.
  /// As in NumPy's `dtype.str`: `<f8`, `>i4`, `|b1`, `<M8[ns]`, `<m8[s]`, `<U5`. NaT is null.
  std::string type;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides{};  ///< In bytes, of any sign. Empty for C's order without gaps.
  std::shared_ptr<const void> owner{};  ///< Keeps `data` alive.
};

/// The rows of an input, as named columns. It copies no Arrow buffer, and no tensor that has Arrow's layout, so they
/// must not change while a job reads them. They are released with its last copy, or that of a `Run`. Any number of runs
/// may read it at once.
class Frame {
 public:
  /// One with no columns, to `add` them to.
  Frame();
  /// Reads a stream of record batches to its end, on this thread, and releases it even if it throws BadCall.
  explicit Frame(ArrowArrayStream* stream);
  /// One without names, which is matched to the fields as a `.npy` file is.
  explicit Frame(Tensor tensor);

  /// Each adds a column, and releases Arrow's structs even if it throws BadCall.
  void add(std::string name, ArrowArrayStream* chunks);
  void add(std::string name, ArrowSchema* schema, ArrowArray* array);
  void add(std::string name, Tensor tensor);
  /// The values have one kind, apart from nulls, and from integers among floats or decimals.
  void add(std::string name, std::vector<Value> values);

  /// The places, in order, of those among columns with these names that a frame for this input must have. They are all
  /// of them if the names alone do not tell, or do not suit the input.
  static std::vector<std::size_t> needed_columns(const Program& program, const std::string& input,
                                                 const std::vector<std::string>& names);

  struct State;

 private:
  friend struct Internals;
  std::shared_ptr<State> state_;
};

/// The rows of an output. They never change, and copies share them.
class Table {
 public:
  [[nodiscard]] std::size_t rows() const;
  [[nodiscard]] const std::vector<std::string>& names() const;
  /// As a program spells them, such as `f64[3]?`.
  [[nodiscard]] const std::vector<std::string>& types() const;
  /// Up to `count` values of one column, from the row `first` on. Throws BadCall if there is no such column.
  [[nodiscard]] std::vector<Value> values(std::size_t column, std::size_t first = 0,
                                          std::size_t count = SIZE_MAX) const;

  /// Each fills in a struct, which the caller releases. It shares the columns, and may outlast this table.
  void export_stream(ArrowArrayStream* out) const;
  void export_schema(ArrowSchema* out) const;

  struct State;

 private:
  friend struct Internals;
  explicit Table(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

/// By name, an address as for `--in`, or the rows themselves. An input that is left out is read from its `from`.
using Inputs = std::map<std::string, std::variant<std::string, Frame>>;

/// Later versions may add members at the end.
struct RunOptions {
  /// Here `shards` may be 0, for the command's default. `skip_late_rows` is for the frames. A frame is never live, so
  /// `live`, `stamps` and `clocks` are refused: an address has options of its own for them.
  JobOptions job{};
  /// Addresses as for `--out`, by the name of an output or a `let`. The other outputs and the taps become tables.
  std::map<std::string, std::string> outputs{};
  bool reference = false;      ///< As `--reference`.
  std::string rejects{};       ///< As `--rejects`.
  bool skip_bad_rows = false;  ///< As `bad=skip`, for the frames.
};

struct Results {
  std::vector<std::pair<std::string, Table>> tables;  ///< In the program's order.
  JobSummary summary;
  std::uint64_t skipped_rows = 0;  ///< Under `bad=skip`.
  std::vector<FaultOutcome> faults;
  std::string report;  ///< The JSON of `--report`.
};

/// One run of a program over its inputs, on a thread and worker processes that last no longer than this object. Any
/// thread may call it, and several at once.
class Run {
 public:
  /// Checks the names, the options and the frames' types, starts the job, and returns without waiting for it.
  Run(const Program& program, const Inputs& inputs, const RunOptions& options = {});
  Run(Run&& other) noexcept;
  Run& operator=(Run&& other) noexcept;
  /// Cancels an unfinished job, and waits until its workers are gone.
  ~Run();

  /// Whether the job has ended, in any way, by the time that this returns.
  [[nodiscard]] bool wait_for(Duration patience) const;
  /// Returns at once. The job ends with RunFailure, and puts no output file in place, unless it had finished.
  void cancel();
  /// Waits for the end. Throws whatever has ended the job.
  [[nodiscard]] Results finish() const;

 private:
  class State;
  [[nodiscard]] State& state() const;
  std::unique_ptr<State> state_;
};

inline Results run(const Program& program, const Inputs& inputs, const RunOptions& options = {}) {
  return Run(program, inputs, options).finish();
}

/// What `cleave plan` prints.
class Plan {
 public:
  /// Plans as a `Run` would. An input may be left out, and then nothing is known of its size.
  explicit Plan(const Program& program, const Inputs& inputs = {}, const RunOptions& options = {});

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::string dot() const;
  /// Throws RunFailure if Graphviz's `dot` is missing.
  [[nodiscard]] std::string svg() const;

 private:
  struct State;
  [[nodiscard]] const State& state() const;
  std::shared_ptr<const State> state_;
};

}  // namespace cleave

#pragma GCC visibility pop
