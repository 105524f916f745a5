#include "api/tables/c_interface.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <new>
#include <string>
#include <utility>

#include "include/cleave/cleave.hpp"

namespace cleave::api {
namespace {

using io::arrow::Array;
using io::arrow::Form;
using io::arrow::Type;

/// One of the structs, which is released with this.
template <class Struct>
struct Taken : Struct {
  Taken() : Struct{} {}
  /// Arrow lets a struct move, if the old one is marked as released.
  explicit Taken(Struct* from) : Struct(from != nullptr ? *from : Struct{}) {
    if (from != nullptr) from->release = nullptr;
  }
  Taken(const Taken&) = delete;
  Taken& operator=(const Taken&) = delete;
  ~Taken() {
    if (this->release != nullptr) this->release(this);
  }
};

[[noreturn]] void refuse_arrow(std::string_view cause) {
  throw BadCall(fmt::format("error: the Arrow data is not valid: {}", cause));
}

template <class Struct>
void require_children(const Struct& parent) {
  bool whole = parent.n_children == 0 || (parent.n_children > 0 && parent.children != nullptr);
  for (std::int64_t child = 0; whole && child < parent.n_children; ++child) whole = parent.children[child] != nullptr;
  if (!whole) refuse_arrow("a child is missing");
}

Type import_type(const ArrowSchema& schema, std::size_t depth = 0) {
  if (schema.release == nullptr || schema.format == nullptr) refuse_arrow("a schema is released, or has no format");
  if (depth > io::parquet::deepest_nesting) {
    throw BadCall(
        fmt::format("error: the columns are nested over {} deep; flatten them", io::parquet::deepest_nesting));
  }
  require_children(schema);
  std::vector<Type> children;
  children.reserve(schema.n_children);
  for (std::int64_t child = 0; child < schema.n_children; ++child) {
    children.push_back(import_type(*schema.children[child], depth + 1));
  }
  Type type = schema.dictionary != nullptr ? Type::dictionary(schema.format, import_type(*schema.dictionary, depth + 1))
                                           : Type::of(schema.format, std::move(children));
  type.name = schema.name != nullptr ? schema.name : "";
  return type;
}

Array view_of(const Type& type, const ArrowArray& given) {
  Array array{given.length, given.offset, given.null_count};
  if (type.form == Form::Unknown || type.form == Form::Null) return array;
  if (given.n_buffers <= 0 || given.buffers == nullptr) refuse_arrow("an array has no buffers");
  array.buffers.assign(given.buffers, given.buffers + given.n_buffers);
  require_children(given);
  const bool is_dictionary = type.form == Form::Dictionary;
  if (is_dictionary ? given.dictionary == nullptr : std::cmp_not_equal(given.n_children, type.children.size())) {
    refuse_arrow("an array and its schema have different children");
  }
  for (std::size_t child = 0; child < type.children.size(); ++child) {
    array.children.push_back(view_of(type.children[child], is_dictionary ? *given.dictionary : *given.children[child]));
  }
  return array;
}

Array import_chunk(const Type& type, const std::shared_ptr<Taken<ArrowArray>>& given) {
  if (given->release == nullptr) refuse_arrow("an array is released");
  Array array = view_of(type, *given);
  if (const std::string flaw = flaw_of(type, array); !flaw.empty()) refuse_arrow(flaw);
  array.owner = given;
  return array;
}

/// What an exported struct points at. A consumer may move a child out, and release it later.
template <class Struct>
struct Exported {
  explicit Exported(std::size_t count) : children(count) {
    for (Struct& child : children) pointers.push_back(&child);
  }

  static void release(Struct* exported) {
    delete static_cast<Exported*>(exported->private_data);
    exported->release = nullptr;
  }

