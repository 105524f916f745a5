#include "runtime/compiled/host_functions.hpp"

#include <dlfcn.h>
#include <emmintrin.h>
#include <re2/re2.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include "planner/calendar/formatting.hpp"
#include "planner/calendar/parsing.hpp"
#include "planner/ir/fault.hpp"
#include "planner/ir/op_table.hpp"
#include "runtime/columns/digests.hpp"
#include "runtime/columns/fixed_point.hpp"
#include "runtime/columns/json_values.hpp"
#include "runtime/columns/rewriting.hpp"
#include "runtime/columns/search.hpp"
#include "runtime/compiled/host.hpp"
#include "runtime/compiled/import_signature.hpp"

// The built-in functions whose `code` is `Host`.
namespace cleave::compiled {
namespace {

using ir::Fault;
using ir::Op;
using plan::ImportStatus;

ImportStatus raise_fault(cl_call* call, Fault fault, cl_text detail = {}) {
  call->fault.kind = static_cast<cl_u32>(fault);
  call->fault.text = detail;
  return ImportStatus::Fault;
}

std::string& empty_buffer(cl_call* call) {
  std::string& out = Host::next_buffer(call);
  out.clear();
  return out;
}

/// `out` is the `empty_buffer`, now filled.
ImportStatus give_text(cl_call* call, const std::string& out, cl_text* result) {
  *result = Host::push(call, out);
  return ImportStatus::Value;
}

ImportStatus replace(cl_call* call, cl_text text, cl_text old, cl_text with, cl_text* result) {
  *result = replace_text(call, text, old, with);
  return ImportStatus::Value;
}

ImportStatus xxh3(cl_call* /*call*/, cl_text text, cl_i64* result) {
  *result = columns::stable_hash(view(text));
  return ImportStatus::Value;
}

ImportStatus sha256(cl_call* call, cl_text text, cl_text* result) {
  std::string& out = empty_buffer(call);
  columns::append_sha256(out, view(text));
  return give_text(call, out, result);
}

/// Field `number`, from 0, of a text of 16 bytes or more.
std::optional<std::string_view> field_of(std::string_view text, char separator, cl_i64 number) {
  constexpr std::size_t block = sizeof(__m128i);
  std::size_t begin = 0;
  for (std::size_t done = 0; done < text.size(); done += block) {
    // The last block overlaps the one before.
    const std::size_t at = std::min(done, text.size() - block);
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text.data() + at));
    unsigned places = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(separator))) >> (done - at);
    for (; places != 0; places &= places - 1, --number) {
      const std::size_t end = done + std::countr_zero(places);
      if (number == 0) return text.substr(begin, end - begin);
      begin = end + 1;
    }
  }
  return number == 0 ? std::optional(text.substr(begin)) : std::nullopt;
}

ImportStatus split_part(cl_call* call, cl_text text, cl_text separator, cl_i64 number, cl_text* result) {
  if (separator.size == 0) return raise_fault(call, Fault::EmptySeparator);
  if (number < 0) return ImportStatus::Null;
  std::string_view rest = view(text);
  if (separator.size == 1 && rest.size() >= sizeof(__m128i)) {
    const std::optional<std::string_view> field = field_of(rest, view(separator).front(), number);
    if (field) *result = text_of(*field);
    return field ? ImportStatus::Value : ImportStatus::Null;
  }
  for (;; --number) {
    const std::size_t end = columns::find_part(rest, view(separator));
    if (number == 0) {
      *result = text_of(rest.substr(0, end));
      return ImportStatus::Value;
    }
    if (end == std::string_view::npos) return ImportStatus::Null;
    rest.remove_prefix(end + separator.size);
  }
}

ImportStatus find_place(cl_call* /*call*/, cl_text text, cl_text part, cl_i64* result) {
  const std::size_t at = columns::find_part(view(text), view(part));
  if (at == std::string_view::npos) return ImportStatus::Null;
  *result = columns::count_characters(view(text).substr(0, at));
  return ImportStatus::Value;
}

ImportStatus pad(cl_call* call, cl_text text, cl_i64 width, cl_text fill, cl_text* result) {
  if (!ir::is_width(width)) return raise_fault(call, Fault::BadWidth);
  std::string& out = empty_buffer(call);
  if (width < 0) out += view(text);
  const std::string_view bytes = view(fill);
  cl_i64 lacking = bytes.empty() ? 0 : std::abs(width) - columns::count_characters(view(text));
  for (std::size_t at = 0; lacking > 0; --lacking) {
    do out += bytes[at++];
    while (!columns::is_boundary(bytes, at));
    if (at == bytes.size()) at = 0;
  }
  if (width >= 0) out += view(text);
  return give_text(call, out, result);
}

