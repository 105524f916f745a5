#include "runtime/io/cutter.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "runtime/io/byte_stream.hpp"
#include "runtime/io/header.hpp"
#include "runtime/io/layout.hpp"
#include "runtime/io/records.hpp"

namespace cleave::io {
namespace {

constexpr std::uint64_t least_block_bytes = std::uint64_t{64} << 10;
/// A line takes at least a byte, so this keeps positions in their range.
constexpr std::uint64_t most_block_bytes = block_positions / 2;
/// A small file gets smaller blocks, so that every shard has some.
constexpr std::uint64_t fewest_blocks = 32;

class Cutter {
 public:
  Cutter(const Reading& reading, std::string name, Layout layout, std::unique_ptr<ByteStream> stream, BlockQueue& queue)
      : reading_(reading),
        name_(std::move(name)),
        layout_(std::move(layout)),
        feed_(std::move(stream), reading.address.live()),
        queue_(queue) {
    while (!feed_.final() && feed_.text().size() < 3 && byte_order_mark.starts_with(feed_.text())) feed_.more();
    if (feed_.text().starts_with(byte_order_mark)) feed_.consume(byte_order_mark.size());
    if (layout_.format == Format::Csv && layout_.header) {
      read_header(feed_, name_, reading.fields, !reading.address.separator(), layout_);
    }
    encoded_layout_ = encode(layout_);
  }

  /// Into ranges of a plain file, which the shards read for themselves.
  void cut_file(const std::string& path, std::uint64_t size) {
    std::uint64_t step = std::clamp(size / fewest_blocks, least_block_bytes, usual_block_bytes);
    if (reading_.rows) {
      const std::uint64_t lines = std::max<std::int64_t>(count_line_breaks(feed_.text()), 1);
      const std::uint64_t rows = std::min<std::uint64_t>(*reading_.rows, most_block_bytes);
      step = std::clamp<std::uint64_t>(rows * feed_.text().size() / lines, 1, most_block_bytes);
    }
    for (std::uint64_t begin = feed_.offset(); begin < size; begin += step) {
      hand_over({.path = path, .begin = begin, .end = std::min(begin + step, size)});
    }
  }

  void cut_lines() {
    while (!feed_.final() || !feed_.text().empty()) {
      const std::size_t bytes = whole_lines();
      if (bytes == 0) {
        await_rest_of_record();
      } else if (record_.kind == Record::Kind::Unclosed) {
        // The opening quote is all that the parser needs to report it.
        return hand_over_bytes(record_.culprit.begin);
      } else {
        hand_over_bytes(bytes);
      }
    }
  }

  /// A block holds elements, each with the `,` or `]` after it.
  void cut_array() {
    if (peek() != '[') {
      fail_at(name_, feed_.line(), "a JSON array should start here; for an object on each line add `format=jsonl`");
    }
    feed_.consume(1);
    bool closed = peek() == ']';
    if (closed) feed_.consume(1);
    while (!closed) {
      const std::string_view text = feed_.text();
      const std::size_t bytes = whole_records([&](std::size_t at) {
        const auto end = closed ? std::nullopt : end_of_element(text, at);
        closed = closed || (end && text[*end - 1] == ']');
        return end;
      });
      if (bytes != 0) {
        hand_over_bytes(bytes);
      } else if (feed_.final()) {
        peek();
        fail_at(name_, feed_.line(), "the input ends inside the JSON array; a quote or a bracket is never closed");
      } else {
        await_rest_of_record();
      }
    }
    if (peek()) fail_at(name_, feed_.line(), "text follows the end of the JSON array");
  }

 private:
  void hand_over(Block block) {
    block.name = name_;
    block.layout = encoded_layout_;
    block.counts_records = layout_.format == Format::JsonArray;
    if (std::exchange(first_, false)) block.first_line = feed_.line();
    queue_.push(std::move(block));
  }

