#include "runtime/io/split_writer.hpp"

#include <utility>

#include "runtime/io/hashed_span.hpp"

namespace cleave::io {
namespace {

/// What to read of a file at first: of one that may have ranges, little more than its header.
std::size_t first_bytes_of(const SourceRequest& request, const OpenFile& file) {
  constexpr std::size_t header_bytes = std::size_t{16} << 10;
  if (file.plain_bytes == 0 || request.address.live()) return Feed::usual_bytes;
  if (request.splitting != Splitting::Bytes) return header_bytes;
  return std::min<std::uint64_t>(file.plain_bytes + Feed::least_room, Feed::usual_bytes);
}

}  // namespace

void await_rest_of_record(Feed& feed, const std::string& name) {
  if (feed.text().size() > longest_record) fail_at(name, feed.line(), record_too_long);
  feed.more();
}

SplitWriter::SplitWriter(const SourceRequest& request, std::string path, OpenFile& file, Cursor from, SplitQueue& queue,
                         Goal goal)
    : request(request),
      path(std::move(path)),
      name(file.name),
      // Nothing could tell beforehand whether some pipe has a field.
      fields(request.address, request.fields, this->path, file.stored || connector_of(this->path).info().remote),
      feed(std::move(file.bytes), request.address.live(), first_bytes_of(request, file)),
      file_(file),
      from_(std::move(from)),
      queue_(queue),
      first_(from_.offset == 0),
      goal_(goal) {
  if (file.stored && !request.address.live()) feed.fill_always();
}

bool SplitWriter::allows_ranges() const {
  return file_.plain_bytes != 0 && !request.address.live() && request.splitting != Splitting::Bytes &&
         !feed.ends_lines_at_returns();
}

void SplitWriter::begin_bytes() const {
  if (goal_ != Goal::Splits) throw Declined();
}

std::uint64_t SplitWriter::usual_range_bytes() const {
  // Each split carries the layout, which grows with the columns.
  return std::min(std::max<std::uint64_t>({1, encoded_layout_.size(), file_.range_bytes}), max_split_bytes);
}

std::uint64_t SplitWriter::first_offset(std::uint64_t end) const {
  if (from_.offset > end) fail_shortened(name);
  return std::max(feed.offset(), from_.offset);
}

void SplitWriter::set_layout(Layout layout, bool counts_records) {
  if (goal_ == Goal::Header) throw Declined();
  fields.supplement().put_into(layout);
  layout.skips_bad_rows = request.address.option("bad") == "skip";
  encoded_layout_ = encode(layout);
  counts_records_ = counts_records;
}

void SplitWriter::write(Split split) {
  split.name = name;
  split.layout = encoded_layout_;
  split.counts_records = counts_records_;
  if (std::exchange(first_, false)) split.first_line = feed.line();
  queue_.push(std::move(split));
}

void SplitWriter::write_bytes(std::size_t bytes) {
  write_copy(std::string(feed.text().substr(0, bytes)), feed.offset() + bytes);
  feed.consume(bytes);
}

void SplitWriter::write_copy(std::string bytes, std::optional<std::uint64_t> after) {
  begin_bytes();
  write({.bytes = std::move(bytes),
         .after = after ? Cursor{from_.place, *after} : Cursor::numbered(from_.number() + 1),
         .hashed = hash_up_to(after)});
}

/// A file whose cursors count other bytes than those that it stores is hashed whole, with its first split.
std::optional<HashedSpan> SplitWriter::hash_up_to(std::optional<std::uint64_t> offset) {
  if (hashed_ >= file_.hashed_bytes) return {};
  const bool has_byte_cursors = file_.plain_bytes != 0 && !feed.ends_lines_at_returns() &&
                                choose_file_format(request.address, path).info().is_text;
  // What lies before the cursor of a resumed job is in its checkpoint.
  if (!has_byte_cursors && from_.offset != 0) return {};
  const std::uint64_t begin = std::max(hashed_, from_.offset);
  hashed_ = has_byte_cursors && offset ? *offset : std::max(begin, file_.hashed_bytes);
  return HashedSpan{from_.number(), begin, hashed_, hash_span(*file_.stored, begin, hashed_)};
}

void SplitWriter::write_ranges(std::uint64_t end, std::uint64_t step) {
  for (std::uint64_t begin = first_offset(end); begin < end; begin += step) {
    const std::uint64_t stop = std::min(begin + step, end);
    write({.path = file_.path, .begin = begin, .end = stop, .after = {from_.place, stop}, .version = file_.version});
  }
}

std::optional<char> SplitWriter::skip_to_cursor() {
  begin_bytes();
  std::optional<char> last;
  while (feed.offset() < from_.offset) {
    if (const std::string_view text = feed.text().substr(0, from_.offset - feed.offset()); !text.empty()) {
      last = text.back();
      feed.consume(text.size());
    } else if (feed.final()) {
      fail_shortened(name);
    } else {
      feed.more();
    }
  }
  return last;
}

}  // namespace cleave::io
