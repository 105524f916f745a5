#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "api/library_rows.hpp"
#include "api/tables/own_arrays.hpp"
#include "planner/ir/scalar.hpp"
#include "runtime/columns/decimal.hpp"
#include "runtime/io/text/utf8.hpp"

namespace cleave::api {
namespace {

/// A value, with the row that it is or is part of.
struct Listed {
  const Value* value;
  std::size_t row;
};

class ValueColumn {
 public:
  ValueColumn(const std::string& name, std::span<const Listed> values) : name_(name), values_(values) {}

  TypedArray build() && {
    using enum Value::Kind;
    built_.array = {.length = std::ssize(values_), .null_count = -1};
    built_.keep_bits([&](std::size_t index) { return !values_[index].value->is_null(); });
    switch (common_kind()) {
      case Null: built_.type = io::arrow::Type::of("n"); break;
      case Bool:
        built_.type = io::arrow::Type::of("b");
        built_.keep_bits([&](std::size_t index) { return *values_[index].value == Value(true); });
        break;
      case Integer: add_cells("l", [](const Value& value) { return value.as_integer(); }); break;
      case Float:
        add_cells("g", [](const Value& value) {
          return value.kind() == Float ? value.as_float() : static_cast<double>(value.as_integer());
        });
        break;
      case Time:
        add_cells("tsu:UTC", [](const Value& value) { return value.as_time().time_since_epoch().count(); });
        break;
      case Duration: add_cells("tDu", [](const Value& value) { return value.as_duration().count(); }); break;
      case Decimal: add_decimals(); break;
      case Text: add_texts(); break;
      case Array: add_lists(); break;
    }
    return std::move(built_);
  }

 private:
  [[noreturn]] void refuse(const Listed& at, std::string_view cause) const {
    throw BadCall(fmt::format("error: column `{}`, row {}: {}", name_, at.row + 1, cause));
  }

  [[nodiscard]] Value::Kind common_kind() const {
    using enum Value::Kind;
    const auto widens = [](Value::Kind from, Value::Kind to) {
      return from == to || from == Null || (from == Integer && (to == Float || to == Decimal));
    };
    Value::Kind common = Null;
    for (const Listed& one : values_) {
      const Value::Kind kind = one.value->kind();
      if (widens(kind, common)) continue;
      if (!widens(common, kind)) {
        refuse(one, fmt::format("{} follows {}; give all of a column's values one type", kind_phrase(kind),
                                kind_phrase(common)));
      }
      common = kind;
    }
    return common;
  }

  void add_cells(std::string format, auto cell_of) {
    std::vector<decltype(cell_of(Value()))> cells(values_.size());
    for (std::size_t index = 0; index < cells.size(); ++index) {
      if (!values_[index].value->is_null()) cells[index] = cell_of(*values_[index].value);
    }
    built_.type = io::arrow::Type::of(std::move(format));
    built_.keep(std::move(cells));
  }

  void add_decimals() {
    int scale = 0;
    for (const Listed& one : values_) {
      if (one.value->kind() != Value::Kind::Decimal) continue;
      const int own = one.value->as_decimal().scale;
      if (own < 0 || own > ir::max_scale)
        refuse(one, fmt::format("a decimal has a scale of 0 to {}, not {}", ir::max_scale, own));
      scale = std::max(scale, own);
    }
    add_cells(fmt::format("d:38,{}", scale), [scale](const Value& value) {
      const Decimal exact = value.kind() == Value::Kind::Integer ? Decimal{value.as_integer()} : value.as_decimal();
      return __int128{exact.units} * columns::power_of_ten(scale - exact.scale);
    });
  }

  /// `append` gives how much there is so far.
  void add_offsets(auto append) {
    std::vector<std::uint64_t> offsets{0};
    offsets.reserve(values_.size() + 1);
    for (const Listed& one : values_) offsets.push_back(one.value->is_null() ? offsets.back() : append(one));
    built_.keep(std::move(offsets));
  }

  void add_texts() {
    std::string letters;
    add_offsets([&](const Listed& one) { return (letters += one.value->as_text()).size(); });
    // As bytes they are checked for UTF-8, whether or not the job reads them.
    built_.type = io::arrow::Type::of(io::is_utf8(letters) ? "U" : "Z");
    built_.keep(std::move(letters));
  }

  void add_lists() {
    std::vector<Listed> elements;
    add_offsets([&](const Listed& one) {
      for (const Value& element : one.value->as_array()) elements.push_back({&element, one.row});
      return elements.size();
    });
    TypedArray child = ValueColumn(name_, elements).build();
    built_.type = io::arrow::Type::of("+L", {std::move(child.type)});
    built_.array.children.push_back(std::move(child.array));
  }

  const std::string& name_;
  const std::span<const Listed> values_;
  TypedArray built_;
};

}  // namespace

TypedArray array_of(const std::string& column, const std::vector<Value>& values) {
  std::vector<Listed> listed(values.size());
  for (std::size_t row = 0; row < values.size(); ++row) listed[row] = {&values[row], row};
  return ValueColumn(column, listed).build();
}

}  // namespace cleave::api
