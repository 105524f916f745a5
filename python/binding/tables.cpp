// Frames and tables, which pass through the capsules of Arrow's PyCapsule interface.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "python/binding/binding.hpp"

namespace cleave::python {
namespace {

template <class Struct>
constexpr const char* capsule_name = nullptr;
template <>
constexpr const char* capsule_name<ArrowSchema> = "arrow_schema";
template <>
constexpr const char* capsule_name<ArrowArray> = "arrow_array";
template <>
constexpr const char* capsule_name<ArrowArrayStream> = "arrow_array_stream";

/// Whoever reads the struct marks it as released, so that the capsule leaves it alone.
template <class Struct>
Struct& held_by(nb::handle capsule) {
  auto* const held = static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), capsule_name<Struct>));
  if (held == nullptr) throw nb::python_error();
  if (held->release == nullptr) throw BadCall("error: this Arrow capsule has been read already");
  return *held;
}

template <class Struct>
nb::capsule exported(const Table& table, void (Table::*fill)(Struct*) const) {
  auto* const held = new Struct{};
  nb::capsule capsule(held, capsule_name<Struct>, [](void* pointer) noexcept {
    const std::unique_ptr<Struct> owned(static_cast<Struct*>(pointer));
    if (owned->release != nullptr) owned->release(owned.get());
  });
  (table.*fill)(held);
  return capsule;
}

Tensor make_tensor(std::uintptr_t address, std::string type, std::vector<std::int64_t> shape,
                   std::vector<std::int64_t> strides, nb::object owner) {
  const auto let_go = [](PyObject* object) {
    const nb::gil_scoped_acquire gil;
    nb::handle(object).dec_ref();
  };
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the array interface gives its pointer as a number.
  return {reinterpret_cast<const void*>(address), std::move(type), std::move(shape), std::move(strides),
          std::shared_ptr<PyObject>(owner.release().ptr(), let_go)};
}

void bind_frame(nb::module_& engine) {
  nb::class_<Tensor>(engine, "Tensor").def(nb::new_(&make_tensor));

  // A stream's producer may compute on threads that need the GIL.
  nb::class_<Frame>(engine, "Frame")
      .def(nb::init<>())
      .def_static("needed_columns", &Frame::needed_columns)
      .def_static("of_tensor", [](const Tensor& tensor) { return Frame(tensor); })
      .def_static("of_stream",
                  [](nb::handle capsule) {
                    auto& stream = held_by<ArrowArrayStream>(capsule);
                    const WithoutGil others_run;
                    return Frame(&stream);
                  })
      .def("add_stream",
           [](Frame& frame, const std::string& name, nb::handle capsule) {
             auto& stream = held_by<ArrowArrayStream>(capsule);
             const WithoutGil others_run;
             frame.add(name, &stream);
           })
      .def("add_array",
           [](Frame& frame, const std::string& name, nb::handle schema, nb::handle array) {
             frame.add(name, &held_by<ArrowSchema>(schema), &held_by<ArrowArray>(array));
           })
      .def("add_tensor", [](Frame& frame, const std::string& name, const Tensor& tensor) { frame.add(name, tensor); })
      .def("add_list", [](Frame& frame, const std::string& name, const nb::list& objects) {
        frame.add(name, to_values(name, objects));
      });
}

}  // namespace

void bind_tables(nb::module_& engine) {
  bind_frame(engine);
  nb::class_<Table>(engine, "Table")
      .def_prop_ro("rows", &Table::rows)
      .def_prop_ro("names", &Table::names)
      .def_prop_ro("types", &Table::types)
      .def("values", [](const Table& table, std::size_t column, std::size_t first,
                        std::size_t count) { return to_list(table.values(column, first, count)); })
      .def("stream", [](const Table& table) { return exported(table, &Table::export_stream); })
      .def("schema", [](const Table& table) { return exported(table, &Table::export_schema); });
}

}  // namespace cleave::python
