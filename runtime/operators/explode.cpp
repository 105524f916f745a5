#include <emmintrin.h>

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "runtime/columns/encoding.hpp"
#include "runtime/columns/json_values.hpp"
#include "runtime/columns/position.hpp"
#include "runtime/columns/row_json.hpp"
#include "runtime/columns/search.hpp"
#include "runtime/columns/selection.hpp"
#include "runtime/columns/unicode.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/operators/skipping/failed_rows.hpp"

namespace cleave::operators {
namespace {

using columns::Column;
using columns::Text;
using ir::Pieces;

/// How many bytes are searched for words at once.
constexpr std::size_t word_window = 64;

/// A bit for each byte of a window that belongs to a space beyond ASCII. The window does not start inside a word, so a
/// character that it starts inside is a space.
[[gnu::noinline]] std::uint64_t wide_space_bits(const char* window) {
  constexpr std::size_t longest_space = 3;
  const std::string_view bytes(window, word_window + longest_space);
  std::uint64_t spaces = 0;
  for (std::size_t at = 0; !columns::is_boundary(bytes, at); ++at) spaces |= std::uint64_t{1} << at;
  for (std::size_t block = 0; block < word_window; block += 16) {
    const __m128i some = _mm_loadu_si128(reinterpret_cast<const __m128i*>(window + block));
    const __m128i of_three =
        _mm_and_si128(_mm_cmpgt_epi8(some, _mm_set1_epi8('\xE0')), _mm_cmplt_epi8(some, _mm_set1_epi8('\xE4')));
    // Every such space starts with C2, E1, E2 or E3.
    unsigned leads = _mm_movemask_epi8(_mm_or_si128(of_three, _mm_cmpeq_epi8(some, _mm_set1_epi8('\xC2'))));
    for (; leads != 0; leads &= leads - 1) {
      const std::size_t at = block + std::countr_zero(leads);
      spaces |= ((std::uint64_t{1} << columns::space_size(bytes.substr(at))) - 1) << at;
    }
  }
  return spaces;
}

/// A bit for each byte of a window, set if it is not part of a space.
std::uint64_t letter_bits(const char* window) {
  std::uint64_t spaces = 0;
  __m128i seen = _mm_setzero_si128();
  for (std::size_t at = 0; at < word_window; at += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(window + at));
    const __m128i controls =
        _mm_and_si128(_mm_cmpgt_epi8(bytes, _mm_set1_epi8('\t' - 1)), _mm_cmplt_epi8(bytes, _mm_set1_epi8('\r' + 1)));
    const int found = _mm_movemask_epi8(_mm_or_si128(controls, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(' '))));
    spaces |= static_cast<std::uint64_t>(found) << at;
    seen = _mm_or_si128(seen, bytes);
  }
  if (_mm_movemask_epi8(seen) != 0) spaces |= wide_space_bits(window);
  return ~spaces;
}

/// Writes a short text by masking whole words, so it reads as many bytes as the longest has.
void cut_short(const char* start, std::size_t size, Text& piece) {
  static constexpr unsigned char masks[2 * Text::inline_limit] = {255, 255, 255, 255, 255, 255,
                                                                  255, 255, 255, 255, 255, 255};
  const unsigned char* const mask = masks + Text::inline_limit - size;
  piece.size = static_cast<std::uint32_t>(size);
  columns::store(piece.bytes, columns::load<std::uint32_t>(start) & columns::load<std::uint32_t>(mask));
  columns::store(piece.bytes + 4, columns::load<std::uint64_t>(start + 4) & columns::load<std::uint64_t>(mask + 4));
}

/// Writes a view of part of a text.
void cut_piece(std::string_view text, std::size_t start, std::size_t end, Text& piece) {
  const std::size_t size = end - start;
  if (size > Text::inline_limit || start + Text::inline_limit > text.size()) {
    piece = Text(text.substr(start, size));
  } else {
    cut_short(&text[start], size, piece);
  }
}

/// Writes the words from `at`, which is not inside one, and moves it past them.
std::size_t cut_words(std::string_view text, std::size_t& at, Text* out, std::size_t room) {
  std::array<char, word_window + 16> padded;
  std::size_t count = 0;
  while (at < text.size() && count < room) {
    const std::size_t base = at;
    const char* window = &text[base];
    if (text.size() - base < padded.size()) {
      padded.fill(' ');
      window = static_cast<const char*>(std::memcpy(padded.data(), window, text.size() - base));
    }
    const std::uint64_t letters = letter_bits(window);
    std::uint64_t starts = letters & ~(letters << 1);
    std::uint64_t ends = ~letters & letters << 1;
    for (; ends != 0 && count < room; starts &= starts - 1, ends &= ends - 1) {
      const auto start = static_cast<std::size_t>(std::countr_zero(starts));
      const std::size_t size = std::countr_zero(ends) - start;
      if (size <= Text::inline_limit) {
        cut_short(window + start, size, out[count++]);
      } else {
        out[count++] = Text(text.substr(base + start, size));
      }
    }
    at += std::countr_zero(starts);
    if (at != base) continue;
    // One word fills the window.
    while (at < text.size() && columns::space_size(text.substr(at)) == 0) ++at;
    cut_piece(text, base, at, out[count++]);
  }
  return count;
}

