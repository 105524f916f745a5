// Every index carries the interval of its values, so that an affine subscript is in range by construction. Values are
// mostly linear in what a kernel changes, with small factors: an array full of NaN would equal any other.
//
// No expression here makes two random choices, except in a braced list, since compilers differ in which they make
// first.

#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>

#include "tests/jobs/kernel_writer.hpp"

namespace cleave::tests {

inline std::string shifted(const std::string& text, int by) { return by == 0 ? text : fmt::format("{}{:+}", text, by); }

struct KernelIndex {
  std::string name;
  int low;
  int high;  ///< Included.
};

struct KernelScope {
  std::vector<KernelVariable> variables;
  std::vector<KernelIndex> indexes{};
  int budget = 0;  ///< How many more iterations may be nested here.
};

/// Writes the ranges, subscripts and values of a random kernel.
class KernelExpressions {
 public:
  KernelExpressions(Random& random, KernelFamily family, std::string& program, int& names)
      : random_(random), family_(std::move(family)), program_(program), names_(names) {}
  virtual ~KernelExpressions() = default;

 protected:
  /// Adds a kernel with a result of that shape to the program, and gives a call of it.
  virtual std::string call(const KernelScope& scope, const Extents& result) = 0;

  std::string fresh(const char* stem) { return stem + std::to_string(names_++); }
  [[nodiscard]] bool is_float() const { return family_.scalar.front() == 'f'; }

  KernelVariable pick_variable(const KernelScope& scope, auto suits) {
    std::vector<KernelVariable> found;
    std::ranges::copy_if(scope.variables, std::back_inserter(found), suits);
    if (found.empty()) found = scope.variables;
    const std::size_t first = random_.below(found.size());
    return found[random_.one_in(2) ? first : std::max(first, random_.below(found.size()))];
  }

  KernelVariable pick_target(const KernelScope& scope) {
    const bool scalar_too = random_.one_in(4) || std::ranges::none_of(scope.variables, [](const auto& variable) {
                              return variable.writable && !variable.shape.empty();
                            });
    return pick_variable(scope, [&](const auto& one) { return one.writable && (scalar_too || !one.shape.empty()); });
  }

  /// Brings an index into scope, and gives `i in a..b`. Unless `constant`, it may depend on an outer index.
  std::string open(KernelScope& scope, int extent, bool constant, bool may_reverse = false) {
    const int margin = extent > 4 ? random_.pick({0, 0, 0, 1, 1, 2}) : 0;
    const int low = random_.one_in(6) ? 0 : margin;
    const int end = std::min(extent - margin, low + std::max(scope.budget, 1));
    std::string first = std::to_string(low);
    std::string last = std::to_string(end);
    if (!constant && !scope.indexes.empty() && random_.one_in(4)) {
      const KernelIndex outer = random_.pick(scope.indexes);
      const int shift = random_.between(0, 1);
      if (random_.one_in(2)) {
        last = shifted(outer.name, std::min(shift, end - outer.high));
      } else {
        first = shifted(outer.name, std::max(shift, low - outer.low));
      }
    }
    scope.budget /= std::max(end - low, 1);
    scope.indexes.push_back({fresh("i"), low, std::max(end - 1, low)});
    const char* const direction = may_reverse && random_.one_in(7) ? "reverse " : "";
    return fmt::format("{} in {}{}..{}", scope.indexes.back().name, direction, first, last);
  }

  /// `scale * index` and a shift that keeps it within first..last, if there is one.
  std::optional<std::string> fit(const KernelIndex& index, int scale, int first, int last) {
    const int least = first - std::min(scale * index.low, scale * index.high);
    const int most = last - std::max(scale * index.low, scale * index.high);
    if (least > most) return {};
    const int shift = std::clamp(random_.pick({0, 0, 0, 1, -1, 1, -1, 2, -2}), least, most);
    return shifted(scale == 1 ? index.name : fmt::format("{}*{}", scale, index.name), shift);
  }

