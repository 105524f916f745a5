#include "python/binding/binding.hpp"

NB_MODULE(_engine, engine) {
  // A daemon thread may hold any object at exit.
  nanobind::set_leak_warnings(false);
  engine.attr("version") = CLEAVE_VERSION;
  cleave::python::bind_errors();
  cleave::python::bind_values(engine);
  cleave::python::bind_tables(engine);
  cleave::python::bind_jobs(engine);
}
