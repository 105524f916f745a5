#include "runtime/io/formats/parquet/arrow_schema.hpp"

#include <sodium.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/io/formats/parquet/bits.hpp"
#include "runtime/io/formats/parquet/schema.hpp"

namespace cleave::io::parquet {
namespace {

/// Walks a message of Arrow's that holds a schema, which is a FlatBuffer.
class ArrowMessage {
 public:
  struct Malformed {};

  ArrowMessage(std::string bytes, std::size_t most_fields) : bytes_(std::move(bytes)), fields_left_(most_fields) {}

  /// For each leaf in order, the units of its durations in a second, or 0.
  std::vector<std::int32_t> durations() {
    // Old messages have only their length before them, and no marker.
    const std::size_t root = follow(number<std::int32_t>(0) == -1 ? 8 : 4);
    add_fields(member(follow(member(root, message_header).value_or(bytes_.size())), schema_fields), 0);
    return std::move(leaves_);
  }

 private:
  // The places of members in their tables.
  static constexpr std::size_t message_header = 2;
  static constexpr std::size_t schema_fields = 1;
  static constexpr std::size_t field_kind = 2;
  static constexpr std::size_t field_type = 3;
  static constexpr std::size_t field_children = 5;
  static constexpr std::size_t duration_unit = 0;
  static constexpr std::uint8_t duration_kind = 18;

  template <class Number>
  [[nodiscard]] Number number(std::size_t at) const {
    if (at > bytes_.size() || bytes_.size() - at < sizeof(Number)) throw Malformed();
    return load<Number>(bytes_.data() + at);
  }

  [[nodiscard]] std::size_t follow(std::size_t at) const { return at + number<std::uint32_t>(at); }

  [[nodiscard]] std::optional<std::size_t> member(std::size_t table, std::size_t place) const {
    const std::size_t offsets = table - static_cast<std::size_t>(number<std::int32_t>(table));
    const std::size_t entry = 4 + 2 * place;
    const std::size_t offset = entry < number<std::uint16_t>(offsets) ? number<std::uint16_t>(offsets + entry) : 0;
    return offset == 0 ? std::nullopt : std::optional(table + offset);
  }

  [[nodiscard]] std::int32_t per_second(std::size_t field) const {
    const std::optional<std::size_t> kind = member(field, field_kind);
    const std::optional<std::size_t> type = member(field, field_type);
    if (!kind || !type || number<std::uint8_t>(*kind) != duration_kind) return 0;
    const std::optional<std::size_t> named = member(follow(*type), duration_unit);
    const std::size_t unit = named ? number<std::uint16_t>(*named) : 1;
    constexpr std::array<std::int32_t, 4> units{1, 1'000, 1'000'000, 1'000'000'000};
    if (unit >= units.size()) throw Malformed();
    return units[unit];
  }

  /// False if the list is absent or empty.
  bool add_fields(std::optional<std::size_t> list, std::size_t depth) {
    const std::size_t count = list ? number<std::uint32_t>(follow(*list)) : 0;
    if (count > fields_left_ || depth > deepest_nesting) throw Malformed();
    fields_left_ -= count;
    for (std::size_t index = 0; index < count; ++index) {
      const std::size_t field = follow(follow(*list) + 4 + 4 * index);
      if (!add_fields(member(field, field_children), depth + 1)) leaves_.push_back(per_second(field));
    }
    return count != 0;
  }

  std::string bytes_;
  std::size_t fields_left_;
  std::vector<std::int32_t> leaves_;
};

/// Empty if the text is none.
std::string from_base64(const std::string& text) {
  std::string bytes(text.size(), '\0');
  std::size_t size = 0;
  const int status = sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                                       text.size(), nullptr, &size, nullptr, sodium_base64_VARIANT_ORIGINAL);
  bytes.resize(status == 0 ? size : 0);
  return bytes;
}

}  // namespace

void adopt_arrow_durations(FileMetaData& metadata) try {
  if (!metadata.key_value_metadata) return;
  const auto found = std::ranges::find(*metadata.key_value_metadata, "ARROW:schema", &KeyValue::key);
  if (found == metadata.key_value_metadata->end() || !found->value) return;
  std::vector<SchemaElement*> leaves;
  for (SchemaElement& element : metadata.schema) {
    if (element.type && element.num_children.value_or(0) == 0) leaves.push_back(&element);
  }
  const std::vector<std::int32_t> units = ArrowMessage(from_base64(*found->value), metadata.schema.size()).durations();
  // A tool that changed the columns may have kept the key.
  if (units.size() != leaves.size()) return;
  for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    if (units[leaf] != 0) leaves[leaf]->duration_per_second = units[leaf];
  }
} catch (const ArrowMessage::Malformed&) {  // NOLINT(bugprone-empty-catch): the file is whole without it.
}

}  // namespace cleave::io::parquet
