// The library's errors as those of cleave/_errors.py.

#include <exception>
#include <string_view>

#include "python/binding/binding.hpp"

namespace cleave::python {
namespace {

nb::module_ errors_module() { return nb::module_::import_("cleave._errors"); }

void set_error(const char* kind, const Error& error) {
  PyErr_SetObject(nb::object(errors_module().attr(kind)).ptr(), to_message(error.what()).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const BadProgram& error) {
    set_error("BadProgram", error);
  } catch (const BadRow& error) {
    set_error("BadRow", error);
  } catch (const BadCall& error) {
    set_error("BadCall", error);
  } catch (const RunFailure& error) {
    set_error("RunFailure", error);
  } catch (const InternalFailure& error) {
    set_error("InternalFailure", error);
  }
}

}  // namespace

nb::object to_message(std::string_view text) {
  return errors_module().attr("in_python_terms")(nb::bytes(text.data(), text.size()));
}

void bind_errors() { nb::register_exception_translator(translate); }

}  // namespace cleave::python
