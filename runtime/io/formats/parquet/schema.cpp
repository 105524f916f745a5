#include "runtime/io/formats/parquet/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "runtime/columns/text.hpp"
#include "runtime/io/formats/parquet/damage.hpp"

namespace cleave::io::parquet {
namespace {

/// The paths of all nodes together.
constexpr std::size_t most_path_bytes = std::size_t{64} << 20;

/// An annotation of old writers as its successor. An interval has none.
LogicalType successor_of(Converted converted, const SchemaElement& element) {
  const TimeType millis{true, {.millis = Empty{}}};
  const TimeType micros{true, {.micros = Empty{}}};
  const auto integer = [&](Converted of_8_bits, bool is_signed) {
    return IntType{static_cast<std::int8_t>(8 << (static_cast<int>(converted) - static_cast<int>(of_8_bits))),
                   is_signed};
  };
  using enum Converted;
  if (converted >= Uint8 && converted <= Uint64) return {.integer = integer(Uint8, false)};
  if (converted >= Int8 && converted <= Int64) return {.integer = integer(Int8, true)};
  switch (converted) {
    case Utf8:
    case Enum:
    case Json: return {.string = Empty{}};
    case Decimal: return {.decimal = DecimalType{element.scale.value_or(0), element.precision.value_or(0)}};
    case Date: return {.date = Empty{}};
    case TimeMillis: return {.time = millis};
    case TimeMicros: return {.time = micros};
    case TimestampMillis: return {.timestamp = millis};
    case TimestampMicros: return {.timestamp = micros};
    default: return {};
  }
}

std::size_t decoded_width(const SchemaElement& element) {
  switch (element.type.value()) {
    case Physical::Boolean: return 1;
    case Physical::Int32:
    case Physical::Float: return 4;
    case Physical::Int64:
    case Physical::Double: return 8;
    case Physical::Int96: return 12;
    case Physical::ByteArray: return sizeof(columns::Text);
    case Physical::FixedLenByteArray: return static_cast<std::size_t>(std::max(element.type_length.value_or(0), 0));
  }
  return 0;
}

Kind bare_kind(Physical physical) {
  switch (physical) {
    case Physical::Boolean: return Kind::Bool;
    case Physical::Int32:
    case Physical::Int64: return Kind::Signed;
    case Physical::Int96: return Kind::Timestamp;
    case Physical::Float:
    case Physical::Double: return Kind::Float;
    case Physical::ByteArray:
    case Physical::FixedLenByteArray: return Kind::Bytes;
  }
  return Kind::Unknown;
}

/// `Unknown` also for an annotation that the physical type cannot have. Fills in the parameters.
Kind annotated_kind(const LogicalType& logical, LeafType& type) {
  using enum Physical;
  const auto on = [&](std::initializer_list<Physical> allowed, Kind kind) {
    return std::ranges::count(allowed, type.physical) != 0 ? kind : Kind::Unknown;
  };
  if (logical.always_null) return Kind::Null;
  if (logical.string || logical.enumeration || logical.json) return on({ByteArray, FixedLenByteArray}, Kind::Text);
  if (logical.uuid && type.width == 16) return on({FixedLenByteArray}, Kind::Uuid);
  if (logical.float16 && type.width == 2) return on({FixedLenByteArray}, Kind::Float);
  if (logical.date) {
    type.is_local = true;
    return on({Int32}, Kind::Date);
  }
  if (logical.integer && logical.integer->bit_width > 0 && logical.integer->bit_width <= type.bits) {
    type.bits = static_cast<std::uint8_t>(logical.integer->bit_width);
    return on({Int32, Int64}, logical.integer->is_signed ? Kind::Signed : Kind::Unsigned);
  }
  constexpr int most_digits = 150;
  if (const auto& decimal = logical.decimal; decimal && decimal->scale >= 0 && decimal->scale <= decimal->precision &&
                                             decimal->precision > 0 && decimal->scale <= most_digits) {
    type.scale = decimal->scale;
    type.precision = decimal->precision;
    return on({Int32, Int64, ByteArray, FixedLenByteArray}, Kind::Decimal);
  }
  const std::optional<TimeType>& time = logical.timestamp ? logical.timestamp : logical.time;
  if (!time || !(time->unit.millis || time->unit.micros || time->unit.nanos)) return Kind::Unknown;
  type.per_second = time->unit.millis ? 1'000 : time->unit.micros ? 1'000'000 : 1'000'000'000;
  type.is_local = logical.timestamp && !time->is_adjusted_to_utc;
  return logical.timestamp ? on({Int64}, Kind::Timestamp) : on({Int32, Int64}, Kind::TimeOfDay);
}

LeafType leaf_type(const SchemaElement& element) {
  LeafType type{element.type.value(), Kind::Unknown, decoded_width(element)};
  if (type.width == 0) return type;
  if (bare_kind(type.physical) == Kind::Signed) type.bits = static_cast<int>(type.width) * 8;
  if (const std::int32_t unit = element.duration_per_second.value_or(0);
      type.bits == 64 && (unit == 1 || unit == 1'000 || unit == 1'000'000 || unit == 1'000'000'000)) {
    type.per_second = unit;
  }
  if (element.logical_type) type.kind = annotated_kind(*element.logical_type, type);
  if (type.kind != Kind::Unknown) return type;
  if (element.converted_type == Converted::Interval) {
    if (type.physical == Physical::FixedLenByteArray && type.width == 12) type.kind = Kind::Interval;
  } else if (element.converted_type) {
    type.kind = annotated_kind(successor_of(*element.converted_type, element), type);
  } else if (!element.logical_type || bare_kind(type.physical) == Kind::Bytes) {
    // Bytes are bytes whatever they encode, but a number of an unknown kind could mislead.
    type.kind = bare_kind(type.physical);
  }
  return type;
}

}  // namespace

std::string describe(const LeafType& type) {
  switch (type.kind) {
    case Kind::Bool: return "bools";
    case Kind::Signed:
    case Kind::Unsigned: return "integers";
    case Kind::Float: return "floats";
    case Kind::Decimal: return fmt::format("decimals of scale {}", type.scale);
    case Kind::Date: return "dates";
    case Kind::Timestamp: return "timestamps";
    case Kind::TimeOfDay: return "times of day";
    case Kind::Interval: return "intervals";
    case Kind::Text: return "text";
    case Kind::Bytes: return "bytes";
    case Kind::Uuid: return "UUIDs";
    case Kind::Null: return "only nulls";
    case Kind::Unknown: break;
  }
  return "values of a type that Cleave does not know";
}

bool Node::is_list() const {
  return element.converted_type == Converted::List || (element.logical_type && element.logical_type->list);
}

bool Node::is_map() const {
  return element.converted_type == Converted::Map || element.converted_type == Converted::MapKeyValue ||
         (element.logical_type && element.logical_type->map);
}

Schema::Schema(std::vector<SchemaElement> elements) {
  struct Open {
    std::size_t node;
    std::size_t children;
    std::size_t path_bytes;
  };
  std::vector<Open> open;
  std::size_t all_path_bytes = 0;
  nodes.reserve(elements.size());
  for (SchemaElement& element : elements) {
    const std::size_t number = nodes.size();
    if (number != 0 && open.empty()) fail_damaged("its schema goes on after its last column");
    Node& node = nodes.emplace_back(Node{.element = std::move(element), .first_leaf = leaves.size()});
    const std::int32_t children = node.element.num_children.value_or(0);
    if (children < 0) fail_damaged("a group in its schema has a negative size");
    std::size_t path_bytes = 0;
    if (number != 0) {
      const Repetition repetition = node.element.repetition_type.value_or(Repetition::Required);
      if (repetition < Repetition::Required || repetition > Repetition::Repeated) {
        fail_damaged("a column in its schema is neither required, optional nor repeated");
      }
      node.parent = open.back().node;
      Node& parent = nodes[node.parent];
      parent.children.push_back(number);
      node.max_definition = parent.max_definition + (repetition != Repetition::Required ? 1 : 0);
      node.max_repetition = parent.max_repetition + (node.is_repeated() ? 1 : 0);
      path_bytes = open.back().path_bytes + node.element.name.size() + 1;
      if (children == 0 && node.element.type) {
        node.type = leaf_type(node.element);
        leaves.push_back(number);
      }
    }
    all_path_bytes += path_bytes;
    if (open.size() > deepest_nesting || all_path_bytes > most_path_bytes) {
      throw Unreadable(fmt::format("its columns are nested over {} deep, or their paths take over {} MiB; flatten them",
                                   deepest_nesting, most_path_bytes >> 20));
    }
    open.push_back({number, static_cast<std::size_t>(children), path_bytes});
    while (!open.empty() && nodes[open.back().node].children.size() == open.back().children) {
      Node& whole = nodes[open.back().node];
      whole.leaf_count = leaves.size() - whole.first_leaf;
      open.pop_back();
    }
  }
  if (nodes.empty() || !open.empty()) fail_damaged("its schema ends before its last column");
}

std::string Schema::path_of(const Node& node) const {
  return node.parent == 0 ? node.element.name : path_of(nodes[node.parent]) + "." + node.element.name;
}

}  // namespace cleave::io::parquet
