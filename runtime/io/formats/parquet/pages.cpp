#include "runtime/io/formats/parquet/pages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/endian/conversion.hpp>
#include <cstring>
#include <utility>

#include "runtime/columns/arena.hpp"
#include "runtime/io/crc.hpp"
#include "runtime/io/formats/parquet/codecs.hpp"
#include "runtime/io/formats/parquet/damage.hpp"
#include "runtime/io/formats/parquet/thrift.hpp"

namespace cleave::io::parquet {
namespace {

/// Most headers are shorter.
constexpr std::size_t usual_header_bytes = 512;
constexpr std::size_t longest_header = std::size_t{16} << 20;
/// Small pages are read several at a time.
constexpr std::size_t least_read = std::size_t{32} << 10;
constexpr std::size_t value_alignment = 8;

/// Takes the levels from the front of a page of version 1.
std::string_view take_levels(std::string_view& body, Encoding encoding, unsigned max_level, std::size_t entries) {
  if (max_level == 0) return {};
  std::size_t size = (entries * std::bit_width(max_level) + 7) / 8;
  if (encoding == Encoding::Rle && body.size() >= 4) {
    size = boost::endian::load_little_u32(reinterpret_cast<const unsigned char*>(body.data()));
    body.remove_prefix(4);
  } else if (encoding != Encoding::BitPacked) {
    fail_damaged("the levels of a page are missing, or in an encoding that is not for levels");
  }
  if (size > body.size()) fail_damaged("the levels of a page are longer than the page");
  return std::exchange(body, body.substr(size)).substr(0, size);
}

/// The bytes of levels that are one run, with their length.
std::size_t one_run_bytes(std::size_t entries) { return 4 + (std::bit_width(entries << 1) + 6) / 7 + 1; }

}  // namespace

void Allowance::renew(std::uint64_t stored_bytes) {
  constexpr std::uint64_t least = std::uint64_t{256} << 20;
  constexpr std::uint64_t most_growth = 32;
  limit_ = least + stored_bytes * most_growth;
  kept_ = 0;
  ++split_;
}

void Allowance::require(std::uint64_t bytes) const {
  if (held_ + kept_ + bytes <= limit_) return;
  throw Unreadable(fmt::format(
      "its values would take more than {} MiB at once, which is the limit for a row group of this size; write smaller "
      "pages and row groups",
      limit_ >> 20));
}

void PageBytes::release() {
  if (owner_.use_count() > 1 && split_ == allowance_.split_) allowance_.kept_ += size_;
  allowance_.held_ -= std::exchange(size_, 0);
  owner_.reset();
}

char* PageBytes::make(std::size_t size) {
  if (owner_.use_count() != 1 || size > size_ || size < size_ / 4) {
    release();
    allowance_.require(size);
    owner_ = columns::allocate(size + page_padding);
    size_ = size;
    allowance_.held_ += size;
  }
  split_ = allowance_.split_;
  std::memset(owner_.get() + size, 0, page_padding);
  return reinterpret_cast<char*>(owner_.get());
}

std::int64_t chunk_start(const ColumnMetaData& chunk) {
  // Some writers put 0 for a page that is not there.
  const std::int64_t dictionary = chunk.dictionary_page_offset.value_or(0);
  return dictionary > 0 && dictionary < chunk.data_page_offset ? dictionary : chunk.data_page_offset;
}

PageReader::PageReader(PageSource& source, const ColumnMetaData& chunk, unsigned max_repetition,
                       unsigned max_definition)
    : source_(source),
      codec_(chunk.codec),
      next_(chunk_start(chunk)),
      end_(next_ + chunk.total_compressed_size),
      entries_left_(chunk.num_values),
      max_repetition_(max_repetition),
      max_definition_(max_definition),
      window_memory_(source.allowance) {}

void PageReader::read_exactly(char* to, std::size_t size, std::uint64_t offset) const {
  if (source_.file->read(to, size, offset) < size) fail_damaged("it ends inside a page");
}

/// At least `size` bytes from the offset on. If they must be read, so are some of those `ahead`.
std::string_view PageReader::fetch(std::uint64_t offset, std::size_t size, std::size_t ahead) {
  if (offset < window_offset_ || offset + size > window_offset_ + window_.size()) {
    size = std::min<std::uint64_t>(size + ahead, end_ - offset);
    window_ = {};
    char* const to = window_memory_.make(size);
    read_exactly(to, size, offset);
    window_ = {to, size};
    window_offset_ = offset;
  }
  return window_.substr(offset - window_offset_);
}

PageReader::Found PageReader::read_header() {
  if (next_ == end_) fail_damaged("a chunk has fewer values than the footer says");
  for (std::size_t wanted = 1;;) {
    const std::string_view bytes = fetch(next_, wanted, usual_header_bytes);
    thrift::Reader reader(bytes);
    Found page;
    try {
      reader.read(page.header);
    } catch (const thrift::CutShort&) {
      if (bytes.size() >= std::min<std::uint64_t>(end_ - next_, longest_header))
        fail_damaged("a page header has no end");
      wanted = std::min<std::uint64_t>(bytes.size() * 2, end_ - next_);
      continue;
    }
    page.body = next_ + reader.offset();
    const auto stored = static_cast<std::uint64_t>(page.header.compressed_page_size);
    if (stored > end_ - page.body || page.header.uncompressed_page_size < 0)
      fail_damaged("a page lies outside its chunk");
    next_ = page.body + stored;
    return page;
  }
}

std::size_t PageReader::next() {
  while (true) {
    const Found page = read_header();
    const PageHeader& header = page.header;
    std::int64_t entries = -1;
    if (header.type == PageType::Data) {
      if (header.data_page_header) entries = header.data_page_header->num_values;
    } else if (header.type == PageType::DataV2) {
      if (header.data_page_header_v2) entries = header.data_page_header_v2->num_values;
    } else {
      if (header.type != PageType::Dictionary) continue;
      if (dictionary_ || current_) fail_damaged("a dictionary is not the first page of its chunk");
      dictionary_ = page;
      continue;
    }
    if (static_cast<std::uint64_t>(entries) > entries_left_)
      fail_damaged("a chunk has more values than the footer says");
    if (entries == 0) continue;
    entries_left_ -= entries;
    current_ = page;
    return entries;
  }
}

/// The first `bare_bytes` are not compressed. If the values start at `values_at`, they come out aligned.
std::string_view PageReader::unpack_body(const Found& page, std::size_t bare_bytes, bool compressed,
                                         std::size_t values_at, PageBytes& to) {
  const auto stored = static_cast<std::size_t>(page.header.compressed_page_size);
  const auto size = static_cast<std::size_t>(page.header.uncompressed_page_size);
  compressed = compressed && codec_ != Codec::Uncompressed;
  if (bare_bytes > std::min(stored, size) || (!compressed && stored != size)) {
    fail_damaged("the sizes of a page contradict each other");
  }
  char* const body = to.make(size + value_alignment) + -values_at % value_alignment;
  std::string_view bytes(body, size);
  if (!compressed && stored >= least_read) {
    read_exactly(body, size, page.body);
  } else {
    bytes = fetch(page.body, stored, stored < least_read ? least_read - stored : usual_header_bytes).substr(0, stored);
    bytes.copy(body, compressed ? bare_bytes : size);
  }
  if (page.header.crc && static_cast<std::uint32_t>(*page.header.crc) != crc_of(bytes)) {
    fail_damaged("a page does not match its checksum");
  }
  if (compressed) decompress(codec_, bytes.substr(bare_bytes), {body + bare_bytes, size - bare_bytes});
  return {body, size};
}

Page PageReader::unpack(PageBytes& to) {
  const Found& found = current_.value();
  if (found.header.type == PageType::DataV2) {
    const DataPageHeaderV2& header = found.header.data_page_header_v2.value();
    const std::size_t repetitions = static_cast<std::uint32_t>(header.repetition_levels_byte_length);
    const std::size_t levels = repetitions + static_cast<std::uint32_t>(header.definition_levels_byte_length);
    const std::string_view body = unpack_body(found, levels, header.is_compressed.value_or(true), levels, to);
    return {.entries = static_cast<std::size_t>(header.num_values),
            .encoding = header.encoding,
            .repetitions = body.substr(0, repetitions),
            .definitions = body.substr(repetitions, levels - repetitions),
            .values = body.substr(levels)};
  }
  const DataPageHeader& header = found.header.data_page_header.value();
  Page page{.entries = static_cast<std::size_t>(header.num_values),
            .encoding = header.encoding,
            .bit_packed_repetitions = header.repetition_level_encoding == Encoding::BitPacked,
            .bit_packed_definitions = header.definition_level_encoding == Encoding::BitPacked};
  page.values = unpack_body(found, 0, true, max_definition_ == 0 ? 0 : one_run_bytes(page.entries), to);
  page.repetitions = take_levels(page.values, header.repetition_level_encoding, max_repetition_, page.entries);
  page.definitions = take_levels(page.values, header.definition_level_encoding, max_definition_, page.entries);
  return page;
}

Page PageReader::unpack_dictionary(PageBytes& to) {
  if (!dictionary_) fail_damaged("a page refers to a dictionary that is not there");
  const std::optional<DictionaryPageHeader>& header = dictionary_->header.dictionary_page_header;
  if (!header || header->num_values < 0) fail_damaged("a dictionary has no size");
  return {.entries = static_cast<std::size_t>(header->num_values),
          .encoding = header->encoding == Encoding::PlainDictionary ? Encoding::Plain : header->encoding,
          .values = unpack_body(*dictionary_, 0, true, 0, to)};
}

}  // namespace cleave::io::parquet
