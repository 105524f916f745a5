#pragma once

// Cleave as a library: compile a program, start a sharded job, push rows in, and receive rows through a callback.

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#pragma GCC visibility push(default)

namespace cleave {

/// What the library throws, besides std::bad_alloc and a callback's own exceptions. `what()` is the whole message.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The program or a param is wrong.
struct BadProgram : Error {
  using Error::Error;
};

/// A row does not fit its input. It was not taken, and the job goes on.
struct BadRow : Error {
  using Error::Error;
};

/// A call that makes no sense, such as one with an unknown name. It had no effect.
struct BadCall : Error {
  using Error::Error;
};

/// The data or the machine failed the job, which is over.
struct RunFailure : Error {
  using Error::Error;
};

/// A bug in Cleave.
struct InternalFailure : Error {
  using Error::Error;
};

using Duration = std::chrono::microseconds;
using Time = std::chrono::sys_time<Duration>;

/// The number `units / 10^scale`, so that 1.50 is `Decimal{150, 2}`. Two are equal only if their scales are.
struct Decimal {
  std::int64_t units = 0;
  int scale = 0;
  bool operator==(const Decimal&) const = default;
};

/// A field's value. An i32 is held as an integer and an f32 as a float, both exactly.
class Value {
 public:
  enum class Kind : std::uint8_t { Null, Bool, Integer, Float, Text, Time, Duration, Array, Decimal };
  /// An array of several dimensions is an array of arrays.
  using Array = std::vector<Value>;

  Value(std::nullptr_t = nullptr) {}
  template <std::same_as<bool> Bool>
  Value(Bool value) : held_(value) {}
  /// Not from a `char`, which may be meant as text, or from an unsigned 64-bit number, which may not fit.
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool> && !std::same_as<Integer, char> && std::numeric_limits<Integer>::digits < 64)
  Value(Integer value) : held_(std::int64_t{value}) {}
  template <std::floating_point Float>
    requires(sizeof(Float) <= sizeof(double))
  Value(Float value) : held_(double{value}) {}
  template <std::same_as<Decimal> Exact>
  Value(Exact value) : held_(value) {}
  Value(std::string text) : held_(std::move(text)) {}
  Value(std::string_view text) : held_(std::string(text)) {}
  Value(const char* text) : held_(text != nullptr ? Held(std::string(text)) : Held()) {}
  template <std::convertible_to<Duration> Unit>
  Value(std::chrono::sys_time<Unit> time) : held_(Time(time)) {}
  template <class Count, class Period>
    requires std::convertible_to<std::chrono::duration<Count, Period>, Duration>
  Value(std::chrono::duration<Count, Period> duration) : held_(Duration(duration)) {}
  template <class Element>
  Value(const std::vector<Element>& elements) : held_(Array(elements.begin(), elements.end())) {}
  template <class Present>
  Value(const std::optional<Present>& value) : Value(value ? Value(*value) : Value()) {}

  [[nodiscard]] Kind kind() const { return static_cast<Kind>(held_.index()); }
  [[nodiscard]] bool is_null() const { return kind() == Kind::Null; }

  /// Each throws BadCall for a value of another kind.
  [[nodiscard]] bool as_bool() const;
  [[nodiscard]] std::int64_t as_integer() const;
  [[nodiscard]] double as_float() const;
  [[nodiscard]] Decimal as_decimal() const;
  [[nodiscard]] const std::string& as_text() const;
  [[nodiscard]] Time as_time() const;
  [[nodiscard]] Duration as_duration() const;
  [[nodiscard]] const Array& as_array() const;

  /// Values of different kinds differ, and floats compare as in IEEE 754.
  bool operator==(const Value& other) const;

 private:
  using Held = std::variant<std::monostate, bool, std::int64_t, double, std::string, Time, Duration, Array, Decimal>;
  Held held_;
};

/// Values, either in the order of the declared fields, `{"Oslo", 3.5}`, or with names, `{{"temp", 3.5}, ...}`.
/// The rows of an output have names, and are in order too.
class Row {
 public:
  Row(std::initializer_list<Value> values) : values_(values) {}
  Row(std::initializer_list<std::pair<std::string, Value>> fields);
  /// With no names, or one for each value.
  explicit Row(std::vector<Value> values, std::vector<std::string> names = {});

  [[nodiscard]] const std::vector<Value>& values() const { return values_; }
  [[nodiscard]] const std::vector<std::string>& names() const;
  /// Throws BadCall if there is no such field.
  const Value& operator[](std::string_view name) const;

 private:
  friend class Job;
  std::vector<Value> values_;
  std::shared_ptr<const std::vector<std::string>> names_;
};

/// A checked program. It never changes, so any number of jobs and threads may share it.
class Program {
 public:
  /// New values for params, spelt as for `--set`.
  using Params = std::map<std::string, std::string>;

  /// Both throw BadProgram.
  static Program from_text(std::string text, const Params& params = {});
  static Program from_file(const std::string& path, const Params& params = {});

