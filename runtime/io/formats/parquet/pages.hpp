#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "runtime/io/byte_stream.hpp"
#include "runtime/io/formats/parquet/metadata.hpp"

// The pages of a column chunk: found, checked and unpacked.
namespace cleave::io::parquet {

/// Decoders may look so far past the end of a page.
inline constexpr std::size_t page_padding = 128;

/// Bounds the memory that one split's pages and lists take, whatever sizes the file claims.
class Allowance {
 public:
  /// At the start of a split, whose chunks are stored in so many bytes.
  void renew(std::uint64_t stored_bytes);
  /// Throws Unreadable unless so many more bytes are allowed.
  void require(std::uint64_t bytes) const;
  /// For what the split's rows keep alive.
  void keep(std::uint64_t bytes) {
    require(bytes);
    kept_ += bytes;
  }

 private:
  friend class PageBytes;

  std::uint64_t split_ = 0;  ///< Counts the renewals.
  std::uint64_t limit_ = 0;
  std::uint64_t kept_ = 0;
  std::uint64_t held_ = 0;  ///< By readers, which may outlast a split.
};

/// What the readers of a split's chunks share. The file changes from one split to the next.
struct PageSource {
  const StoredFile* file = nullptr;
  Allowance allowance{};
};

/// Memory for an unpacked page, with padding after it. It counts against an allowance.
class PageBytes {
 public:
  explicit PageBytes(Allowance& allowance) : allowance_(allowance) {}
  PageBytes(const PageBytes&) = delete;
  PageBytes& operator=(const PageBytes&) = delete;
  ~PageBytes() { release(); }

  /// Uninitialised, and aligned to 16 bytes. It is the same memory as before if that suits and no column points at it.
  char* make(std::size_t size);
  [[nodiscard]] const std::shared_ptr<std::byte>& owner() const { return owner_; }

 private:
  void release();

  Allowance& allowance_;
  std::uint64_t split_ = 0;  ///< The last for which it was filled.
  std::shared_ptr<std::byte> owner_;
  std::size_t size_ = 0;
};

/// The parts of an unpacked page. Levels are hybrid runs with no length before them, unless they are bit-packed.
struct Page {
  std::size_t entries = 0;  ///< Values and nulls.
  Encoding encoding{};
  std::string_view repetitions{};
  std::string_view definitions{};
  bool bit_packed_repetitions = false;
  bool bit_packed_definitions = false;
  std::string_view values{};
};

/// Where a chunk's first page is.
std::int64_t chunk_start(const ColumnMetaData& chunk);

/// Goes through the data pages of a chunk whose place in the file has been checked. Throws Unreadable.
class PageReader {
 public:
  PageReader(PageSource& source, const ColumnMetaData& chunk, unsigned max_repetition, unsigned max_definition);

  /// Moves to the next data page, of which only the header is read, and gives its entries.
  std::size_t next();
  /// Whether the pages so far have all of the chunk's entries.
  [[nodiscard]] bool is_spent() const { return entries_left_ == 0; }
  /// The page that `next` has found.
  Page unpack(PageBytes& to);
  /// The dictionary page before it.
  Page unpack_dictionary(PageBytes& to);

 private:
  struct Found {
    PageHeader header;
    std::uint64_t body = 0;  ///< Its offset.
  };

  Found read_header();
  std::string_view fetch(std::uint64_t offset, std::size_t size, std::size_t ahead);
  void read_exactly(char* to, std::size_t size, std::uint64_t offset) const;
  std::string_view unpack_body(const Found& page, std::size_t bare_bytes, bool compressed, std::size_t values_at,
                               PageBytes& to);

  PageSource& source_;
  Codec codec_;
  std::uint64_t next_;
  std::uint64_t end_;
  std::uint64_t entries_left_;
  unsigned max_repetition_;
  unsigned max_definition_;
  std::optional<Found> dictionary_;
  std::optional<Found> current_;
  /// The stored bytes that were read last.
  PageBytes window_memory_;
  std::string_view window_;
  std::uint64_t window_offset_ = 0;
};

}  // namespace cleave::io::parquet