  void hand_over_bytes(std::size_t bytes) {
    hand_over({.bytes = std::string(feed_.text().substr(0, bytes))});
    feed_.consume(bytes);
  }

  void await_rest_of_record() {
    if (feed_.text().size() > longest_record) fail_at(name_, feed_.line(), record_too_long);
    feed_.more();
  }

  /// Consumes white space, and gives the character after it.
  std::optional<char> peek() {
    while (true) {
      feed_.consume(std::min(feed_.text().find_first_not_of(" \t\r\n"), feed_.text().size()));
      if (!feed_.text().empty()) return feed_.text().front();
      if (feed_.final()) return {};
      feed_.more();
    }
  }

  /// The bytes of as many whole records as have arrived and suit one block.
  template <class EndOfRecord>
  std::size_t whole_records(EndOfRecord end_of_record) {
    const std::size_t limit = std::min<std::size_t>(feed_.text().size(), usual_block_bytes);
    std::size_t at = 0;
    for (std::size_t left = std::max<std::size_t>(reading_.rows.value_or(SIZE_MAX), 1); left > 0 && at < limit;
         --left) {
      const std::optional<std::size_t> end = end_of_record(at);
      if (!end) break;
      at = *end;
    }
    return at;
  }

  std::size_t whole_lines() {
    const std::string_view text = feed_.text();
    std::size_t quote = layout_.format == Format::Csv ? text.find('"') : std::string_view::npos;
    if (quote == std::string_view::npos && !reading_.rows) {
      if (const std::size_t last = text.rfind('\n', usual_block_bytes); last != std::string_view::npos) return last + 1;
    }
    return whole_records([&](std::size_t at) -> std::optional<std::size_t> {
      if (quote < at) quote = text.find('"', at);
      const std::size_t line_end = text.find('\n', at);
      if (quote < line_end) {
        split_record(text, at, feed_.final(), layout_, record_);
        if (record_.kind != Record::Kind::Incomplete) return record_.end;
      } else if (line_end != std::string_view::npos) {
        return line_end + 1;
      } else if (feed_.final()) {
        return text.size();
      }
      return {};
    });
  }

  const Reading& reading_;
  std::string name_;
  Layout layout_;
  std::string encoded_layout_;
  Feed feed_;
  BlockQueue& queue_;
  Record record_;
  bool first_ = true;
};

}  // namespace

std::optional<std::string> foreign_encoding(const Address& address) {
  auto encoding = address.option("encoding");
  if (encoding && fold(*encoding, "-_") == "utf8") return {};
  return encoding;
}

void cut_into_blocks(const Reading& reading, const std::string& path, BlockQueue& queue) {
  const std::string name = path == "-" ? "<stdin>" : path;
  const auto inherited = inherited_descriptor(path, STDIN_FILENO);
  // Without O_NONBLOCK, opening a named pipe would wait for its writer, and could not be stopped.
  Descriptor file(inherited ? ::fcntl(*inherited, F_DUPFD_CLOEXEC, 0)
                            : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) fail_system(name, "read");

  Layout layout = layout_of(reading.address, path, reading.fields);
  const Format format = layout.format;
  const auto encoding = foreign_encoding(reading.address);
  auto stream = read_descriptor(std::move(file), name, queue.end(), queue.stop());
  if (is_gzip(path)) stream = read_gzip(std::move(stream), name);
  if (encoding) stream = read_encoded(std::move(stream), *encoding);

  Cutter cutter(reading, name, std::move(layout), std::move(stream), queue);
  if (format == Format::JsonArray) return cutter.cut_array();
  // The kernel's own files hold text although their size is 0.
  if (inherited || reading.address.live() || encoding || is_gzip(path) || !S_ISREG(status.st_mode) ||
      status.st_size == 0) {
    return cutter.cut_lines();
  }
  cutter.cut_file(std::filesystem::absolute(path), status.st_size);
}

}  // namespace cleave::io
