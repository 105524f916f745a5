#include "runtime/compiled/host.hpp"

#include <emmintrin.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <map>
#include <utility>
#include <vector>

#include "planner/ir/error.hpp"
#include "runtime/columns/decimal.hpp"
#include "runtime/columns/encoding.hpp"
#include "runtime/columns/rounding.hpp"
#include "runtime/columns/search.hpp"
#include "runtime/columns/unicode.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/compiled/host_functions.hpp"
#include "runtime/compiled/pattern.hpp"

// sleef.h declares these only for code that is itself compiled for their instructions. Only their addresses are taken.
// clang-format off
#define SLEEF_FORMS(X, name, accuracy)                              \
  X(name##d1_##accuracy##purecfma) X(name##d2_##accuracy##avx2128)  \
  X(name##d4_##accuracy##avx2) X(name##d8_##accuracy##avx512f)      \
  X(name##f1_##accuracy##purecfma) X(name##f4_##accuracy##avx2128)  \
  X(name##f8_##accuracy##avx2) X(name##f16_##accuracy##avx512f)
// clang-format on
#define SLEEF_DECLARE_FORM(form) extern "C" void cleave_##form() __asm__("Sleef_finz_" #form);
#define SLEEF_DECLARE(name, accuracy) SLEEF_FORMS(SLEEF_DECLARE_FORM, name, accuracy)
CL_UNARY_MATH(SLEEF_DECLARE)
CL_BINARY_MATH(SLEEF_DECLARE)

namespace cleave::compiled {
namespace {

using ir::Scalar;

static_assert(cl_inline_limit == columns::Text::inline_limit);

/// Patterns may come from the data, so the cache starts afresh when it has this many.
constexpr std::size_t max_regexes = 256;

template <class Value>
int deliver(const std::optional<Value>& value, void* result) {
  if (value) *static_cast<Value*>(result) = *value;
  return value.has_value();
}

int parse(cl_text text, int scalar, void* result) {
  return columns::convert_text(static_cast<Scalar>(scalar), view(text), result);
}

cl_text trim(cl_text text) {
  const std::string_view bytes = view(text);
  const auto is_visible_ascii = [](char byte) { return static_cast<signed char>(byte) > ' '; };
  if (bytes.empty() || (is_visible_ascii(bytes.front()) && is_visible_ascii(bytes.back()))) return text;
  return text_of(columns::trimmed(bytes));
}

/// How many bytes the first `count` code points take.
std::size_t code_point_bytes(std::string_view bytes, cl_i64 count) {
  constexpr cl_i64 word = sizeof(std::uint64_t);
  std::size_t end = 0;
  for (; end + word <= bytes.size(); end += word, count -= word) {
    if ((columns::load<std::uint64_t>(bytes.data() + end) & 0x8080808080808080) != 0) break;
    if (count < word) return end + std::max<cl_i64>(count, 0);
  }
  for (; end < bytes.size(); ++end) {
    if ((bytes[end] & 0xC0) == 0x80) continue;
    if (count <= 0) break;
    --count;
  }
  return end;
}

cl_text substring(cl_text text, cl_i64 start, cl_i64 count) {
  const std::string_view rest = view(text).substr(code_point_bytes(view(text), start));
  return text_of(rest.substr(0, code_point_bytes(rest, count)));
}

}  // namespace

void check_text_size(std::size_t bytes) {
  if (bytes > UINT32_MAX) throw RunError("error: the program made a text of 4 GiB or more, which no column can hold");
}

/// It makes the view in two registers, since one that is stored in pieces stalls the load that follows.
cl_text text_of(std::string_view bytes) {
  using Word = std::uint64_t;
  const std::size_t size = bytes.size();
  const auto four_at = [&](std::size_t at) -> Word { return columns::load<std::uint32_t>(bytes.data() + at); };
  const auto one_at = [&](std::size_t at) { return Word{static_cast<unsigned char>(bytes[at])} << 8 * at; };
  Word head = 0;
  Word tail = 0;
  if (size >= 4) {
    head = four_at(0);
    if (size > cl_inline_limit) {
      tail = std::bit_cast<Word>(bytes.data());
    } else if (size >= 8) {
      tail = four_at(4) | four_at(size - 4) << 8 * (size - 8);
    } else {
      tail = four_at(size - 4) >> 8 * (8 - size);
    }
  } else if (size != 0) {
    head = one_at(0) | one_at(size / 2) | one_at(size - 1);
  }
  return std::bit_cast<cl_text>(std::array{static_cast<std::uint32_t>(size) | head << 32, tail});
}

struct Host::Memory {
  // A deque never moves its strings, and each string keeps its capacity for the next text.
  std::deque<std::string> temporaries;
  std::deque<std::string> states;
  std::vector<std::size_t> free_states;  ///< As `cl_owned_text::buffer` names them.
  std::shared_ptr<columns::Arena> kept;
  std::map<std::string, Pattern, std::less<>> patterns;
  const std::pair<const std::string, Pattern>* last_pattern = nullptr;
};

struct Host::Services {
  static Memory& memory(cl_call* call) { return *static_cast<Host*>(call->host)->memory_; }

  /// A temporary of a known size, whose bytes `fill` writes.
  template <class Fill>
  static cl_text build(cl_call* call, std::size_t size, Fill fill) {
    if (size <= cl_inline_limit) {
      columns::Text text;
      text.size = static_cast<std::uint32_t>(size);
      fill(text.bytes);
      return std::bit_cast<cl_text>(text);
    }
    check_text_size(size);
    std::string& buffer = next_buffer(call);
    if (buffer.size() < size) buffer.resize(size);
    fill(buffer.data());
    return push(call, {buffer.data(), size});
  }

  static cl_text concatenate(cl_call* call, cl_text left, cl_text right) {
    return build(call, std::size_t{left.size} + right.size, [&](char* out) {
      std::memcpy(out, view(left).data(), left.size);
      std::memcpy(out + left.size, view(right).data(), right.size);
    });
  }

  /// In ASCII, only the 26 letters from `first` on change. `append` takes any other text.
  template <char first, void (*append)(std::string&, std::string_view)>
  static cl_text change_case(cl_call* call, cl_text text) {
    const cl_size height = call->texts;
    int beyond_ascii = 0;
    const auto change = [&](const void* in) {
      const __m128i bytes = _mm_loadu_si128(static_cast<const __m128i*>(in));
      beyond_ascii |= _mm_movemask_epi8(bytes);
      const __m128i letters = _mm_and_si128(_mm_cmpgt_epi8(bytes, _mm_set1_epi8(first - 1)),
                                            _mm_cmplt_epi8(bytes, _mm_set1_epi8(first + 26)));
      return _mm_xor_si128(bytes, _mm_and_si128(letters, _mm_set1_epi8(0x20)));
    };
    if (text.size <= cl_inline_limit) {
      // The size that stands before a short text is below every letter, as is the padding.
      const auto changed = std::bit_cast<cl_text>(change(&text));
      if (beyond_ascii == 0) return changed;
    }
    const cl_text changed = build(call, text.size, [&](char* out) {
      const char* const in = view(text).data();
      constexpr std::size_t block = sizeof(__m128i);
      if (text.size < block) {
        std::array<char, block> padded{};
        const __m128i bytes = change(std::memcpy(padded.data(), in, text.size));
        return void(std::memcpy(out, &bytes, text.size));
      }
      // The last block overlaps the one before, so that no byte is left for a loop of its own.
      for (std::size_t done = 0; done < text.size; done += block) {
        const std::size_t at = std::min(done, text.size - block);
        columns::store(out + at, change(in + at));
      }
    });
    if (beyond_ascii == 0) return changed;
    call->texts = height;
    std::string& out = next_buffer(call);
    out.clear();
    append(out, view(text));
    return push(call, out);
  }

  static cl_text copy(cl_call* call, cl_text text) { return concatenate(call, text, {}); }

  static cl_text spell(cl_call* call, int scalar, const void* value) {
    std::string& out = next_buffer(call);
    if (out.size() < columns::longest_scalar) out.resize(columns::longest_scalar);
    return push(call, {out.data(), columns::put_scalar(out.data(), static_cast<Scalar>(scalar), value)});
  }

  static const char* terminate(cl_call* call, cl_text text) {
    const std::string& out = next_buffer(call).assign(view(text));
    ++call->texts;
    return out.c_str();
  }

  static const Pattern& pattern_of(cl_call* call, std::string_view source) {
    auto& patterns = memory(call).patterns;
    auto& last = memory(call).last_pattern;
    if (last != nullptr && last->first == source) return last->second;
    auto found = patterns.find(source);
    if (found == patterns.end()) {
      last = nullptr;
      if (patterns.size() == max_regexes) patterns.clear();
      found = patterns.try_emplace(std::string(source), source).first;
    }
    last = &*found;
    return found->second;
  }

  static int search(cl_call* call, cl_text text, cl_text source, cl_text* group) {
    const Pattern& pattern = pattern_of(call, view(source));
    const RE2& compiled = pattern.regex();
    if (!compiled.ok()) return -1;
    if (!pattern.may_match(view(text))) return 0;
    std::array<re2::StringPiece, 2> groups;
    const int wanted = group == nullptr ? 0 : compiled.NumberOfCapturingGroups() == 0 ? 1 : 2;
    if (!compiled.Match(view(text), 0, text.size, RE2::UNANCHORED, groups.data(), wanted)) return 0;
    if (group == nullptr) return 1;
    const std::string_view part(groups[wanted - 1].data(), groups[wanted - 1].size());
    if (part.data() == nullptr) return 0;
    if (!columns::is_whole_characters(view(text), part)) return -2;
    *group = text_of(part);
    return 1;
  }

  static cl_text keep(cl_call* call, cl_text text) {
    std::shared_ptr<columns::Arena>& kept = memory(call).kept;
    if (!kept) kept = std::make_shared<columns::Arena>();
    return std::bit_cast<cl_text>(kept->copy(view(text)));
  }

  static void own(cl_call* call, cl_owned_text* state, cl_text text) {
    if (text.size <= cl_inline_limit) {
      state->text = text;
      return;
    }
    // A text that is no longer than the old one takes its place, which spares two cache misses on the way to the
    // buffer.
    if (state->buffer != 0 && text.size <= state->text.size) {
      char* const place = const_cast<char*>(state->text.data);
      std::memmove(place, text.data, text.size);
      state->text = text;
      state->text.data = place;
      return;
    }
    std::deque<std::string>& buffers = memory(call).states;
    if (std::vector<std::size_t>& free = memory(call).free_states; state->buffer == 0 && !free.empty()) {
      state->buffer = free.back();
      free.pop_back();
    } else if (state->buffer == 0) {
      buffers.emplace_back();
      state->buffer = buffers.size();
    }
    // The text may be a part of this very buffer, which `assign` allows.
    state->text = text_of(buffers[state->buffer - 1].assign(text.data, text.size));
  }
};

Host::Host() : memory_(std::make_unique<Memory>()) {}
Host::~Host() = default;

void Host::disown(cl_call* call, cl_owned_text& state) {
  if (state.buffer != 0) Services::memory(call).free_states.push_back(state.buffer);
  state = {};
}

std::string& Host::next_buffer(cl_call* call) {
  std::deque<std::string>& buffers = Services::memory(call).temporaries;
  return call->texts < buffers.size() ? buffers[call->texts] : buffers.emplace_back();
}

cl_text Host::push(cl_call* call, std::string_view bytes) {
  check_text_size(bytes.size());
  if (bytes.size() > cl_inline_limit) ++call->texts;
  return text_of(bytes);
}

const RE2& Host::regex(cl_call* call, std::string_view pattern) { return Services::pattern_of(call, pattern).regex(); }

columns::Owner Host::take_kept() { return std::exchange(memory_->kept, nullptr); }

cl_services Host::services() {
  cl_services table{};
#define SLEEF_LIST_FORM(form) cleave_##form,
#define SLEEF_LIST(name, accuracy) SLEEF_FORMS(SLEEF_LIST_FORM, name, accuracy)
  constexpr std::array math{CL_UNARY_MATH(SLEEF_LIST) CL_BINARY_MATH(SLEEF_LIST)};
  static_assert(math.size() == cl_math_forms && offsetof(cl_services, math) == 0);
  std::ranges::copy(math, table.math);
  table.round_f64 = columns::round_to_digits;
  table.round_f32 = columns::round_to_digits;
  table.round_i64 = [](cl_i64 x, cl_i64 digits, cl_i64* result) {
    return deliver(columns::round_to_digits(x, digits), result);
  };
  table.parse = parse;
  table.parse_time = [](cl_text text, cl_text format, cl_i64* result) {
    return deliver(columns::parse_time(view(text), view(format)), result);
  };
  table.spell = Services::spell;
  table.concatenate = Services::concatenate;
  table.lower = Services::change_case<'A', columns::append_lower>;
  table.upper = Services::change_case<'a', columns::append_upper>;
  table.replace = replace_text;
  table.copy = Services::copy;
  table.terminate = Services::terminate;
  table.trim = trim;
  table.substring = substring;
  table.contains = [](cl_text text, cl_text part) -> int {
    return columns::find_part(view(text), view(part)) != std::string::npos;
  };
  table.search = Services::search;
  table.keep = Services::keep;
  table.own = Services::own;
  return table;
}

}  // namespace cleave::compiled
