#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "planner/ir/fault.hpp"
#include "planner/ir/graph.hpp"
#include "planner/kernels/analysis/colouring.hpp"
#include "planner/kernels/analysis/interval.hpp"
#include "planner/kernels/analysis/liveness.hpp"

namespace cleave::codegen {

using kernels::Interval;

/// A value as C has it: a scalar, or a pointer to an array's elements.
struct Value {
  std::string code{};  ///< An expression with no effect, which binds as tightly as a name. Unspecified for a null.
  std::string null{};  ///< The same, and true for a null. Empty if it is never null.
  Interval range{};
  bool transient = false;           ///< A text or array whose memory may be reused once the row is done.
  std::set<std::size_t> sources{};  ///< The routine's inputs whose payload it may point into.

  /// Notes that this value may point wherever the other does.
  void borrow(const Value& other);
  [[nodiscard]] std::string null_flag() const { return null.empty() ? "0" : null; }
};

/// What a caller must know of a function.
struct Callee {
  std::size_t scratch_bytes = 0;
  std::size_t scratch_bytes_without_reuse = 0;
  std::size_t chunk_bytes = 0;  ///< The scratch memory of each further thread that shares one of its loops.
  bool may_fault = false;
};

struct Written {
  std::string code;
  Callee needs;
};

/// The statements of one C function as they are written, and what is in scope. They may use `call`, `scratch` and the
/// label `fail`. Every name is made here, so none comes from the user's program.
class Body {
 public:
  Body(const ir::Graph& program, const std::vector<Callee>& kernels) : graph(program), callees(kernels) {}

  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    write(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  /// Starts a block under this heading.
  template <class... Arguments>
  void open(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    write(fmt::format(format, std::forward<Arguments>(arguments)...) + " {");
    ++depth_;
  }
  void otherwise();
  void close();

  std::string name(std::string_view role = "v");
  /// Declares a local, and returns its name.
  std::string local(std::string_view type, std::string_view first = "{0}");
  /// The same for one that starts as zero, and lasts for the whole function.
  std::string lasting(std::string_view type);
  /// Opens a loop over begin..end, which must not change in it, and binds the index.
  Value open_loop(ir::VariableId index, const Value& begin, const Value& end, bool reverse = false,
                  std::int64_t step = 1);

  /// Room in the arena for an array. It stays until `scratch_top` is lowered again, or it is entrusted.
  Value reserve(const ir::Type& type);
  /// An array as the argument for a restrict parameter: opaque, if it may be in the arena.
  [[nodiscard]] std::string argument(const Value& array) const;
  /// The arena for one call of this function.
  std::string lend(const Callee& callee);
  /// Lowers `scratch_top`, but keeps the room above it for as long as one of these variables is `live`.
  void entrust(std::size_t top, const std::vector<ir::VariableId>& variables);
  void copy(const ir::Type& type, const std::string& to, const std::string& from);

  /// `detail` is statements that fill in the rest of `call->fault`.
  void fail_if(std::string_view condition, ir::Fault fault, ir::SourceSpan span, std::string_view detail = {});
  /// For a fault that is recorded already.
  void leave_if(std::string_view condition);

  /// The statements, with each temporary at its place in the arena. Without `reuse`, no two share any.
  [[nodiscard]] Written finish(bool reuse) const;
  /// What stands before their function. The optimiser's time grows with the square of a function's length, and has
  /// least to offer one without loops, so a huge one of that kind is not optimised.
  [[nodiscard]] std::string_view attributes() const;
  /// What `finish` gives, as a function that returns 1 after a fault. Each parameter starts with a comma.
  [[nodiscard]] Written finish_function(std::string_view name, std::string_view parameters, std::string_view ending,
                                        bool reuse) const;

  const ir::Graph& graph;
  const std::vector<Callee>& callees;
  std::map<ir::VariableId, Value> bound;
  std::size_t scratch_top = 0;  ///< How many reservations stand.
  kernels::VariableSet live;    ///< The arrays that the current step, or a later one, needs.
  std::string exit = "fail";    ///< The label to which any other fault leads.
  std::string handler;          ///< The label of the innermost `try`, if there is one.
  bool in_recurrence = false;   ///< Each turn of the innermost loop waits for the one before, so none is in a vector.
  bool in_proof = false;        ///< Integer arithmetic is known not to overflow.
  /// In a loop that must have no exit, the name of the flags that gather false assumptions. Empty elsewhere.
  std::string doubts;
  kernels::VariableSet invariants;  ///< What the innermost loop of steps reads and does not change.

 private:
  void write(std::string_view text);
  /// Adds a temporary that is alive from here, and returns its number.
  std::size_t add_temporary(std::size_t bytes);

  std::string opening_;
  std::string code_;
  std::size_t depth_ = 1;
  std::size_t names_ = 0;
  Callee needs_;
  kernels::Interference temporaries_;
  std::vector<std::size_t> reserved_;
  std::set<std::string> arena_pointers_;
  std::map<ir::VariableId, std::vector<std::size_t>> entrusted_;
};

/// `f64`, `text` and so on: `cl_` before it is the C type, and it ends the names of the prelude's functions.
std::string_view suffix(ir::Scalar scalar);
std::string c_type(ir::Scalar scalar);
/// A pointer to constant elements for an array.
std::string c_type(const ir::Type& type);

Value integer(std::int64_t value, ir::Scalar scalar = ir::Scalar::I64);
std::string float_literal(double value, ir::Scalar scalar);
/// The initialiser of a `cl_text`.
std::string text_literal(std::string_view text);
/// The null flag of what is null if either is.
std::string either(const std::string& left, const std::string& right);

}  // namespace cleave::codegen
