#pragma once

// `cleave._engine`, which python/cleave/_engine.pyi describes. It uses only the public headers.

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <string_view>
#include <vector>

#include "include/cleave/tables.hpp"

namespace cleave::python {

namespace nb = nanobind;

/// Lets other threads run Python while it lasts.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  ~WithoutGil() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      // An interpreter that is exiting unwinds its daemon threads here, which would abort the process.
      while (true) ::pause();
    }
  }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

/// A message of the library's, with the names that options have in Python.
nb::object to_message(std::string_view text);

/// Throws a BadRow that names the column and the row.
std::vector<Value> to_values(std::string_view column, const nb::list& objects);
nb::list to_list(const std::vector<Value>& values);

void bind_errors();
void bind_values(nb::module_& engine);
void bind_tables(nb::module_& engine);
void bind_jobs(nb::module_& engine);

}  // namespace cleave::python
