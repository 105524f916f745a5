#include "planner/codegen/body.hpp"

#include <algorithm>
#include <cmath>

#include "planner/codegen/remarks/marks.hpp"
#include "planner/plan/abi.h"

namespace cleave::codegen {

using ir::Scalar;

namespace {

/// Stands on both sides of a temporary's number until its offset is known. In a text literal it would be escaped.
constexpr char offset_mark = '@';

std::string address_of(std::size_t temporary) { return fmt::format("scratch + {0}{1}{0}", offset_mark, temporary); }

std::string quoted(std::string_view bytes) {
  std::string literal = "\"";
  for (const char byte : bytes) {
    const bool plain = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || (byte >= '0' && byte <= '9');
    literal += plain ? std::string(1, byte) : fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
  }
  return literal + '"';
}

}  // namespace

void Value::borrow(const Value& other) {
  transient = transient || other.transient;
  sources.insert(other.sources.begin(), other.sources.end());
}

void Body::write(std::string_view text) {
  code_.append(2 * depth_, ' ');
  code_ += text;
  code_ += '\n';
}

void Body::otherwise() {
  --depth_;
  open("}} else");
}

void Body::close() {
  --depth_;
  write("}");
}

std::string Body::name(std::string_view role) { return fmt::format("{}{}", role, names_++); }

std::string Body::local(std::string_view type, std::string_view first) {
  std::string made = name();
  line("{} {} = {};", type, made, first);
  return made;
}

std::string Body::lasting(std::string_view type) {
  std::string made = name();
  opening_ += fmt::format("  {} {} = {{0}};\n", type, made);
  return made;
}

Value Body::open_loop(ir::VariableId index, const Value& begin, const Value& end, bool reverse, std::int64_t step) {
  Value value{.code = name("i"), .range = Interval::of_index(begin.range, end.range)};
  const std::string mark = mark_of(index);
  if (reverse) {
    open("for (cl_i64 {0} = {2}; {0} > {1};) {3}", value.code, begin.code, end.code, mark);
    line("--{};", value.code);
  } else if (step > 1) {
    open("for (cl_i64 {0} = {1}; {0} < {2}; {0} += {3}) {4}", value.code, begin.code, end.code, step, mark);
  } else {
    open("for (cl_i64 {0} = {1}; {0} < {2}; ++{0}) {3}", value.code, begin.code, end.code, mark);
  }
  return bound[index] = value;
}

std::size_t Body::add_temporary(std::size_t bytes) {
  reserved_.resize(scratch_top);
  std::vector<std::size_t> alive = reserved_;
  for (const ir::VariableId array : live) {
    const auto found = entrusted_.find(array);
    if (found != entrusted_.end()) alive.insert(alive.end(), found->second.begin(), found->second.end());
  }
  return temporaries_.add(bytes, alive);
}

Value Body::reserve(const ir::Type& type) {
  const std::size_t bytes = (type.bytes() + cl_scratch_alignment - 1) / cl_scratch_alignment * cl_scratch_alignment;
  const std::size_t temporary = add_temporary(bytes);
  reserved_.push_back(temporary);
  ++scratch_top;
  needs_.scratch_bytes_without_reuse += bytes;
  const std::string pointer = c_type(type.scalar) + "*";
  const std::string array = local(pointer, fmt::format("({})({})", pointer, address_of(temporary)));
  arena_pointers_.insert(array);
  return {.code = array, .transient = true};
}

std::string Body::argument(const Value& array) const {
  return array.transient || arena_pointers_.contains(array.code) ? fmt::format("CL_OPAQUE({})", array.code)
                                                                 : array.code;
}

std::string Body::lend(const Callee& callee) {
  needs_.scratch_bytes_without_reuse += callee.scratch_bytes_without_reuse;
  needs_.chunk_bytes = std::max(needs_.chunk_bytes, callee.chunk_bytes);
  if (callee.scratch_bytes == 0) return "scratch";
  return fmt::format("__builtin_assume_aligned(CL_OPAQUE({}), cl_scratch_alignment)",
                     address_of(add_temporary(callee.scratch_bytes)));
}

void Body::entrust(std::size_t top, const std::vector<ir::VariableId>& variables) {
  const auto room = std::span(reserved_).subspan(top, scratch_top - top);
  for (const ir::VariableId variable : variables) entrusted_[variable].assign(room.begin(), room.end());
  scratch_top = top;
}

Written Body::finish(bool reuse) const {
  const kernels::ArenaLayout layout = reuse ? kernels::colour(temporaries_) : kernels::keep_apart(temporaries_);
  Written written{opening_, needs_};
  written.needs.scratch_bytes = layout.bytes;
  std::size_t done = 0;
  for (std::size_t mark = 0; (mark = code_.find(offset_mark, done)) != std::string::npos;) {
    const std::size_t end = code_.find(offset_mark, mark + 1);
    written.code.append(code_, done, mark - done);
    written.code += std::to_string(layout.offsets.at(std::stoul(code_.substr(mark + 1, end - mark - 1))));
    done = end + 1;
  }
  written.code.append(code_, done);
  return written;
}

std::string_view Body::attributes() const {
  constexpr std::ptrdiff_t max_optimised_lines = 6000;
  const bool is_huge = std::ranges::count(code_, '\n') > max_optimised_lines;
  return is_huge && code_.find("for (cl_") == std::string::npos ? R"(__attribute__((optimize("O0"))) )" : "";
}

Written Body::finish_function(std::string_view name, std::string_view parameters, std::string_view ending,
                              bool reuse) const {
  Written written = finish(reuse);
  written.code =
      fmt::format("{}static int {}(cl_call* call, char* restrict scratch{}) {{\n{}{}  return 0;\n{}}}\n", attributes(),
                  name, parameters, written.code, ending, needs_.may_fault ? "fail:\n  return 1;\n" : "");
  return written;
}

void Body::copy(const ir::Type& type, const std::string& to, const std::string& from) {
  line("__builtin_memcpy({}, {}, {});", to, from, type.bytes());
}

void Body::fail_if(std::string_view condition, ir::Fault fault, ir::SourceSpan span, std::string_view detail) {
  if (!handler.empty()) return leave_if(condition);
  needs_.may_fault = true;
  line("if (CL_RARELY({})) {{ cl_raise(call, {}, {}, {}, {}); {}goto {}; }}", condition, static_cast<int>(fault),
       span.line, span.column, span.width, detail, exit);
}

void Body::leave_if(std::string_view condition) {
  needs_.may_fault = needs_.may_fault || handler.empty();
  line("if (CL_RARELY({})) goto {};", condition, handler.empty() ? exit : handler);
}

std::string_view suffix(Scalar scalar) { return info(scalar).c_name; }

std::string c_type(Scalar scalar) { return fmt::format("cl_{}", suffix(scalar)); }

std::string c_type(const ir::Type& type) {
  return type.is_array() ? fmt::format("const {}*", c_type(type.scalar)) : c_type(type.scalar);
}

Value integer(std::int64_t value, Scalar scalar) {
  const char* const width = ir::byte_width(scalar) == 8 ? "L" : "";
  // C has no negative literals, and the lowest value has no positive twin.
  std::string code = value == Interval::of(scalar).low && value < 0 ? fmt::format("({}{} - 1)", value + 1, width)
                     : value < 0                                    ? fmt::format("({}{})", value, width)
                                                                    : fmt::format("{}{}", value, width);
  return {.code = std::move(code), .range = {value, value}};
}

std::string float_literal(double value, Scalar scalar) {
  const char* const width = scalar == Scalar::F32 ? "f" : "";
  if (std::isnan(value)) return fmt::format("__builtin_nan{}(\"\")", width);
  if (std::isinf(value)) return fmt::format("({}__builtin_inf{}())", value < 0 ? "-" : "", width);
  return fmt::format("({:a}{})", value, width);
}

std::string text_literal(std::string_view text) {
  const std::string_view prefix = text.substr(0, sizeof cl_text::prefix);
  const bool is_short = text.size() <= cl_inline_limit;
  return fmt::format("{{{}, {}, {{.{} = {}}}}}", text.size(), quoted(prefix), is_short ? "rest" : "data",
                     quoted(is_short ? text.substr(prefix.size()) : text));
}

std::string either(const std::string& left, const std::string& right) {
  if (left.empty() || left == right) return right;
  return right.empty() ? left : fmt::format("({} | {})", left, right);
}

}  // namespace cleave::codegen
