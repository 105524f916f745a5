// Deals the rows of batches into parts.

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

#include "runtime/columns/batch.hpp"
#include "runtime/columns/choosers.hpp"
#include "runtime/columns/wide_vectors.hpp"

namespace cleave::columns {
namespace {

/// Copies each cell once, straight from its batch to its place in its part.
class Partition {
 public:
  Partition(std::span<const Batch> batches, std::span<const std::uint32_t> parts, std::size_t count)
      : batches_(batches), parts_(parts), indices_(parts.size()), sizes_(count), starts_(count) {
    for (std::size_t row = 0; row < parts.size(); ++row) indices_[row] = sizes_[parts[row]]++;
  }

  [[nodiscard]] std::size_t size(std::size_t part) const { return sizes_[part]; }

  /// One column of each part. Those of the empty parts have no cells.
  template <class Choose>
  std::vector<Column> deal(Choose choose) {
    const Type& type = choose(batches_.front()).type;
    const Owner payload = all_payloads(batches_, choose);
    std::vector<Column> columns(sizes_.size());
    for (std::size_t part = 0; part < columns.size(); ++part) {
      if (sizes_[part] == 0) continue;
      columns[part] = Column::make(type, sizes_[part]);
      columns[part].payload = payload;
    }
    with_cell_width(type, [&](auto width) { scatter<width>(choose, &Column::cells, columns); });
    if (type.optional) scatter<1>(choose, &Column::null_flags, columns);
    return columns;
  }

 private:
  template <std::size_t width, class Choose>
  void scatter(Choose choose, std::shared_ptr<std::byte> Column::* buffer, const std::vector<Column>& columns) {
    for (std::size_t part = 0; part < columns.size(); ++part) starts_[part] = (columns[part].*buffer).get();
    std::byte* const* const starts = starts_.data();
    const std::uint32_t* part = parts_.data();
    const std::uint32_t* index = indices_.data();
    for (const Batch& batch : batches_) {
      if (batch.rows == 0) continue;
      const std::byte* from = (choose(batch).*buffer).get();
      for (const std::byte* const end = from + batch.rows * width; from != end; from += width) {
        std::memcpy(starts[*part++] + std::size_t{*index++} * width, from, width);
      }
    }
  }

  std::span<const Batch> batches_;
  std::span<const std::uint32_t> parts_;
  std::vector<std::uint32_t> indices_;
  std::vector<std::uint32_t> sizes_;
  std::vector<std::byte*> starts_;
};

/// For a few parts and cells of one word, where the processor can pack the chosen lanes of a vector. Each part takes a
/// pass over the rows, which is still quicker than moving them one by one.
class LanePartition {
 public:
  static bool suits(std::span<const Batch> batches, std::size_t rows, std::size_t count) {
    constexpr std::size_t most_parts = 4;
    constexpr std::size_t fewest_rows = 64;
    const auto is_word = [](const Column& column) {
      return cell_width(column.type) == sizeof(std::uint64_t) && !column.type.optional;
    };
    const Batch& first = batches.front();
    return count <= most_parts && rows >= fewest_rows && has_avx512() && std::ranges::all_of(first.columns, is_word) &&
           (!first.position || is_word(*first.position));
  }

  LanePartition(std::span<const Batch> batches, std::span<const std::uint32_t> parts, std::size_t count)
      : batches_(batches), masks_(count), sizes_(count) {
    for (std::size_t part = 0; part < count; ++part) {
      masks_[part].resize(parts.size() / lanes + batches.size());
      sizes_[part] = find_lanes(parts.data(), static_cast<int>(part), masks_[part].data());
    }
  }

  [[nodiscard]] std::size_t size(std::size_t part) const { return sizes_[part]; }

  /// As Partition's.
  template <class Choose>
  std::vector<Column> deal(Choose choose) {
    const Owner payload = all_payloads(batches_, choose);
    std::vector<Column> columns(sizes_.size());
    for (std::size_t part = 0; part < columns.size(); ++part) {
      if (sizes_[part] == 0) continue;
      columns[part] = Column::make(choose(batches_.front()).type, sizes_[part] + lanes);
      columns[part].payload = payload;
      const std::uint8_t* masks = masks_[part].data();
      auto* to = columns[part].as<std::uint64_t>();
      for (const Batch& batch : batches_) {
        if (batch.rows != 0) to = pack_lanes(choose(batch).template as<const std::uint64_t>(), batch.rows, masks, to);
        masks += (batch.rows + lanes - 1) / lanes;
      }
    }
    return columns;
  }

 private:
  static constexpr std::size_t lanes = 8;

