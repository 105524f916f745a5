#pragma once

#include <exception>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/io/address.hpp"
#include "runtime/io/system.hpp"

namespace cleave::io {

/// Bytes in order: from a descriptor, or decoded from another stream.
class ByteStream {
 public:
  virtual ~ByteStream() = default;
  /// Waits for some bytes: their number, 0 at the end, and nothing at the deadline. `to` has room for any character.
  virtual std::optional<std::size_t> read(std::span<char> to, Deadline deadline) = 0;
};

struct ByteRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  bool operator==(const ByteRange&) const = default;
};

/// A file whose bytes can be read at any offset.
class StoredFile {
 public:
  virtual ~StoredFile() = default;
  /// At most once, before any read: what is likely to be read, in any order. A file on a server starts to fetch it.
  virtual void expect(const std::vector<ByteRange>& /*ranges*/) {}
  /// Up to `size` bytes: fewer only at the end of the file.
  virtual std::size_t read(char* to, std::size_t size, std::uint64_t offset) const = 0;
  /// Throws a RunError if it was replaced, shortened or rewritten since its reading began.
  virtual void require_unchanged() const = 0;
};

/// Once `end` is raised, it gives what has arrived and then throws Ended.
std::unique_ptr<ByteStream> read_descriptor(Descriptor descriptor, std::string name, const Event& end,
                                            const Event& stop);
/// The file must be there for as long as this is read.
std::unique_ptr<ByteStream> read_stored(const StoredFile& file, const Event& stop);

/// The encoding to convert from, unless it is UTF-8.
std::optional<std::string> foreign_encoding(const Address& address);
/// Throws a ProgramError if iconv does not know the address's encoding.
void check_encoding(const Address& address);
/// Gives UTF-8, and a byte that UTF-8 forbids for what the encoding forbids, so that just that row is bad.
std::unique_ptr<ByteStream> read_encoded(std::unique_ptr<ByteStream> encoded, const std::string& encoding);

/// Whether the contents of one of the address's files are the very bytes that it stores.
bool is_stored_plainly(const Address& address, std::string_view path);
/// Unpacks and decodes them if they are not.
std::unique_ptr<ByteStream> read_contents(std::unique_ptr<ByteStream> stored, const Address& address,
                                          std::string_view path, const std::string& name);

/// The bytes of a stream that have arrived and are not yet used.
class Feed {
 public:
  static constexpr std::size_t usual_bytes = std::size_t{256} << 10;
  /// What it reads of a live input that filled its room last time: nearly a split, so that no pieces need be joined.
  static constexpr std::size_t backlog_bytes = std::size_t{960} << 10;
  /// It reads only into so much room.
  static constexpr std::size_t least_room = 64;

  /// The first `more` reads up to `first_bytes`, and each later one the usual, or `backlog_bytes`.
  Feed(std::unique_ptr<ByteStream> stream, bool live, std::size_t first_bytes = usual_bytes)
      : stream_(std::move(stream)), live_(live), next_bytes_(first_bytes) {}

  /// Valid until `more`.
  [[nodiscard]] std::string_view text() const { return {buffer_.data() + begin_, end_ - begin_}; }
  /// Nothing follows the text.
  [[nodiscard]] bool final() const { return final_; }
  /// Where the text starts.
  [[nodiscard]] std::uint64_t offset() const { return offset_; }
  [[nodiscard]] std::int64_t line() const { return line_; }

  void consume(std::size_t bytes);
  /// Waits for more text or the end, then, unless live, briefly gathers what else arrives. A failure of the stream is
  /// thrown only after the text before it has been offered.
  void more();

  /// For a stream that is all there: `more` fills its room however long that takes, so no clock decides the text.
  void fill_always() { fills_ = true; }

  /// From the text on, a carriage return, with or without a line feed after it, reads as one line feed.
  void end_lines_at_returns();
  [[nodiscard]] bool ends_lines_at_returns() const { return returns_; }

 private:
  void convert_returns(std::size_t from);

  std::unique_ptr<ByteStream> stream_;
  bool live_;
  std::size_t next_bytes_;
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t offset_ = 0;
  std::int64_t line_ = 1;
  bool fills_ = false;
  bool final_ = false;
  bool returns_ = false;
  bool after_return_ = false;
  std::exception_ptr failure_;
};

}  // namespace cleave::io
