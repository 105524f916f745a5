#include "runtime/io/formats/parquet/conversion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "planner/calendar/arithmetic.hpp"
#include "planner/calendar/dates.hpp"
#include "planner/calendar/parsing.hpp"
#include "runtime/columns/decimal.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/parquet/bits.hpp"
#include "runtime/io/formats/parquet/pages.hpp"
#include "runtime/io/formats/parquet/stored_values.hpp"
#include "runtime/io/text/utf8.hpp"

namespace cleave::io::parquet {
namespace {

using columns::Arena;
using ir::Scalar;
using Kernel = Conversion::Kernel;

bool is_exact(Kind kind) { return kind == Kind::Signed || kind == Kind::Unsigned || kind == Kind::Decimal; }
bool is_textual(Kind kind) { return kind == Kind::Text || kind == Kind::Bytes; }

/// Integers that are durations in another unit than ours.
bool changes_unit(const LeafType& from, Scalar to) {
  return from.kind == Kind::Signed && to == Scalar::Duration && from.per_second != 0 &&
         from.per_second != calendar::second;
}

/// `convert(value, cell)` says whether the value fits. `width` is a constant where the loop should have vectors.
template <class Cell>
Kernel for_each_value(auto width, auto convert) {
  return [=](const std::byte* __restrict values, std::size_t count, std::byte* __restrict cells, Arena& /*texts*/) {
    const auto own = convert;
    const auto step = width;
    unsigned fit = 1;
    for (std::size_t index = 0; index < count; ++index) {
      fit &= own(values + index * step, reinterpret_cast<Cell*>(cells)[index]) ? 1 : 0;
    }
    return fit != 0;
  };
}

/// `convert(number, cell)` takes each value as a `Number`.
template <class Number, class Cell>
Kernel for_each_number(auto convert) {
  return for_each_value<Cell>(std::integral_constant<std::size_t, sizeof(Number)>(),
                              [=](const std::byte* value, Cell& cell) { return convert(load<Number>(value), cell); });
}

/// Of up to 16 bytes, the highest first. It looks at 16.
__int128 big_endian_units(const void* bytes, std::size_t size) {
  const auto high = static_cast<unsigned __int128>(__builtin_bswap64(load<std::uint64_t>(bytes))) << 64;
  const std::uint64_t low = __builtin_bswap64(load<std::uint64_t>(static_cast<const char*>(bytes) + 8));
  return static_cast<__int128>(high | low) >> (128 - 8 * size);
}

/// `convert(units, cell)` takes each integer or decimal. Nothing if those may have more than 128 bits.
template <class Cell>
Kernel for_each_exact(const LeafType& from, auto convert) {
  const bool is_unsigned = from.kind == Kind::Unsigned;
  if (from.physical == Physical::Int32) {
    return is_unsigned ? for_each_number<std::uint32_t, Cell>(convert) : for_each_number<std::int32_t, Cell>(convert);
  }
  if (from.physical == Physical::Int64) {
    return is_unsigned ? for_each_number<std::uint64_t, Cell>(convert) : for_each_number<std::int64_t, Cell>(convert);
  }
  const std::size_t width = from.width;
  if (from.physical == Physical::ByteArray || width > 16) return {};
  if (width <= 8) {
    return for_each_value<Cell>(width, [=](const std::byte* value, Cell& cell) {
      return convert(static_cast<std::int64_t>(__builtin_bswap64(load<std::uint64_t>(value))) >> (64 - 8 * width),
                     cell);
    });
  }
  return for_each_value<Cell>(
      width, [=](const std::byte* value, Cell& cell) { return convert(big_endian_units(value, width), cell); });
}

template <class Cell>
bool narrow_to(auto number, Cell& cell) {
  cell = static_cast<Cell>(number);
  if constexpr (std::is_same_v<decltype(number), __int128>) {
    return cell == number;
  } else {
    return std::in_range<Cell>(number);
  }
}

template <class Cell>
Kernel exact_to_exact(const LeafType& from, int scale) {
  if (scale == from.scale)
    return for_each_exact<Cell>(from, [](auto units, Cell& cell) { return narrow_to(units, cell); });
  if (scale > from.scale) {
    return for_each_exact<Cell>(from, [factor = columns::power_of_ten(scale - from.scale)](auto units, Cell& cell) {
      return !__builtin_mul_overflow(units, factor, &cell);
    });
  }
  return for_each_exact<Cell>(from, [own = from.scale, scale](auto units, Cell& cell) {
    const std::optional<std::int64_t> fewer = columns::rescale(units, own, scale);
    return fewer && narrow_to(*fewer, cell);
  });
}

template <class Cell>
Kernel exact_to_float(const LeafType& from) {
  const int scale = from.scale;
  if (scale == 0) {
    return for_each_exact<Cell>(from, [](auto units, Cell& cell) {
      cell = static_cast<Cell>(units);
      return true;
    });
  }
  if constexpr (std::is_same_v<Cell, double>) {
    if (scale > ir::max_scale) return {};
    const auto divisor = static_cast<double>(columns::power_of_ten(scale));
    return for_each_exact<double>(from, [=](__int128 units, double& cell) {
      constexpr std::int64_t exact = std::int64_t{1} << 53;
      cell = units > -exact && units < exact ? static_cast<double>(static_cast<std::int64_t>(units)) / divisor
                                             : columns::decimal_to_f64(units, scale);
      return true;
    });
  }
  return {};
}

template <class Cell>
Kernel from_float(const LeafType& from) {
  const auto convert = [](double number, Cell& cell) {
    if constexpr (std::is_floating_point_v<Cell>) {
      cell = static_cast<Cell>(number);
      return sizeof(Cell) == 8 || std::isinf(cell) == std::isinf(number);
    } else {
      constexpr auto least = static_cast<double>(std::numeric_limits<Cell>::min());
      cell = number >= least && number < -least ? static_cast<Cell>(number) : 0;
      return static_cast<double>(cell) == number;
    }
  };
  if (from.width == 4) return for_each_number<float, Cell>(convert);
  if (from.width == 8) return for_each_number<double, Cell>(convert);
  return for_each_value<Cell>(from.width,
                              [=](const std::byte* value, Cell& cell) { return convert(float_of(from, value), cell); });
}

Kernel to_microseconds(const LeafType& from, const calendar::Zone* zone) {
  const auto times = [](std::int64_t factor) {
    return [=](std::int64_t count, std::int64_t& cell) { return !__builtin_mul_overflow(count, factor, &cell); };
  };
  if (zone == nullptr && from.kind == Kind::Date)
    return for_each_number<std::int32_t, std::int64_t>(times(calendar::day));
  if (zone == nullptr && from.physical == Physical::Int64 && from.per_second == 1000) {
    return for_each_number<std::int64_t, std::int64_t>(times(1000));
  }
  if (zone == nullptr && from.physical == Physical::Int64 && from.per_second > calendar::second) {
    return for_each_number<std::int64_t, std::int64_t>([](std::int64_t nanoseconds, std::int64_t& cell) {
      cell = whole_microseconds(nanoseconds);
      return true;
    });
  }
  return for_each_value<std::int64_t>(from.width, [=](const std::byte* value, std::int64_t& cell) {
    std::optional<std::int64_t> time = microseconds_of(from, value);
    if (time && zone != nullptr) time = calendar::from_local(*time, *zone);
    cell = time.value_or(0);
    return time.has_value();
  });
}

/// Any other conversion means what it would in a CSV file.
Kernel through_text(const LeafType& from, Scalar to, const calendar::Zone* zone) {
  return [=](const std::byte* values, std::size_t count, std::byte* cells, Arena& texts) {
    std::string spelt;
    for (; count > 0; --count, values += from.width, cells += byte_width(to)) {
      if (!is_textual(from.kind)) spelt = spell(from, values);
      const std::string_view text = is_textual(from.kind) ? bytes_of(from, values) : spelt;
      if (to == Scalar::Str) {
        if (!is_utf8(text)) return false;
        *reinterpret_cast<columns::Text*>(cells) = texts.copy(text);
      } else if (zone != nullptr) {
        const std::optional<std::int64_t> time = calendar::parse_time(text, zone);
        if (!time) return false;
        std::memcpy(cells, &*time, sizeof *time);
      } else if (!columns::parse_scalar(to, text, cells)) {
        return false;
      }
    }
    return true;
  };
}

Kernel copying(std::size_t width, bool has_texts) {
  return [=](const std::byte* values, std::size_t count, std::byte* cells, Arena& /*texts*/) {
    std::memmove(cells, values, count * width);
    const auto* const texts = reinterpret_cast<const columns::Text*>(cells);
    return !has_texts || std::all_of(texts, texts + count, [](const auto& text) { return is_utf8(text.view()); });
  };
}

/// Nothing if the conversion has no kernel of its own.
Kernel direct_kernel(const LeafType& from, Scalar to, const calendar::Zone* zone) {
  if (from.kind == Kind::Null)
    return [](const std::byte*, std::size_t count, std::byte*, Arena&) { return count == 0; };
  if (changes_unit(from, to)) return to_microseconds(from, nullptr);
  if (is_exact(from.kind)) {
    if (to == Scalar::I32) return exact_to_exact<std::int32_t>(from, 0);
    if (info(to).storage == ir::Storage::I64) return exact_to_exact<std::int64_t>(from, scale_of(to));
    if (to == Scalar::F32) return exact_to_float<float>(from);
    if (to == Scalar::F64) return exact_to_float<double>(from);
  } else if (from.kind == Kind::Float) {
    if (to == Scalar::I32) return from_float<std::int32_t>(from);
    if (to == Scalar::I64) return from_float<std::int64_t>(from);
    if (to == Scalar::F32) return from_float<float>(from);
    if (to == Scalar::F64) return from_float<double>(from);
  } else if (is_temporal(to) && !is_textual(from.kind)) {
    return to_microseconds(from, zone);
  }
  return {};
}

bool has_same_bytes(const LeafType& from, Scalar to) {
  const bool is_word = from.physical == Physical::Int32 || from.physical == Physical::Int64;
  if (changes_unit(from, to)) return false;
  switch (from.kind) {
    case Kind::Bool: return to == Scalar::Bool;
    case Kind::Signed:
    case Kind::Decimal: return is_word && !is_float(to) && from.width == byte_width(to) && from.scale == scale_of(to);
    case Kind::Float: return is_float(to) && from.width == byte_width(to);
    case Kind::Timestamp:
    case Kind::TimeOfDay: return is_temporal(to) && from.width == 8 && from.per_second == calendar::second;
    case Kind::Text:
    case Kind::Bytes: return to == Scalar::Str && from.physical == Physical::ByteArray;
    default: return false;
  }
}

bool always_fits(const LeafType& from, Scalar to) {
  if (to == Scalar::Str || from.kind == Kind::Null) return from.kind != Kind::Bytes;
  if (from.kind == Kind::Bool) return to == Scalar::Bool;
  if (from.kind == Kind::Float) return is_float(to) && from.width <= byte_width(to);
  if (!is_exact(from.kind) || changes_unit(from, to)) return from.per_second >= calendar::second;
  const int value_bits = from.bits - (from.kind == Kind::Signed ? 1 : 0);
  const int digits = from.kind == Kind::Decimal ? from.precision : value_bits * 31 / 100 + 1;
  if (is_float(to)) return digits <= 38;
  if (to == Scalar::Bool || scale_of(to) < from.scale) return false;
  if (from.kind != Kind::Decimal && scale_of(to) == 0) return value_bits < static_cast<int>(byte_width(to)) * 8;
  return digits + scale_of(to) - from.scale <= (to == Scalar::I32 ? 9 : 18);
}

std::string misfit_reason(const LeafType& from, Scalar to, const std::byte* value) {
  const std::string text = spell(from, value);
  const std::string shown = is_textual(from.kind) ? columns::describe_text(text) : text;
  if (to == Scalar::Str && is_textual(from.kind)) {
    return fmt::format(": {} is not UTF-8; leave the field out, or pass over such rows with `bad=skip`", shown);
  }
  return fmt::format(": {} does not fit the type {}; declare another type, or pass over such rows with `bad=skip`",
                     shown, info(to).name);
}

}  // namespace

bool converts(const LeafType& from, Scalar to) {
  if (from.kind == Kind::Unknown) return false;
  if (to == Scalar::Str || from.kind == Kind::Null || is_textual(from.kind)) return true;
  if (to == Scalar::Time) return from.kind == Kind::Date || from.kind == Kind::Timestamp;
  if (to == Scalar::Duration) {
    return from.kind == Kind::TimeOfDay || from.kind == Kind::Interval ||
           (from.kind == Kind::Signed && from.bits == 64);
  }
  if (to == Scalar::Bool) return from.kind == Kind::Bool || from.kind == Kind::Signed || from.kind == Kind::Unsigned;
  return is_exact(from.kind) || from.kind == Kind::Float;
}

Conversion::Conversion(const LeafType& from, Scalar to, const calendar::Zone* zone) : from_(from), to_(to) {
  if (to != Scalar::Time || !(from.is_local || is_textual(from.kind))) zone = nullptr;
  is_identity_ = zone == nullptr && has_same_bytes(from, to);
  is_total_ = zone == nullptr && always_fits(from, to);
  kernel_ = is_identity_ ? copying(from.width, to == Scalar::Str) : direct_kernel(from, to, zone);
  if (!kernel_) kernel_ = through_text(from, to, zone);
}

void Conversion::run(const std::byte* values, std::size_t count, std::byte* cells, Arena& texts, Misfits& misfits,
                     std::size_t first_index) const {
  if (kernel_(values, count, cells, texts)) return;
  for (std::size_t index = 0; index < count; ++index, values += from_.width, cells += byte_width(to_)) {
    if (kernel_(values, 1, cells, texts)) continue;
    misfits.push_back({first_index + index, misfit_reason(from_, to_, values)});
    std::memset(cells, 0, byte_width(to_));
  }
}

bool Conversion::convert_bound(std::string_view bound, std::byte* cell, Arena& texts) const {
  if (from_.physical == Physical::ByteArray) {
    const columns::Text text = texts.copy(bound);
    return kernel_(reinterpret_cast<const std::byte*>(&text), 1, cell, texts);
  }
  if (bound.size() != from_.width || (from_.kind == Kind::Bool && (bound.front() & ~1) != 0)) return false;
  const std::string padded = std::string(bound) + std::string(page_padding, '\0');
  return kernel_(reinterpret_cast<const std::byte*>(padded.data()), 1, cell, texts);
}

}  // namespace cleave::io::parquet