  std::vector<Taken<Struct>> children;
  std::vector<Struct*> pointers;
  std::string format;  ///< Of a schema, like the next.
  std::string name;
  std::vector<const void*> buffers;  ///< Of an array, like the next.
  columns::Owner owner;
};

void export_type(const Type& type, bool nullable, const std::vector<bool>& optional, ArrowSchema* out) {
  auto held = std::make_unique<Exported<ArrowSchema>>(type.children.size());
  held->format = type.format;
  held->name = type.name;
  // The elements of lists are nullable by convention, so that their types equal those that users write.
  for (std::size_t child = 0; child < type.children.size(); ++child) {
    export_type(type.children[child], optional.empty() || optional[child], {}, held->pointers[child]);
  }
  *out = {held->format.c_str(),
          held->name.c_str(),
          nullptr,
          nullable ? ARROW_FLAG_NULLABLE : 0,
          std::ssize(held->children),
          held->pointers.data(),
          nullptr,
          Exported<ArrowSchema>::release,
          nullptr};
  out->private_data = held.release();
}

void export_chunk(const Array& array, const columns::Owner& above, ArrowArray* out) {
  auto held = std::make_unique<Exported<ArrowArray>>(array.children.size());
  held->buffers = array.buffers;
  held->owner = array.owner ? array.owner : above;
  for (std::size_t child = 0; child < array.children.size(); ++child) {
    export_chunk(array.children[child], held->owner, held->pointers[child]);
  }
  *out = {array.length,
          array.null_count,
          array.offset,
          std::ssize(held->buffers),
          std::ssize(held->children),
          held->buffers.data(),
          held->pointers.data(),
          nullptr,
          Exported<ArrowArray>::release,
          nullptr};
  out->private_data = held.release();
}

struct ExportedStream {
  std::shared_ptr<const TypedChunks> data;
  std::vector<bool> optional;
  std::size_t next = 0;

  static ExportedStream& of(ArrowArrayStream* stream) { return *static_cast<ExportedStream*>(stream->private_data); }

  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) try {
    export_schema(of(stream).data->type, of(stream).optional, out);
    return 0;
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }

  static int get_next(ArrowArrayStream* stream, ArrowArray* out) try {
    ExportedStream& self = of(stream);
    *out = {};
    if (self.next == self.data->chunks.size()) return 0;
    export_chunk(self.data->chunks[self.next], nullptr, out);
    ++self.next;
    return 0;
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }

  static const char* get_last_error(ArrowArrayStream* /*stream*/) { return nullptr; }

  static void release(ArrowArrayStream* stream) {
    delete &of(stream);
    stream->release = nullptr;
  }
};

}  // namespace

TypedChunks import_stream(ArrowArrayStream* given) {
  Taken<ArrowArrayStream> stream(given);
  if (stream.release == nullptr) throw BadCall("error: the Arrow stream has been released; export it again");
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* const said = stream.get_last_error(&stream);
    throw BadCall(fmt::format("error: the Arrow stream failed: {}", said != nullptr ? said : std::strerror(status)));
  };
  Taken<ArrowSchema> schema;
  check(stream.get_schema(&stream, &schema));
  TypedChunks imported{import_type(schema), {}};
  while (true) {
    const auto chunk = std::make_shared<Taken<ArrowArray>>();
    check(stream.get_next(&stream, chunk.get()));
    if (chunk->release == nullptr) return imported;
    if (chunk->length != 0) imported.chunks.push_back(import_chunk(imported.type, chunk));
  }
}

TypedChunks import_array(ArrowSchema* schema, ArrowArray* array) {
  const Taken<ArrowSchema> taken(schema);
  const auto chunk = std::make_shared<Taken<ArrowArray>>(array);
  TypedChunks imported{import_type(taken), {}};
  imported.chunks.push_back(import_chunk(imported.type, chunk));
  return imported;
}

void export_schema(const Type& type, const std::vector<bool>& optional, ArrowSchema* out) {
  export_type(type, false, optional, out);
}

void export_stream(std::shared_ptr<const TypedChunks> data, std::vector<bool> optional, ArrowArrayStream* out) {
  using Stream = ExportedStream;
  *out = {Stream::get_schema, Stream::get_next, Stream::get_last_error, Stream::release,
          new Stream{std::move(data), std::move(optional)}};
}

}  // namespace cleave::api
