#include "runtime/io/formats/json/pattern.hpp"

#include <emmintrin.h>

#include <algorithm>
#include <bit>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/json/scanner.hpp"
#include "runtime/io/text/cells.hpp"
#include "runtime/io/zone_option.hpp"

namespace cleave::io {
namespace {

using ir::Scalar;

/// A bit for each of 16 bytes that is from `low` to `high`.
std::uint32_t bytes_between(const char* text, char low, char high) {
  const __m128i above = _mm_sub_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(text)), _mm_set1_epi8(low));
  const __m128i excess = _mm_subs_epu8(above, _mm_set1_epi8(static_cast<char>(high - low)));
  return _mm_movemask_epi8(_mm_cmpeq_epi8(excess, _mm_setzero_si128()));
}

/// A valid JSON number, unless its size is 0. The hot paths here return no std::optional, which GCC copies through
/// memory in a way that stalls the processor.
struct Numeral {
  std::size_t size = 0;
  bool whole = false;
};

/// It must have under 32 bytes.
[[gnu::always_inline]] inline Numeral numeral_at(const char* text) {
  const std::uint64_t digits = bytes_between(text, '0', '9') | bytes_between(text + 16, '0', '9') << 16;
  const auto end_of_digits = [&](std::size_t at) { return at + std::countr_one(digits >> at); };
  const std::size_t first = text[0] == '-' ? 1 : 0;
  const std::size_t point = end_of_digits(first);
  if (point == first || (text[first] == '0' && point > first + 1)) return {};
  std::size_t end = text[point] == '.' ? end_of_digits(point + 1) : point;
  if (end == point + 1) return {};
  if ((text[end] | ' ') == 'e') {
    const std::size_t exponent = end + (text[end + 1] == '-' || text[end + 1] == '+' ? 2 : 1);
    end = end_of_digits(exponent);
    if (end == exponent) return {};
  }
  if (end >= 32) return {};
  return {end, end == point};
}

template <class Float>
bool read_float(std::string_view text, Float& value) {
  if (quick::FloatReader{'.'}(text.data(), text.size(), value)) return true;
  std::optional<Float> number;
  if constexpr (std::is_same_v<Float, float>) {
    number = columns::parse_f32(text);
  } else {
    number = columns::parse_f64(text);
  }
  value = number.value_or(0);
  return number.has_value();
}

template <class Integer>
bool read_integer(std::string_view text, Integer& value) {
  if (quick::IntegerReader()(text.data(), text.size(), value)) return true;
  const std::optional<std::int64_t> number = columns::parse_i64(text);
  value = static_cast<Integer>(number.value_or(0));
  return number == value;
}

}  // namespace

/// Each of its readers moves past a value, or fails. They may look into the window's padding, and `at` may pass the
/// object's end, which the next `take` notices.
class JsonPattern::Cursor {
 public:
  Cursor(std::string_view object, const TextLayout& layout, std::string& decoded)
      : at_(object.data()), end_(object.data() + object.size()), layout_(layout), decoded_(decoded) {}

  [[nodiscard]] bool done() const { return at_ == end_; }
  [[nodiscard]] char next() const { return *at_; }
  /// Whether the string that was just read is its own text, with no escape.
  [[nodiscard]] bool ends(std::string_view text) const { return text.data() + text.size() + 1 == at_; }

  bool take(std::string_view wanted) {
    if (end_ - at_ < std::ssize(wanted) || std::memcmp(at_, wanted.data(), wanted.size()) != 0) return false;
    at_ += wanted.size();
    return true;
  }

  bool skip_value() {
    if (next() == '"') return plain_string().data() != nullptr || any_value();
    return numeral().size != 0 || any_value();
  }

  [[nodiscard]] bool at_null_spelling() const {
    return !layout_.null.empty() && at_ < end_ && std::string_view(at_, end_).starts_with(layout_.null);
  }

  /// Valid until the next value is read. Its data is null if there is no string.
  [[gnu::always_inline]] std::string_view string() {
    const std::string_view text = plain_string();
    return text.data() != nullptr ? text : escaped_string();
  }

  std::string_view escaped_string() {
    const std::optional<std::string_view> value = any_value();
    if (!value) return {};
    std::string_view text = value->substr(1, value->size() - 2);
    return decode_json_string(text, decoded_) ? text : std::string_view();
  }

  [[gnu::always_inline]] std::string_view plain_string() {
    const char* stop = at_ + 1;
    std::uint32_t stops = 0;
    while ((stops = bytes_between(stop, '"', '"') | bytes_between(stop, '\\', '\\') | bytes_between(stop, 0, 31)) ==
           0) {
      stop += 16;
    }
    stop += std::countr_zero(stops);
    if (*stop == '"') return std::string_view(std::exchange(at_, stop + 1) + 1, stop);
    return {};
  }