ImportStatus replace_matches(cl_call* call, cl_text text, cl_text pattern, cl_text rewrite, cl_text* result) {
  const RE2& regex = Host::regex(call, view(pattern));
  if (!regex.ok()) return raise_fault(call, Fault::BadRegex, pattern);
  std::string& out = empty_buffer(call);
  const auto fault = columns::append_rewritten(out, view(text), regex, view(rewrite));
  return fault ? raise_fault(call, *fault, rewrite) : give_text(call, out, result);
}

ImportStatus json(cl_call* call, cl_text text, cl_text path, cl_text* result) {
  std::string& out = empty_buffer(call);
  const columns::JsonFound found = columns::append_json_at(out, view(text), view(path));
  if (found == columns::JsonFound::Invalid) return raise_fault(call, Fault::NotJson, text);
  return found == columns::JsonFound::Null ? ImportStatus::Null : give_text(call, out, result);
}

ImportStatus spell_float(cl_call* call, cl_f64 number, cl_i64 digits, cl_text* result) {
  if (!ir::is_digit_count(digits)) return raise_fault(call, Fault::BadDigits);
  std::string& out = empty_buffer(call);
  columns::append_fixed(out, number, static_cast<int>(digits));
  return give_text(call, out, result);
}

ImportStatus spell_units(cl_call* call, cl_i64 units, cl_i64 scale, cl_i64 digits, cl_text* result) {
  if (!ir::is_digit_count(digits)) return raise_fault(call, Fault::BadDigits);
  std::string& out = empty_buffer(call);
  columns::append_fixed(out, units, static_cast<int>(scale), static_cast<int>(digits));
  return give_text(call, out, result);
}

ImportStatus local_time(cl_call* call, cl_text text, cl_text format, cl_text rules, cl_i64* result) {
  const auto time = calendar::parse_local_time(view(text), view(format), calendar::Zone::with_rules(view(rules)));
  if (!time) return raise_fault(call, Fault::NotATime, text);
  *result = *time;
  return ImportStatus::Value;
}

ImportStatus format_time(cl_call* call, cl_i64 time, cl_text format, cl_text rules, cl_text* result) {
  std::string& out = empty_buffer(call);
  const bool is_written = calendar::append_time(out, time, view(format), calendar::Zone::with_rules(view(rules)));
  return is_written ? give_text(call, out, result) : raise_fault(call, Fault::BadFormat, format);
}

constexpr ir::OpCase<Import (*)()> host_functions[] = {
    host_function<Op::Replace, replace>(),
    host_function<Op::Xxh3, xxh3>(),
    host_function<Op::Sha256, sha256>(),
    host_function<Op::SplitPart, split_part>(),
    host_function<Op::Find, find_place>(),
    host_function<Op::Pad, pad>(),
    host_function<Op::ReplaceMatches, replace_matches>(),
    host_function<Op::Json, json>(),
    host_function<Op::SpellFloat, spell_float>(),
    host_function<Op::SpellUnits, spell_units>(),
    host_function<Op::ParseLocalTime, local_time>(),
    host_function<Op::FormatTime, format_time>(),
};

constexpr bool runs_in_host(Op op) { return info(op).code == ir::Code::Host; }

}  // namespace

cl_text replace_text(cl_call* call, cl_text text, cl_text old, cl_text with) {
  std::string& out = empty_buffer(call);
  std::string_view rest = view(text);
  for (std::size_t at = 0; old.size != 0 && (at = columns::find_part(rest, view(old))) != std::string_view::npos;) {
    check_text_size(out.size() + at + with.size);
    out.append(rest.substr(0, at)).append(view(with));
    rest.remove_prefix(at + old.size);
  }
  return Host::push(call, out.append(rest));
}

Import find_import(const char* name) {
  if (std::string_view(name).starts_with("Sleef_")) return reinterpret_cast<Import>(dlsym(RTLD_DEFAULT, name));
  const auto* const found =
      std::ranges::find_if(ir::all_ops, [&](Op op) { return runs_in_host(op) && info(op).name == name; });
  return found == ir::all_ops.end() ? nullptr : ir::action_of<host_functions, runs_in_host>(*found)();
}

}  // namespace cleave::compiled