class Explode final : public StatelessOperator {
 public:
  Explode(const plan::Explode& action, const Context& context)
      : pieces_(action.pieces),
        stage_(context.stage),
        argument_count_(pieces_ == Pieces::Range || pieces_ == Pieces::Split ? 2 : 1),
        failed_rows_(context.failed_rows),
        shown_fields_(context.inputs.at(0).begin() + (action.shown == 0 ? 0 : argument_count_),
                      context.inputs[0].begin() + argument_count_ + static_cast<std::ptrdiff_t>(action.shown)),
        shown_count_(static_cast<std::ptrdiff_t>(action.shown)),
        element_bytes_(stage_.fields.back().type.bytes()),
        batch_rows_(columns::rows_per_batch(stage_.fields)) {}

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& out) override {
    arguments_.assign(batch.columns.begin(), batch.columns.begin() + argument_count_);
    const auto carried = batch.columns.begin() + argument_count_ + shown_count_;
    if (failed_rows_ != nullptr) shown_ = {batch.rows, {carried - std::ssize(shown_fields_), carried}};
    batch.columns.erase(batch.columns.begin(), carried);
    positions_ = std::exchange(batch.position, std::nullopt);
    batch_ = std::move(batch);
    row_ = 0;
    resume(out);
  }

  [[nodiscard]] bool busy() const override { return row_ < batch_.rows; }

  void resume(Emitter& out) override {
    columns::DenseColumn elements(stage_.fields.back().type, batch_rows_);
    if (pieces_ == Pieces::Elements) {
      elements.column.payload = copies_ = std::make_shared<columns::Arena>();
    } else if (elements.column.type.scalar == columns::Scalar::Str) {
      elements.column.payload = arguments_[0].payload;
    }
    const std::size_t first_row = row_;
    const std::uint64_t first_index = index_;
    columns::RowList sources;
    const bool needs_sources = stage_.positioned || !batch_.columns.empty();
    if (needs_sources) sources.reserve(batch_rows_);
    std::size_t made_rows = 0;
    std::optional<RowFault> failure;
    while (busy() && made_rows < batch_rows_) {
      const std::optional<ir::Fault> fault = index_ == 0 && !at_null() ? start_row() : std::nullopt;
      if (fault && failed_rows_ == nullptr) {
        const auto carried = std::span(stage_.fields).first(batch_.columns.size());
        failure = fault_of_row(*fault, columns::describe_row(carried, batch_, row_));
        break;
      }
      const bool is_skipped = fault.has_value();
      if (fault) skip_row(*fault);
      const std::size_t room = batch_rows_ - made_rows;
      const std::size_t count = is_skipped || at_null() ? 0 : make_pieces(elements, made_rows, room);
      if (needs_sources) sources.insert(sources.end(), count, static_cast<std::uint32_t>(row_));
      made_rows += count;
      index_ += count;
      if (count < room) {
        ++row_;
        index_ = offset_ = 0;
      }
    }

    columns::Batch made = columns::gather(batch_, sources);
    made.rows = made_rows;
    made.columns.push_back(std::move(elements.column));
    if (stage_.positioned) made.position = positions(sources, first_row, first_index);
    out.emit(std::move(made));
    if (failure) {
      out.fail(std::move(*failure));
      row_ = batch_.rows;
    }
  }

 private:
  [[nodiscard]] bool at_null() const { return arguments_.front().is_null(row_) || arguments_.back().is_null(row_); }
  [[nodiscard]] std::string_view text(std::size_t argument) const {
    return arguments_[argument].as<const Text>()[row_].view();
  }

  [[nodiscard]] RowFault fault_of_row(ir::Fault fault, std::string values) const {
    return {fault, stage_.span, std::string(is_about_text(fault) ? text(0) : ""),
            columns::position_bytes({batch_.rows, {}, positions_}, row_), std::move(values)};
  }

  void skip_row(ir::Fault fault) {
    failed_rows_->add([&](bool with_values) {
      return fault_of_row(fault, with_values ? columns::row_as_json(shown_fields_, shown_, row_) : "");
    });
  }

  /// A faulty row gives no element.
  std::optional<ir::Fault> start_row() {
    if (pieces_ == Pieces::Split && text(1).empty()) return ir::Fault::EmptySeparator;
    return pieces_ == Pieces::Elements ? json_.read(text(0)) : std::nullopt;
  }

  /// Writes the row's next elements, and counts them. Fewer than there is room for means that the row has no more.
  std::size_t make_pieces(columns::DenseColumn& elements, std::size_t first, std::size_t room) {
    std::byte* const out = elements.elements + first * element_bytes_;
    switch (pieces_) {
      case Pieces::Range: return count_up(reinterpret_cast<std::uint64_t*>(out), room);
      case Pieces::Array: return copy_elements(out, room);
      case Pieces::Split: return split(reinterpret_cast<Text*>(out), room);
      case Pieces::Elements: return copy_json(elements, first, room);
      case Pieces::Words: break;
    }
    return cut_words(text(0), offset_, reinterpret_cast<Text*>(out), room);
  }

  std::size_t count_up(std::uint64_t* out, std::size_t room) const {
    const std::int64_t begin = arguments_[0].as<const std::int64_t>()[row_];
    const std::int64_t end = arguments_[1].as<const std::int64_t>()[row_];
    if (end <= begin) return 0;
    const std::uint64_t next = static_cast<std::uint64_t>(begin) + index_;
    const std::size_t count = std::min(room, static_cast<std::uint64_t>(end) - next);
    for (std::size_t index = 0; index < count; ++index) out[index] = next + index;
    return count;
  }

  std::size_t copy_elements(std::byte* out, std::size_t room) const {
    const columns::Type& type = arguments_[0].type;
    const std::size_t count = std::min(room, type.elements() - index_);
    const std::size_t width = byte_width(type.scalar);
    std::copy_n(columns::elements_of<std::byte>(arguments_[0], row_) + index_ * width, count * width, out);
    return count;
  }

  std::size_t split(Text* out, std::size_t room) {
    const std::string_view whole = text(0);
    const std::string_view separator = text(1);
    std::size_t count = 0;
    for (; count < room && offset_ <= whole.size(); ++count) {
      const std::size_t end = std::min(columns::find_part(whole, separator, offset_), whole.size());
      cut_piece(whole, offset_, end, out[count]);
      offset_ = end + separator.size();
    }
    return count;
  }

  std::size_t copy_json(columns::DenseColumn& elements, std::size_t first, std::size_t room) {
    const std::size_t count = std::min(room, json_.size() - index_);
    for (std::size_t at = 0; at < count; ++at) {
      if (const auto element = json_[index_ + at]) {
        elements.column.as<Text>()[first + at] = copies_->copy(*element);
      } else {
        elements.set_null(first + at);
      }
    }
    return count;
  }

  /// `index` is that of the next element of `row`.
  [[nodiscard]] Column positions(columns::Rows sources, std::size_t row, std::uint64_t index) const {
    ensure(positions_.has_value(), "a positioned explode is given positions");
    Column made = Column::make({columns::Scalar::Str}, sources.size());
    const auto arena = std::make_shared<columns::Arena>();
    made.payload = arena;
    Text* out = made.as<Text>();
    std::string bytes = columns::position_bytes(*positions_, row);
    std::size_t stem = bytes.size();
    for (const std::uint32_t source : sources) {
      if (source != row) {
        row = source;
        index = 0;
        bytes = columns::position_bytes(*positions_, row);
        stem = bytes.size();
      }
      bytes.resize(stem);
      columns::append_index(bytes, index++);
      *out++ = arena->copy(bytes);
    }
    return made;
  }

  Pieces pieces_;
  const plan::Stage& stage_;
  std::size_t argument_count_;
  FailedRows* failed_rows_;
  std::vector<ir::Field> shown_fields_;  ///< Those that the plan shows, or else the arguments.
  std::ptrdiff_t shown_count_;
  std::size_t element_bytes_;
  std::size_t batch_rows_;

  // The batch in hand, in parts, and how far it has come.
  std::vector<Column> arguments_;
  std::optional<Column> positions_;
  columns::Batch shown_;
  columns::Batch batch_;
  std::size_t row_ = 0;
  std::uint64_t index_ = 0;  ///< Of the row's next element.
  std::size_t offset_ = 0;   ///< In the row's text.
  columns::JsonElements json_;
  std::shared_ptr<columns::Arena> copies_;  ///< Of those elements, for the batch that is being made.
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Explode& action, const Context& context) {
  return std::make_unique<Explode>(action, context);
}

}  // namespace cleave::operators