  /// Writes a mask for each vector of each batch, and tells how many rows the part has.
  [[gnu::target("avx512f,avx512dq,avx512vl,popcnt")]] std::size_t find_lanes(const std::uint32_t* parts, int part,
                                                                             std::uint8_t* masks) const {
    const __m256i wanted = _mm256_set1_epi32(part);
    std::size_t size = 0;
    for (const Batch& batch : batches_) {
      const std::size_t rows = batch.rows;
      for (std::size_t first = 0; first < rows; first += lanes) {
        const auto present = static_cast<__mmask8>(rows - first >= lanes ? 0xFF : (1U << (rows - first)) - 1);
        const __mmask8 chosen =
            _mm256_mask_cmpeq_epi32_mask(present, _mm256_maskz_loadu_epi32(present, parts + first), wanted);
        *masks++ = chosen;
        size += std::popcount(unsigned{chosen});
      }
      parts += rows;
    }
    return size;
  }

  /// It reads only the chosen cells, but writes whole vectors.
  [[gnu::target("avx512f,avx512dq,popcnt")]] static std::uint64_t* pack_lanes(const std::uint64_t* from,
                                                                              std::size_t rows,
                                                                              const std::uint8_t* masks,
                                                                              std::uint64_t* to) {
    for (std::size_t first = 0; first < rows; first += lanes) {
      const __mmask8 chosen = *masks++;
      const __m512i cells = _mm512_maskz_loadu_epi64(chosen, from + first);
      _mm512_storeu_si512(to, _mm512_mask_compress_epi64(cells, chosen, cells));
      to += std::popcount(unsigned{chosen});
    }
    return to;
  }

  std::span<const Batch> batches_;
  std::vector<std::vector<std::uint8_t>> masks_;
  std::vector<std::size_t> sizes_;
};

/// The parts, if their rows stand in runs so long that copying those whole is the quicker way.
std::optional<std::vector<Batch>> partition_runs(std::span<const Batch> batches, std::span<const std::uint32_t> parts,
                                                 std::size_t count) {
  constexpr std::size_t rows_of_a_run = 512;
  std::vector<std::vector<Batch>> runs(count);
  std::size_t spare_runs = parts.size() / rows_of_a_run;
  // Rows that are spread at random show it at once.
  const auto first_rows = parts.first(std::min<std::size_t>(parts.size(), 16));
  if (std::ranges::adjacent_find(first_rows, std::not_equal_to()) != first_rows.end()) return std::nullopt;
  for (const Batch& batch : batches) {
    for (std::size_t first = 0, end = 0; first < batch.rows; first = end) {
      if (spare_runs-- == 0) return std::nullopt;
      const auto rest = parts.subspan(first, batch.rows - first);
      end += std::ranges::find_if(rest, [part = rest[0]](std::uint32_t other) { return other != part; }) - rest.begin();
      runs[rest[0]].push_back(slice(batch, first, end - first));
    }
    parts = parts.subspan(batch.rows);
  }
  std::vector<Batch> dealt(count, {.uncombined = batches.front().uncombined});
  for (std::size_t part = 0; part < count; ++part) {
    if (!runs[part].empty()) dealt[part] = concatenate(runs[part]);
  }
  return dealt;
}

template <class Dealer>
std::vector<Batch> deal_columns(std::span<const Batch> batches, Dealer dealer, std::size_t count) {
  std::vector<Batch> dealt(count);
  for (std::size_t part = 0; part < count; ++part) {
    dealt[part] = {.rows = dealer.size(part), .uncombined = batches.front().uncombined};
  }
  const auto deal = [&](auto choose, auto keep) {
    std::vector<Column> columns = dealer.deal(choose);
    for (std::size_t part = 0; part < count; ++part) {
      if (dealt[part].rows != 0) keep(dealt[part], std::move(columns[part]));
    }
  };
  for (std::size_t index = 0; index < batches.front().columns.size(); ++index) {
    deal(column_at(index), [](Batch& batch, Column column) { batch.columns.push_back(std::move(column)); });
  }
  if (batches.front().position) {
    deal(positions_of, [](Batch& batch, Column column) { batch.position = std::move(column); });
  }
  return dealt;
}

}  // namespace

std::vector<Batch> partition(std::span<const Batch> batches, std::span<const std::uint32_t> parts, std::size_t count) {
  if (auto dealt = partition_runs(batches, parts, count)) return std::move(*dealt);
  if (LanePartition::suits(batches, parts.size(), count)) {
    return deal_columns(batches, LanePartition(batches, parts, count), count);
  }
  return deal_columns(batches, Partition(batches, parts, count), count);
}

}  // namespace cleave::columns
