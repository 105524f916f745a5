// Python's objects as values, and back. cleave/_values.py handles those that are not of a built-in type.

#include <nanobind/stl/string.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "python/binding/binding.hpp"

namespace cleave::python {
namespace {

/// More than any type has. It stops a list that holds itself.
constexpr int most_dimensions = 32;

nb::module_ values_module() { return nb::module_::import_("cleave._values"); }

/// Throws std::invalid_argument, or what the helper does.
Value to_value(nb::handle object, const nb::module_& helper, int depth) {
  if (depth > most_dimensions) throw std::invalid_argument("its lists are nested too deeply");
  if (object.is_none()) return nullptr;
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object);
  if (nb::isinstance<nb::float_>(object)) return nb::cast<double>(object);
  if (nb::isinstance<nb::int_>(object)) {
    if (std::int64_t integer = 0; nb::try_cast(object, integer)) return integer;
    throw std::invalid_argument("the integer does not fit 64 bits");
  }
  if (nb::isinstance<nb::str>(object)) {
    if (std::string text; nb::try_cast(object, text)) return text;
    throw std::invalid_argument("the text has a lone surrogate, which UTF-8 cannot hold");
  }
  if (nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object)) {
    Value::Array elements;
    for (const nb::handle element : object) elements.push_back(to_value(element, helper, depth + 1));
    return elements;
  }
  if (nb::isinstance<Value>(object)) return nb::cast<Value>(object);
  return to_value(helper.attr("simplified")(object), helper, depth + 1);
}

nb::list to_objects(const std::vector<Value>& values, const nb::module_& helper);

nb::object to_object(const Value& value, const nb::module_& helper) {
  switch (value.kind()) {
    case Value::Kind::Null: break;
    case Value::Kind::Bool: return nb::bool_(value.as_bool());
    case Value::Kind::Integer: return nb::int_(value.as_integer());
    case Value::Kind::Float: return nb::float_(value.as_float());
    case Value::Kind::Text: return nb::str(value.as_text().data(), value.as_text().size());
    case Value::Kind::Time: return helper.attr("to_datetime")(value.as_time().time_since_epoch().count());
    case Value::Kind::Duration: return helper.attr("to_timedelta")(value.as_duration().count());
    case Value::Kind::Decimal: return helper.attr("to_decimal")(value.as_decimal().units, value.as_decimal().scale);
    case Value::Kind::Array: return to_objects(value.as_array(), helper);
  }
  return nb::none();
}

nb::list to_objects(const std::vector<Value>& values, const nb::module_& helper) {
  nb::list objects;
  for (const Value& value : values) objects.append(to_object(value, helper));
  return objects;
}

}  // namespace

std::vector<Value> to_values(std::string_view column, const nb::list& objects) {
  const nb::module_ helper = values_module();
  std::vector<Value> values;
  values.reserve(objects.size());
  const auto refusal = [&](const char* cause) {
    return BadRow("error: the column `" + std::string(column) + "`, row " + std::to_string(values.size() + 1) + ": " +
                  cause);
  };
  try {
    for (const nb::handle object : objects) values.push_back(to_value(object, helper, 0));
  } catch (const std::invalid_argument& error) {
    throw refusal(error.what());
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    throw refusal(nb::str(error.value()).c_str());
  }
  return values;
}

nb::list to_list(const std::vector<Value>& values) { return to_objects(values, values_module()); }

void bind_values(nb::module_& engine) {
  nb::class_<Value>(engine, "Value")
      .def_static("time", [](std::int64_t microseconds) { return Value(Time(Duration(microseconds))); })
      .def_static("duration", [](std::int64_t microseconds) { return Value(Duration(microseconds)); })
      .def_static("decimal", [](std::int64_t units, int scale) { return Value(Decimal{units, scale}); });
}

}  // namespace cleave::python