 private:
  friend struct Internals;
  friend class Job;
  struct State;
  explicit Program(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  std::shared_ptr<const State> state_;
};

/// Later versions may add members at the end.
struct JobOptions {
  /// Worker processes for each location, and for each member of a cluster.
  std::size_t shards = 1;
  /// Deliver an unordered output as it comes, as for a live source. Otherwise it is sorted, and comes at the end.
  bool live = false;
  /// Drop and count the rows that are too late for their input's watermark. Otherwise one fails the job.
  bool skip_late_rows = false;
  /// The `cleave` program of this library's version: a path, or a name to look for on the PATH.
#ifdef CLEAVE_WORKER_BINARY
  std::string worker_binary = CLEAVE_WORKER_BINARY;
#else
  std::string worker_binary = "cleave";
#endif
  /// In place of `shards`, for the locations that it names.
  std::map<std::string, std::size_t> shards_at{};
  /// The `let`s whose rows the callback gets too, as if they were outputs.
  std::vector<std::string> taps{};

  /// Run the workers on so many hosts of this machine, named `node0` and up, with encrypted TCP between them.
  std::size_t nodes = 0;
  /// Or on the hosts that this file lists, over ssh. Each needs `worker_binary` at the same path.
  std::string hosts{};
  /// A path, or a shell command that takes more arguments.
  std::string ssh = "ssh";
  /// The ADDRESS[:PORT] at which the hosts reach this process. By default, the address that faces them.
  std::string listen{};

  /// A folder for checkpoints. With one, the job recovers from a lost worker, and the callback gets each row once a
  /// checkpoint or the job's end has committed it or, in a live job, once its input is on the disk.
  std::string checkpoint{};
  Duration checkpoint_every = std::chrono::milliseconds(200);
  /// Go on with the unfinished job in that folder, if there is one.
  bool resume = false;
  /// What `resume` does if that job is live and had another program or other params: refuse it, take over its state, or
  /// take over and also drop the state that nothing takes.
  enum class Upgrade : std::uint8_t { No, Yes, Drop };
  Upgrade upgrade = Upgrade::No;

  /// Each is spelt as for `Job::inject`. These are known before the first row, so they suit a job without inputs too.
  std::vector<std::string> faults{};
  /// Gets what the command would print as a warning, on a thread of the job's. The rules of a `Job::Callback` apply.
  std::function<void(std::string_view text)> on_warning{};

  /// The bytes of memory for the workers on each machine. 0 is most of what the machine or its cgroup has.
  std::uint64_t memory = 0;
  /// The folder to which they spill what does not fit. By default, TMPDIR.
  std::string spill{};

  /// Drop and count the rows whose expressions fail, as `--skip-failures` does. Otherwise one fails the job.
  bool skip_failures = false;

  /// These inputs have the time of arrival in their watermark's field, as with `stamp=`. Their rows are
  /// pushed without that field.
  std::vector<std::string> stamps{};
  /// The times of these inputs follow the wall clock within so much, as with `clock=`.
  std::map<std::string, Duration> clocks{};
};

struct JobSummary {
  std::uint64_t late_rows = 0;
  std::size_t restarts = 0;  ///< From a checkpoint.
  std::uint64_t failed_rows = 0;
};

/// What became of a fault that a job was given.
struct FaultOutcome {
  std::string fault;  ///< As `KIND:TARGET@ROWS`.
  bool struck = false;
  std::uint64_t rows_read = 0;  ///< Of all inputs, when it struck or was given up.
  std::string description;      ///< The process or host that it struck, or why it never did.
};

/// One run of a program, on worker processes that last no longer than this object. Any thread may call it, and several
/// at once, but its own callbacks may not.
class Job {
 public:
  /// Gets each row of each output, one at a time, on a thread of the job's. If it throws, the job ends with that.
  using Callback = std::function<void(std::string_view output, const Row& row)>;

  /// Plans the program, compiles it to machine code, and starts it.
  Job(const Program& program, const JobOptions& options, Callback callback);
  Job(Job&& other) noexcept;
  Job& operator=(Job&& other) noexcept;
  /// Abandons an unfinished job. It waits only for a call of the callback that is under way.
  ~Job();

  /// Waits while the job is behind. Throws BadRow, or whatever has ended the job.
  void push(std::string_view input, const Row& row);

  /// Ends one input ahead of the others, so that what waits for it, such as a `lookup`, can go on.
  void close(std::string_view input);

  /// Gives the job a fault, `KIND:TARGET@ROWS`, as in `kill:replicas[1]@5000`. It strikes once the job has read so many
  /// rows. Without `@ROWS` it strikes now, and this waits until it has. Throws BadCall, or whatever has ended the job.
  void inject(std::string_view fault);

  /// The faults that have struck, in that order. Once the job has ended in any way, also those that never did.
  [[nodiscard]] std::vector<FaultOutcome> faults() const;

  /// Ends every input, and waits until the callback has had the last row. Throws whatever has ended the job.
  JobSummary finish();

 private:
  class State;
  [[nodiscard]] State& state() const;
  std::unique_ptr<State> state_;
};

}  // namespace cleave

#pragma GCC visibility pop
