#include "runtime/io/json_pattern.hpp"

#include <emmintrin.h>

#include <bit>

#include "runtime/data/spelling.hpp"
#include "runtime/io/cells.hpp"
#include "runtime/io/json.hpp"
#include "runtime/io/records.hpp"

namespace cleave::io {
namespace {

using graph::Scalar;

/// A bit for each of 16 bytes that is from `low` to `high`.
std::uint32_t bytes_between(const char* text, char low, char high) {
  const __m128i above = _mm_sub_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(text)), _mm_set1_epi8(low));
  const __m128i excess = _mm_subs_epu8(above, _mm_set1_epi8(static_cast<char>(high - low)));
  return _mm_movemask_epi8(_mm_cmpeq_epi8(excess, _mm_setzero_si128()));
}

/// A valid JSON number that simdjson can hold.
struct Numeral {
  std::string_view text;
  bool whole = false;
};

/// It must have under 32 bytes and, if whole, at most 19. `-0` is refused, since simdjson drops its sign.
[[gnu::always_inline]] inline std::optional<Numeral> numeral_at(const char* text) {
  const std::uint64_t digits = bytes_between(text, '0', '9') | bytes_between(text + 16, '0', '9') << 16;
  const auto end_of_digits = [&](std::size_t at) { return at + std::countr_one(digits >> at); };
  const std::size_t first = text[0] == '-' ? 1 : 0;
  const std::size_t point = end_of_digits(first);
  if (point == first || (text[first] == '0' && point > first + 1)) return {};
  std::size_t end = text[point] == '.' ? end_of_digits(point + 1) : point;
  if (end == point + 1) return {};
  if ((text[end] | ' ') == 'e') {
    // With two digits at most, the number is within the range of a double.
    const std::size_t exponent = end + (text[end + 1] == '-' || text[end + 1] == '+' ? 2 : 1);
    end = end_of_digits(exponent);
    if (end == exponent || end > exponent + 2) return {};
  }
  if (end >= 32 || (end == point && (end > 19 || (first == 1 && text[1] == '0')))) return {};
  return Numeral{{text, end}, end == point};
}

template <class Float>
bool read_float(std::string_view text, Float& value) {
  if (quick::FloatReader{'.'}(text.data(), text.size(), value)) return true;
  const std::optional<double> number = data::parse_f64(text);
  if (!number || (std::is_same_v<Float, float> && may_round_twice(*number))) return false;
  value = static_cast<Float>(*number);
  return true;
}

template <class Integer>
bool read_integer(std::string_view text, Integer& value) {
  if (quick::IntegerReader()(text.data(), text.size(), value)) return true;
  const std::optional<std::int64_t> number = data::parse_i64(text);
  value = static_cast<Integer>(number.value_or(0));
  return number == value;
}

}  // namespace

