#include "runtime/io/formats/parquet/thrift.hpp"

#include "runtime/io/formats/parquet/damage.hpp"

namespace cleave::io::parquet::thrift {
namespace {

/// In memory, no true footer is this many times as large as in its file.
constexpr std::size_t most_growth = 48;
constexpr int deepest_value = 64;
/// In a list's header, it says that the count follows.
constexpr std::size_t long_list = 15;

}  // namespace

Reader::Reader(std::string_view bytes) : bytes_(bytes), allowance_(bytes.size() * most_growth + 4096) {}

std::uint64_t Reader::varint() {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const std::uint8_t next = byte();
    value |= std::uint64_t{next & 127U} << shift;
    if (next < 128) return value;
  }
  fail_damaged("a number in its metadata has no end");
}

std::int64_t Reader::integer(std::size_t bits) {
  const std::uint64_t folded = varint();
  if (bits < 64 && folded >> bits != 0) fail_damaged("a number in its metadata is too large");
  return static_cast<std::int64_t>(folded >> 1 ^ -(folded & 1));
}

std::string_view Reader::take(std::uint64_t size) {
  if (size > bytes_.size() - at_) throw CutShort{};
  at_ += size;
  return bytes_.substr(at_ - size, size);
}

Wire Reader::open_field(std::int64_t& id) {
  const std::uint8_t header = byte();
  const auto wire = static_cast<Wire>(header & 15);
  if (wire != Wire::Stop) id = header >> 4 == 0 ? integer(16) : id + (header >> 4);
  return wire;
}

std::size_t Reader::list_header(Wire& elements) {
  const std::uint8_t header = byte();
  elements = static_cast<Wire>(header & 15);
  if (elements == Wire::False) elements = Wire::True;
  const std::uint64_t count = header >> 4 == long_list ? varint() : header >> 4;
  if (count > bytes_.size() - at_) throw CutShort{};
  return count;
}

std::size_t Reader::open_list(Wire elements, std::size_t element_bytes) {
  Wire found{};
  const std::size_t count = list_header(found);
  const auto is_varint = [](Wire wire) { return wire >= Wire::I16 && wire <= Wire::I64; };
  if (count != 0 && found != elements && !(is_varint(found) && is_varint(elements))) {
    fail_damaged("a list in its metadata has the wrong type");
  }
  if (count * element_bytes > allowance_) fail_damaged("a list in its metadata is too long for its bytes");
  allowance_ -= count * element_bytes;
  return count;
}

void Reader::skip(Wire wire, int depth) {
  if (depth > deepest_value) fail_damaged("its metadata is nested too deeply");
  switch (wire) {
    case Wire::True:
    case Wire::False:
    case Wire::Byte: take(1); return;
    case Wire::I16:
    case Wire::I32:
    case Wire::I64: varint(); return;
    case Wire::Double: take(8); return;
    case Wire::Uuid: take(16); return;
    case Wire::Binary: binary(); return;
    case Wire::List:
    case Wire::Set: {
      Wire elements{};
      for (std::size_t left = list_header(elements); left > 0; --left) skip(elements, depth + 1);
      return;
    }
    case Wire::Map: {
      std::uint64_t left = varint();
      for (const std::uint8_t types = left != 0 ? byte() : 0; left > 0; --left) {
        skip(static_cast<Wire>(types >> 4), depth + 1);
        skip(static_cast<Wire>(types & 15), depth + 1);
      }
      return;
    }
    case Wire::Struct: {
      std::int64_t id = 0;
      for (Wire field = open_field(id); field != Wire::Stop; field = open_field(id)) {
        if (field != Wire::True && field != Wire::False) skip(field, depth + 1);
      }
      return;
    }
    case Wire::Stop: break;
  }
  fail_damaged("a value in its metadata has no known type");
}

void Reader::fail_missing(const char* name) { fail_damaged(std::string("its metadata lacks `") + name + "`"); }

void write_varint(std::string& out, std::uint64_t value) {
  for (; value >= 128; value >>= 7) out += static_cast<char>(value | 128);
  out += static_cast<char>(value);
}

void write_integer(std::string& out, std::int64_t value) {
  write_varint(out, static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63));
}

void write_list_header(std::string& out, Wire elements, std::size_t count) {
  out += static_cast<char>((count < long_list ? count : long_list) << 4 | static_cast<std::size_t>(elements));
  if (count >= long_list) write_varint(out, count);
}

void write_field_header(std::string& out, Wire wire, int id, int previous_id) {
  const int step = id - previous_id;
  const bool is_near = step > 0 && step <= 15;
  out += static_cast<char>((is_near ? step << 4 : 0) | static_cast<int>(wire));
  if (!is_near) write_integer(out, id);
}

}  // namespace cleave::io::parquet::thrift