  /// A number, or a bool.
  bool read_bare(Scalar scalar, std::byte* to) {
    if (scalar == Scalar::Bool) {
      *to = std::byte{next() == 't'};
      return take("true") || take("false");
    }
    const char* const start = at_;
    const auto [size, whole] = numeral();
    if (size == 0) return false;
    const std::string_view text(start, size);
    switch (without_scale(scalar)) {
      case Scalar::F64: return read_float(text, *reinterpret_cast<double*>(to));
      case Scalar::F32: return read_float(text, *reinterpret_cast<float*>(to));
      case Scalar::I64: return whole && read_integer(text, *reinterpret_cast<std::int64_t*>(to));
      case Scalar::I32: return whole && read_integer(text, *reinterpret_cast<std::int32_t*>(to));
      case Scalar::Decimal:
        return quick::DecimalReader{'.', scale_of(scalar)}(start, size, *reinterpret_cast<std::int64_t*>(to)) ||
               columns::parse_scalar(scalar, text, to);
      case Scalar::Time: return whole && text.size() < 19 && read_scalar(layout_, scalar, text, to);
      default: return false;
    }
  }

  /// Moves `to` past the elements that it reads.
  bool read_elements(Scalar scalar, std::span<const std::int64_t> shape, std::byte*& to) {
    if (shape.empty()) return read_bare(scalar, std::exchange(to, to + byte_width(scalar)));
    if (!take("[")) return false;
    for (std::int64_t index = 0; index < shape.front(); ++index) {
      if (index != 0 && !take(",")) return false;
      if (next() == ' ') ++at_;
      if (!read_elements(scalar, shape.subspan(1), to)) return false;
    }
    return take("]");
  }

 private:
  [[gnu::always_inline]] Numeral numeral() {
    const Numeral found = numeral_at(at_);
    at_ += found.size;
    return found;
  }

  std::optional<std::string_view> any_value() {
    const char* const after = at_ < end_ ? skip_json_value(at_, end_) : nullptr;
    if (after == nullptr) return {};
    return std::string_view(std::exchange(at_, after), after);
  }

  const char* at_;
  const char* end_;
  const TextLayout& layout_;
  std::string& decoded_;
};

void JsonPattern::learn(std::string_view object, std::span<const std::string_view> free,
                        std::span<const std::string_view> taken,
                        std::span<const std::vector<std::string_view>> elements) {
  members_.clear();
  absent_.clear();
  std::vector<Member> members;
  const char* done = object.data();
  for (const std::string_view value : free) {
    if (value.data() < done) return;
    members.push_back({std::string(done, value.data()), std::nullopt});
    done = value.data() + value.size();
  }
  tail_.assign(done, object.data() + object.size());
  const auto give = [&](std::string_view text, std::size_t field, std::optional<std::size_t> element) {
    const auto value = std::ranges::lower_bound(free, text.data(), {}, [](std::string_view one) { return one.data(); });
    if (value == free.end() || value->data() != text.data()) return false;
    Member& member = members[value - free.begin()];
    member.element = element;
    return !std::exchange(member.field, field);
  };
  for (std::size_t field = 0; field < taken.size(); ++field) {
    for (std::size_t element = 0; element < elements[field].size(); ++element) {
      if (!give(elements[field][element], field, element)) return;
    }
    if (taken[field].empty() && elements[field].empty()) absent_.push_back(field);
    if (!taken[field].empty() && !give(taken[field], field, {})) return;
  }
  members_ = std::move(members);
}

bool JsonPattern::read(std::string_view object, const TextLayout& layout, columns::Arena& texts,
                       const columns::Batch& batch, std::size_t row) {
  if (members_.empty()) return false;
  Cursor cursor(object, layout, decoded_);
  nulls_.clear();
  const auto read_null = [&](std::size_t field) {
    nulls_.push_back(field);
    return batch.columns[field].type.optional;
  };
  const auto read_member = [&](Member& member) {
    const columns::Column& column = batch.columns[*member.field];
    const ir::Type& type = column.type;
    if (cursor.next() == 'n') return !member.element && cursor.take("null") && read_null(*member.field);
    if (cursor.at_null_spelling()) return false;
    if (type.is_array()) {
      std::byte* to = column.as<std::byte*>()[row];
      if (member.element) return cursor.read_bare(type.scalar, to + *member.element * byte_width(type.scalar));
      return cursor.read_elements(type.scalar, type.shape, to);
    }
    std::byte* const to = column.cells.get() + row * byte_width(type.scalar);
    if (cursor.next() != '"') return cursor.read_bare(type.scalar, to);
    const std::string_view text = cursor.string();
    if (text.data() == nullptr) return false;
    if (text.empty() ? type.scalar != Scalar::Str : !layout.null.empty() && spells_null(layout, type, text)) {
      return read_null(*member.field);
    }
    const bool in_window = cursor.ends(text);
    if (type.scalar == Scalar::Str) {
      columns::Text& cell = column.as<columns::Text>()[row];
      if (in_window && text.size() <= columns::Text::inline_limit)
        return quick::TextReader()(text.data(), text.size(), cell);
      cell = texts.copy(text);
      return true;
    }
    const bool is_plain_time = in_window && type.scalar == Scalar::Time && layout.time.empty();
    return (is_plain_time &&
            member.times.read(text.data(), text.size(), column.as<std::int64_t>()[row], zone_with(layout.zone))) ||
           read_scalar(layout, type.scalar, text, to);
  };
  for (Member& member : members_) {
    if (!cursor.take(member.lead) || !(member.field ? read_member(member) : cursor.skip_value())) return false;
  }
  if (!cursor.take(tail_) || !cursor.done()) return false;
  for (const std::size_t field : absent_) set_null(batch.columns[field], row);
  for (const std::size_t field : nulls_) set_null(batch.columns[field], row);
  return true;
}

}  // namespace cleave::io