  /// Takes the index that it uses out of `unused`.
  std::string subscript(const KernelScope& scope, std::vector<KernelIndex>& unused, int first, int extent) {
    const int last = first + extent - 1;
    if (!scope.indexes.empty() && random_.one_in(family_.large ? 30 : 7)) {
      const KernelIndex one = random_.pick(scope.indexes);
      const KernelIndex other = random_.pick(scope.indexes);
      if (family_.indirect && !random_.one_in(3)) {
        // The table itself, through a float, and in a value that moves one way with the index.
        constexpr std::array forms{"at[{0} % {1}]", "i64(at[{0} % {1}] + 0.5)", "(min({0}, at[1]) // max(at[2], 1))"};
        const std::string entry = fill_in(forms.at(names_ % forms.size()), {one.name, std::to_string(table_size)});
        return shifted(extent < std::ranges::min(family_.sizes) ? fmt::format("{} % {}", entry, extent) : entry, first);
      }
      const KernelIndex derived = random_.pick<KernelIndex>({
          {fmt::format("({} + {})", one.name, other.name), one.low + other.low, one.high + other.high},
          {fmt::format("({} - {})", one.name, other.name), one.low - other.high, one.high - other.low},
          {fmt::format("({} // 2)", one.name), one.low / 2, one.high / 2},
          {fmt::format("(({} + 3) % {})", one.name, extent), 0, extent - 1},
          one,
          one,
      });
      if (const auto text = fit(derived, random_.pick({1, 1, -1, -1, 2}), first, last)) return *text;
    }
    // An index that covers most of the extent comes first, as in a real kernel.
    for (const int slack : {4, extent}) {
      for (auto index = unused.begin(); index != unused.end(); ++index) {
        if (index->high - index->low + 1 + slack < extent) continue;
        if (const auto text = fit(*index, 1, first, last)) {
          unused.erase(index);
          return *text;
        }
      }
    }
    if (scope.indexes.empty() || random_.one_in(2)) return std::to_string(random_.between(first, last));
    return shifted(fmt::format("{} % {}", random_.pick(scope.indexes).name, extent), first);
  }

  std::string element(const KernelScope& scope, const KernelVariable& variable, bool shuffle) {
    if (variable.shape.empty()) return variable.name;
    std::vector<KernelIndex> unused = shuffle ? random_.shuffled(scope.indexes) : scope.indexes;
    if (!shuffle && unused.size() > variable.shape.size()) {
      std::rotate(unused.begin(), unused.end() - std::ssize(variable.shape), unused.end());
    }
    std::vector<std::string> parts(variable.shape.size());
    for (std::size_t axis = 0; axis < parts.size(); ++axis) {
      parts[axis] = subscript(scope, unused, variable.origin[axis], variable.shape[axis]);
    }
    return fmt::format("{}[{}]", variable.name, fmt::join(parts, ", "));
  }

  std::string read(const KernelScope& scope) {
    const KernelVariable variable = pick_variable(scope, [](const auto&) { return true; });
    return element(scope, variable, random_.one_in(3));
  }

  /// Of one of the first two parameters, which are arrays.
  std::string read_parameter(const KernelScope& scope) {
    return element(scope, scope.variables[random_.below(2)], true);
  }

  /// Narrows the scope to where the condition holds.
  std::string condition(KernelScope& scope) {
    if (scope.indexes.empty() || random_.one_in(3)) return fill_in("{} < {}", {read(scope), read_parameter(scope)});
    KernelIndex& index = scope.indexes[random_.below(scope.indexes.size())];
    const int choice = index.low < index.high ? random_.between(0, 3) : 3;
    if (choice == 0) return fmt::format("{} > {}", index.name, index.low++);
    if (choice == 1) return fmt::format("{} < {}", index.name, index.high--);
    if (choice == 2) return fmt::format("{} % 3 != 1", index.name);
    return fill_in("{} {} {}", {index.name, random_.pick({"<=", "==", "!="}), random_.pick(scope.indexes).name});
  }

  std::string reduction(KernelScope scope, int depth) {
    const std::string range = open(scope, random_.pick(family_.sizes), false);
    if (random_.one_in(4)) {
      // Over an empty range these give the type's limit.
      return fill_in("max(-2, min(2, {}({} for {})))", {random_.pick({"min", "max"}), value(scope, depth), range});
    }
    return fill_in(is_float() ? "(0.1 * sum({} * {} for {}))" : "(sum({} * {} for {}) % 101)",
                   {read_parameter(scope), value(scope, depth), range});
  }

  /// Some of the array, whose shape it puts in `shape`: a row, a range of rows, or a range of one row or column.
  std::string slice(const KernelScope& scope, const KernelVariable& array, Extents& shape) {
    std::vector<KernelIndex> unused = random_.shuffled(scope.indexes);
    std::vector<std::string> parts;
    const std::size_t given = 1 + random_.below(array.shape.size());
    for (std::size_t axis = 0; axis < given; ++axis) {
      const bool is_range = (axis + 1 == array.shape.size() && shape.empty()) || random_.one_in(4);
      const int length = is_range ? random_.between(1, array.shape[axis]) : 1;
      const std::string first = subscript(scope, unused, array.origin[axis], array.shape[axis] - length + 1);
      parts.push_back(is_range ? fmt::format("{0}..{0} + {1}", first, length) : first);
      if (is_range) shape.push_back(length);
    }
    shape.insert(shape.end(), array.shape.begin() + std::ssize(parts), array.shape.end());
    return fmt::format("{}[{}]", array.name, fmt::join(parts, ", "));
  }

