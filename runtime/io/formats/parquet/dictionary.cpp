#include "runtime/io/formats/parquet/dictionary.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/text/quick.hpp"

namespace cleave::io::parquet {
namespace {

std::uint32_t largest_index(std::span<const std::uint32_t> indices) {
  std::uint32_t largest = 0;
  for (const std::uint32_t index : indices) largest = std::max(largest, index);
  return largest;
}

[[gnu::target("avx2"), gnu::flatten]] std::uint32_t largest_index_avx2(std::span<const std::uint32_t> indices) {
  return largest_index(indices);
}

template <std::size_t width>
void gather_by_index(const std::byte* __restrict from, std::span<const std::uint32_t> indices,
                     std::byte* __restrict to) {
  const std::size_t count = indices.size();
#pragma GCC unroll 8
  for (std::size_t at = 0; at < count; ++at) std::memcpy(to + at * width, from + indices[at] * width, width);
}

}  // namespace

ChunkDictionary::ChunkDictionary(PageReader& pages, const Conversion& conversion, Allowance& allowance)
    : conversion_(conversion), page_(allowance), converted_(allowance) {
  const Page page = pages.unpack_dictionary(page_);
  size_ = page.entries;
  if (page.encoding != Encoding::Plain || size_ > page.values.size() * 8) fail_damaged("a dictionary is malformed");
  decoder_ = make_value_decoder(page, conversion.from(), allowance);
  const Decoded decoded = decoder_->read(size_, nullptr);
  cells_ = values_ = decoded.values;
  const bool gives_texts = conversion.to() == ir::Scalar::Str;
  if (gives_texts) owner_ = page_.owner();

  if (!conversion.is_identity() || (gives_texts && !decoded.is_utf8)) {
    constexpr std::size_t step = 1024;
    const std::size_t cell_bytes = byte_width(conversion.to());
    auto* const cells = reinterpret_cast<std::byte*>(converted_.make(size_ * cell_bytes));
    const auto texts = std::make_shared<columns::Arena>();
    for (std::size_t first = 0; first < size_; first += step) {
      Misfits misfits;
      conversion.run(values_ + first * conversion.from().width, std::min(step, size_ - first),
                     cells + first * cell_bytes, *texts, misfits, first);
      if (!misfits.empty()) misfits_.resize(size_);
      for (const Misfit& misfit : misfits) misfits_[misfit.index] = true;
    }
    cells_ = cells;
    if (gives_texts && !conversion.is_identity()) owner_ = texts;
  }
  if (gives_texts && std::ranges::all_of(std::span(reinterpret_cast<const columns::Text*>(cells_), size_),
                                         &columns::Text::is_inline)) {
    owner_.reset();
  }
}

void ChunkDictionary::check(columns::Rows indices) const {
  if ((quick::has_avx2() ? largest_index_avx2(indices) : largest_index(indices)) >= size_) {
    fail_damaged("an index lies outside its dictionary");
  }
}

FieldValues ChunkDictionary::values_at(columns::Rows indices) {
  check(indices);
  if (!lasting_.cells) {
    lasting_ = columns::Column::make({conversion_.to()}, size_);
    std::memcpy(lasting_.cells.get(), cells_, size_ * byte_width(conversion_.to()));
    lasting_.payload = owner_;
  }
  return {.cells = lasting_, .indices = indices, .dictionary_size = size_};
}

void ChunkDictionary::gather(std::span<const std::uint32_t> indices, std::byte* cells, Misfits& misfits,
                             std::size_t first_index) const {
  if (indices.empty()) return;
  check(indices);
  columns::with_cell_type(conversion_.to(),
                          [&]<class Cell>(Cell) { gather_by_index<sizeof(Cell)>(cells_, indices, cells); });
  if (misfits_.empty()) return;
  columns::Arena texts;
  alignas(columns::Text) std::array<std::byte, sizeof(columns::Text)> cell;
  for (std::size_t at = 0; at < indices.size(); ++at) {
    if (!misfits_[indices[at]]) continue;
    conversion_.run(values_ + indices[at] * conversion_.from().width, 1, cell.data(), texts, misfits, first_index + at);
  }
}

}  // namespace cleave::io::parquet
