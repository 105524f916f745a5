#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// Thrift's compact protocol. A struct describes itself once, for reading and writing, with a static `fields(self,
// visit)` that calls `visit(id, "name", self.member)` in the order of the ids. A member is required unless it is a
// std::optional. A union is a struct of optional members. Fields that a struct does not name are passed over.
namespace cleave::io::parquet::thrift {

enum class Wire : std::uint8_t { Stop, True, False, Byte, I16, I32, I64, Double, Binary, List, Set, Map, Struct, Uuid };

template <class Value>
inline constexpr bool is_list = false;
template <class Element>
inline constexpr bool is_list<std::vector<Element>> = true;
template <class Value>
inline constexpr bool is_optional = false;
template <class Value>
inline constexpr bool is_optional<std::optional<Value>> = true;

template <class Value>
constexpr Wire wire_of() {
  if constexpr (std::is_same_v<Value, bool>) {
    return Wire::True;
  } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
    return sizeof(Value) == 1   ? Wire::Byte
           : sizeof(Value) == 2 ? Wire::I16
           : sizeof(Value) == 4 ? Wire::I32
                                : Wire::I64;
  } else if constexpr (std::is_same_v<Value, std::string>) {
    return Wire::Binary;
  } else {
    return is_list<Value> ? Wire::List : Wire::Struct;
  }
}

/// Thrown if the bytes end inside a value. Every other fault is Unreadable.
struct CutShort {};

/// What it builds takes memory in proportion to the bytes, whatever counts they claim.
class Reader {
 public:
  explicit Reader(std::string_view bytes);

  /// How many bytes it has read.
  [[nodiscard]] std::size_t offset() const { return at_; }

  template <class Value>
  void read(Value& value) {
    if constexpr (std::is_same_v<Value, bool>) {
      value = byte() == static_cast<std::uint8_t>(Wire::True);
    } else if constexpr (wire_of<Value>() == Wire::Byte) {
      value = static_cast<Value>(byte());
    } else if constexpr (std::is_scalar_v<Value>) {
      value = static_cast<Value>(integer(sizeof(Value) * 8));
    } else if constexpr (std::is_same_v<Value, std::string>) {
      value = binary();
    } else if constexpr (is_list<Value>) {
      using Element = typename Value::value_type;
      const std::size_t count = open_list(wire_of<Element>(), sizeof(Element));
      value.clear();
      value.reserve(count);
      for (std::size_t index = 0; index < count; ++index) {
        Element element{};
        read(element);
        value.push_back(std::move(element));
      }
    } else {
      read_struct(value);
    }
  }

 private:
  template <class Struct>
  void read_struct(Struct& value) {
    std::uint64_t seen = 0;
    std::int64_t id = 0;
    for (Wire wire = open_field(id); wire != Wire::Stop; wire = open_field(id)) {
      bool known = false;
      Struct::fields(value, [&](int own, const char* /*name*/, auto& member) {
        if (own == id && read_field(wire, member)) known = true;
      });
      if (known) {
        seen |= std::uint64_t{1} << id;
      } else if (wire != Wire::True && wire != Wire::False) {
        skip(wire, 0);
      }
    }
    Struct::fields(value, [&]<class Member>(int own, const char* name, Member& /*member*/) {
      if (!is_optional<Member> && (seen >> own & 1) == 0) fail_missing(name);
    });
  }

  /// A field of another type than its member's counts as unknown.
  template <class Member>
  bool read_field(Wire wire, Member& member) {
    if constexpr (is_optional<Member>) {
      const bool fits = read_field(wire, member.emplace());
      if (!fits) member.reset();
      return fits;
    } else if constexpr (std::is_same_v<Member, bool>) {
      member = wire == Wire::True;
      return member || wire == Wire::False;
    } else {
      if (wire == wire_of<Member>()) read(member);
      return wire == wire_of<Member>();
    }
  }

  std::uint8_t byte() {
    if (at_ == bytes_.size()) throw CutShort{};
    return static_cast<std::uint8_t>(bytes_[at_++]);
  }
  std::uint64_t varint();
  std::int64_t integer(std::size_t bits);
  std::string_view take(std::uint64_t size);
  std::string_view binary() { return take(varint()); }
  Wire open_field(std::int64_t& id);
  std::size_t list_header(Wire& elements);
  std::size_t open_list(Wire elements, std::size_t element_bytes);
  void skip(Wire wire, int depth);
  [[noreturn]] static void fail_missing(const char* name);

  std::string_view bytes_;
  std::size_t at_ = 0;
  std::size_t allowance_;  ///< Memory that lists may still take.
};

void write_varint(std::string& out, std::uint64_t value);
void write_integer(std::string& out, std::int64_t value);
void write_list_header(std::string& out, Wire elements, std::size_t count);
void write_field_header(std::string& out, Wire wire, int id, int previous_id);

/// Appends the value.
template <class Value>
void write(std::string& out, const Value& value) {
  if constexpr (std::is_same_v<Value, bool>) {
    out += static_cast<char>(value ? Wire::True : Wire::False);
  } else if constexpr (wire_of<Value>() == Wire::Byte) {
    out += static_cast<char>(value);
  } else if constexpr (std::is_scalar_v<Value>) {
    write_integer(out, static_cast<std::int64_t>(value));
  } else if constexpr (std::is_same_v<Value, std::string>) {
    write_varint(out, value.size());
    out += value;
  } else if constexpr (is_list<Value>) {
    using Element = typename Value::value_type;
    write_list_header(out, wire_of<Element>(), value.size());
    for (const auto& element : value) write<Element>(out, element);
  } else {
    int previous = 0;
    const auto write_field = [&]<class Member>(int id, const Member& member) {
      if constexpr (std::is_same_v<Member, bool>) {
        write_field_header(out, member ? Wire::True : Wire::False, id, previous);
      } else {
        write_field_header(out, wire_of<Member>(), id, previous);
        write(out, member);
      }
      previous = id;
    };
    Value::fields(value, [&]<class Member>(int id, const char* /*name*/, const Member& member) {
      if constexpr (!is_optional<Member>) {
        write_field(id, member);
      } else if (member) {
        write_field(id, *member);
      }
    });
    out += static_cast<char>(Wire::Stop);
  }
}

}  // namespace cleave::io::parquet::thrift