  static bool is_array(const KernelVariable& variable) { return !variable.shape.empty(); }

  /// Passes a slice to a new `fn` or kernel, which adds up some of it.
  std::string use_slice(const KernelScope& scope) {
    KernelVariable part{"v"};
    const std::string argument = slice(scope, pick_variable(scope, is_array), part.shape);
    part.origin.resize(part.shape.size());
    KernelScope inside{{part}, {}, scope.budget};
    const std::string range = open(inside, part.shape.back(), true);
    const std::string sum =
        bounded(fill_in(is_float() ? "0.1 * sum({} for {})" : "sum({} for {})", {element(inside, part, false), range}));
    const std::string name = fresh("fn");
    const bool reads_table = sum.find("at[") != std::string::npos;
    const std::string table = reads_table ? fmt::format(", at: i64[{}]", table_size) : "";
    program_ += fill_in(random_.one_in(2) ? "fn {0}({1}) = {3}\n" : "kernel {0}({1}) -> (r: {2}) {{ r = {3} }}\n",
                        {name, declare(family_, {part}) + table, family_.scalar, sum});
    return fmt::format("{}({}{})", name, argument, reads_table ? ", at" : "");
  }

  std::string value(const KernelScope& scope, int depth) {
    const int choice = depth == 0 ? 0 : random_.between(0, 13);
    const auto operand = [&] { return value(scope, random_.between(0, depth - 1)); };
    if (choice <= 1) return read(scope);
    if (choice <= 4) return fill_in("({} * {})", {read_parameter(scope), operand()});
    if (choice == 5 && scope.budget >= std::ranges::max(family_.sizes)) return reduction(scope, depth - 1);
    if (choice == 6) {
      KernelScope guarded = scope;
      return fill_in("(if {} then {} else {})", {condition(guarded), value(guarded, depth - 1), operand()});
    }
    if (choice == 7 && !scope.indexes.empty()) {
      return fill_in(is_float() ? "({} + 0.01 * {}({}))" : "({} + {}({}))",
                     {operand(), family_.scalar, random_.pick(scope.indexes).name});
    }
    if (choice == 8 && is_float()) {
      return fill_in(
          random_.pick({"tanh({0})", "sin({0})", "cos({0})", "exp(-abs({0}))", "sqrt(abs({0}))", "log(1 + abs({0}))",
                        "({0} / (1 + abs({1})))", "fma({0}, 0.3, {1})", "atan2({0}, {1})", "erf({0})",
                        "log1p(abs({0}))", "sinh(sign({0}))", "min({0}, {1})", "max({0}, {1})", "(-{0})"}),
          {operand(), operand()});
    }
    if (choice == 8) {
      return fill_in(random_.pick({"abs({0})", "min({0}, {1})", "max({0}, {1})", "({0} // (1 + abs({1})))",
                                   "bit_and({0}, {1})", "bit_xor({0}, {1})", "bit_not({0})", "popcount({0})",
                                   "wrapping_add({0}, {1})", "shift_left(bit_and({0}, 7), bit_and({1}, 3))", "(-{0})"}),
                     {operand(), operand()});
    }
    if (choice == 9 && scope.budget > 20 && !family_.large && calls_ < 2) return call(scope, {});
    if (choice == 10 && scope.budget > 20 && !family_.large && random_.one_in(2)) return use_slice(scope);
    return fill_in(is_float() ? random_.pick({"(0.6 * {} + 0.4 * {})", "(0.5 * ({} - {}))"})
                              : random_.pick({"({} + {})", "({} - {})"}),
                   {operand(), operand()});
  }

  std::string bounded(const std::string& text) { return is_float() ? text : fmt::format("({}) % 23 - 11", text); }

  std::string stored_value(const KernelScope& scope) { return bounded(value(scope, random_.between(1, 3))); }

  std::string whole_array(const KernelScope& scope, const Extents& shape) {
    return pick_variable(scope, [&](const auto& one) { return one.shape == shape && is_whole(one); }).name;
  }

  static bool is_whole(const KernelVariable& variable) {
    return !variable.shape.empty() && std::ranges::count(variable.origin, 0) == std::ssize(variable.origin);
  }

  Random& random_;
  KernelFamily family_;
  std::string& program_;
  int& names_;
  int calls_ = 0;
};

}  // namespace cleave::tests