/// Each of its readers moves past a value, or fails. They may look into the window's padding, and `at` may pass the
/// object's end, which the next `take` notices.
class JsonPattern::Cursor {
 public:
  Cursor(std::string_view object, const Layout& layout, simdjson::dom::parser& parser)
      : at_(object.data()), end_(object.data() + object.size()), layout_(layout), parser_(parser) {}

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
    if (next() == '"') return string().has_value();
    if (next() == '{' || next() == '[') return parse_value().has_value();
    return numeral() || take("null") || take("true") || take("false");
  }

  /// Valid until the next value is read.
  std::optional<std::string_view> string() {
    const char* stop = at_ + 1;
    std::uint32_t stops = 0;
    while ((stops = bytes_between(stop, '"', '"') | bytes_between(stop, '\\', '\\') | bytes_between(stop, 0, 31)) ==
           0) {
      stop += 16;
    }
    stop += std::countr_zero(stops);
    if (*stop == '"') return std::string_view(std::exchange(at_, stop + 1) + 1, stop);
    const std::optional<simdjson::dom::element> value = parse_value();
    if (!value) return {};
    return value->get_string().value_unsafe();
  }

  /// A number, or a bool.
  bool read_bare(Scalar scalar, std::byte* to) {
    if (scalar == Scalar::Bool) {
      *to = std::byte{next() == 't'};
      return take("true") || take("false");
    }
    const std::optional<Numeral> found = numeral();
    if (!found) return false;
    const auto [text, whole] = *found;
    switch (scalar) {
      case Scalar::F64: return read_float(text, *reinterpret_cast<double*>(to));
      case Scalar::F32: return read_float(text, *reinterpret_cast<float*>(to));
      case Scalar::I64: return whole && read_integer(text, *reinterpret_cast<std::int64_t*>(to));
      case Scalar::I32: return whole && read_integer(text, *reinterpret_cast<std::int32_t*>(to));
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
  [[gnu::always_inline]] std::optional<Numeral> numeral() {
    const std::optional<Numeral> found = numeral_at(at_);
    if (found) at_ += found->text.size();
    return found;
  }

  /// Has simdjson read this one value. A long one might be too deep inside its object.
  std::optional<simdjson::dom::element> parse_value() {
    if (at_ >= end_) return {};
    const std::string_view rest(at_, end_);
    const std::size_t size = end_of_element(rest, 0).value_or(rest.rfind('}') + 1) - 1;
    const std::string_view text = data::trim_blanks(rest.substr(0, size));
    simdjson::dom::element value;
    if ((next() != '"' && text.size() >= parser_.max_depth()) ||
        parser_.parse(text.data(), text.size(), false).get(value) != simdjson::SUCCESS) {
      return {};
    }
    at_ += text.size();
    return value;
  }

  const char* at_;
  const char* end_;
  const Layout& layout_;
  simdjson::dom::parser& parser_;
};

void JsonPattern::learn(std::string_view object, const std::vector<graph::Field>& fields,
                        std::span<const std::optional<std::size_t>> places) {
  members_.clear();
  absent_.clear();
  // With a comma in the place of its closing brace, the object's members end as an array's elements do.
  const std::string listed = std::string(object.substr(0, object.rfind('}'))) + ',';
  std::vector<Member> members;
  std::size_t done = 0;
  for (std::size_t at = listed.find('"'); at != std::string::npos; at = listed.find('"', at)) {
    for (++at; listed[at] != '"';) at += listed[at] == '\\' ? 2 : 1;
    const std::size_t start = listed.find_first_not_of(": \t\r\n", at + 1);
    at = end_of_element(listed, start).value();
    members.push_back({listed.substr(done, start - done), std::nullopt});
    done = listed.find_last_not_of(" \t\r\n", at - 2) + 1;
  }
  tail_ = object.substr(done);
  for (std::size_t field = 0; field < fields.size(); ++field) {
    if (!places[field]) {
      absent_.push_back(field);
    } else if (std::exchange(members[*places[field]].field, field)) {
      return;
    }
  }
  members_ = std::move(members);
}

bool JsonPattern::read(std::string_view object, const Layout& layout, data::Arena& texts, const data::Batch& batch,
                       std::size_t row) {
  if (members_.empty()) return false;
  Cursor cursor(object, layout, parser_);
  nulls_.clear();
  const auto read_null = [&](std::size_t field) {
    nulls_.push_back(field);
    return batch.columns[field].type.optional;
  };
  const auto read_member = [&](Member& member) {
    const data::Column& column = batch.columns[*member.field];
    const graph::Type& type = column.type;
    if (cursor.next() == 'n') return cursor.take("null") && read_null(*member.field);
    if (type.is_array()) {
      std::byte* to = column.as<std::byte*>()[row];
      return cursor.read_elements(type.scalar, type.shape, to);
    }
    std::byte* const to = column.cells.get() + row * byte_width(type.scalar);
    if (cursor.next() != '"') return cursor.read_bare(type.scalar, to);
    const std::optional<std::string_view> text = cursor.string();
    if (!text) return false;
    if (text->empty() ? type.scalar != Scalar::Str : !layout.null.empty() && spells_null(layout, type, *text)) {
      return read_null(*member.field);
    }
    const bool in_window = cursor.ends(*text);
    if (type.scalar == Scalar::Str) {
      data::Text& cell = column.as<data::Text>()[row];
      if (in_window && text->size() <= data::Text::inline_limit)
        return quick::TextReader()(text->data(), text->size(), cell);
      cell = texts.copy(*text);
      return true;
    }
    const bool is_plain_time = in_window && type.scalar == Scalar::Time && layout.time.empty();
    return (is_plain_time && member.times(text->data(), text->size(), column.as<std::int64_t>()[row])) ||
           read_scalar(layout, type.scalar, *text, to);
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
