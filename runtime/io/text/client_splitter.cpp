#include "runtime/io/text/client_splitter.hpp"

#include <algorithm>
#include <array>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/text/lines.hpp"
#include "runtime/io/text/view_stream.hpp"

namespace cleave::io {
namespace {

constexpr std::size_t longest_client_record = std::size_t{4} << 20;
constexpr std::size_t client_piece_bytes = std::size_t{64} << 10;

std::string_view leading_line(std::string_view lines) { return lines.substr(0, lines.find('\n') + 1); }

}  // namespace

ClientSplitter::ClientSplitter(const SourceRequest& request, const std::string& client, SplitQueue& queue,
                               std::int64_t first_line, std::uint64_t sender)
    : request_(request),
      queue_(queue),
      name_(request.address.target() + " (client " + client + ")"),
      sender_(sender),
      fields_(request.address, request.fields, "", false),
      scanner_(dynamic_cast<const LineFormat&>(format_of(request.address, ""))
                   .client_scanner(request.address, fields_.list())),
      line_(first_line) {
  if (const auto& layout = scanner_->layout()) encoded_layout_ = encoded(*layout);
  if (const auto encoding = foreign_encoding(request.address)) {
    decoder_ = read_encoded(std::make_unique<ViewStream>(undecoded_), *encoding);
  }
}

void ClientSplitter::take(std::string_view bytes) {
  if (decoder_) {
    undecoded_ = bytes;
    std::array<char, client_piece_bytes> text;
    while (const auto size = decoder_->read(text, {})) take_text({text.data(), *size});
    return;
  }
  for (std::size_t at = 0; at < bytes.size(); at += client_piece_bytes) take_text(bytes.substr(at, client_piece_bytes));
}

void ClientSplitter::take_text(std::string_view text) {
  if (discarding_) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return;
    text.remove_prefix(end + 1);
    discarding_ = false;
  }
  pending_ += text;
  if (text.find('\n') != std::string_view::npos || pending_.size() > longest_client_record) cut(false);
}

void ClientSplitter::finish(bool left) {
  cut(true);
  if (left && !columns::trim_blanks(pending_).empty()) {
    reject(pending_, "is half a line: the client left before its line break");
  }
}

void ClientSplitter::cut(bool final) {
  if (line_ == 1 && pending_.starts_with(byte_order_mark)) used_ = byte_order_mark.size();
  const std::size_t whole = pending_.rfind('\n') + 1;
  while (used_ < whole) {
    const std::string_view lines = rest().substr(0, whole - used_);
    if (encoded_layout_.empty()) {
      cut_header(leading_line(lines));
    } else if (!cut_records(lines, final || rest().size() > longest_client_record)) {
      break;
    }
  }
  if (rest().size() > longest_client_record) {
    reject(rest(), "starts a line of more than 4 MiB; end each row with a line break");
    discarding_ = true;
  }
  pending_.erase(0, std::exchange(used_, 0));
  if (pending_.capacity() > 4 * std::max(pending_.size(), client_piece_bytes)) pending_.shrink_to_fit();
}

void ClientSplitter::cut_header(std::string_view line) {
  if (auto fault = scanner_->take_header(line)) return reject(line, std::move(*fault));
  if (const auto& layout = scanner_->layout()) encoded_layout_ = encoded(*layout);
  pass_over(line);
}

bool ClientSplitter::cut_records(std::string_view lines, bool final) {
  std::size_t quote = scanner_->find_quoting(lines, 0);
  std::size_t at = quote == std::string_view::npos && !request_.rows ? lines.size() : 0;
  for (std::size_t left = std::max<std::size_t>(request_.rows.value_or(SIZE_MAX), 1); left > 0 && at < lines.size();
       --left) {
    if (quote < at) quote = scanner_->find_quoting(lines, at);
    std::size_t end = lines.find('\n', at) + 1;
    if (quote < end) {
      const bool suspect = at < suspect_;
      const auto record = scanner_->scan_quoted(suspect ? lines.substr(0, end) : lines, at, final || suspect);
      using Kind = RecordScanner::Quoted::Kind;
      // A quote that swallowed line breaks and then closed badly has probably swallowed rows.
      const bool runaway = record.kind == Kind::Unclosed || (record.kind == Kind::ClosedBadly && record.end > end);
      if (runaway && at == 0) {
        suspect_ = std::max(suspect_, record.end);
        reject(lines.substr(0, end), "opens a quote that is never closed; " + std::string(record.quote_hint));
        return true;
      }
      if (runaway || record.kind == Kind::Incomplete) break;
      end = record.end;
    }
    at = end;
  }
  if (at == 0) return false;
  push(encoded_layout_, std::string(lines.substr(0, at)));
  pass_over(lines.substr(0, at));
  return true;
}

std::string ClientSplitter::encoded(Layout layout) const {
  layout.skips_bad_rows = request_.address.option("bad") == "skip";
  fields_.supplement().put_into(layout);
  return encode(layout);
}

void ClientSplitter::push(std::string layout, std::string bytes) {
  queued_line_ = line_ + count_line_breaks(bytes);
  queue_.push({.name = name_,
               .layout = std::move(layout),
               .bytes = std::move(bytes),
               .first_line = line_,
               .arrival = {.sender = sender_}});
}

void ClientSplitter::pass_over(std::string_view text) {
  line_ += count_line_breaks(text);
  used_ += text.size();
  suspect_ -= std::min(suspect_, text.size());
}

/// A line that stops the job may be read again with other options, so it stays whole and keeps its client's layout.
void ClientSplitter::reject(std::string_view line, std::string fault) {
  constexpr std::size_t shown_bytes = 1024;
  Layout layout = scanner_->layout().value_or(Layout::of(format_of(request_.address, "").name(), TextLayout{}));
  layout.tags.merge(Layout::of("", TextLayout{.fault = std::move(fault)}).tags);
  const bool stays_whole = line.ends_with('\n') && request_.address.option("bad") != "skip";
  std::string shown(line.substr(0, std::min(line.find('\n'), stays_whole ? line.size() : shown_bytes)));
  shown += '\n';
  push(encoded(layout), std::move(shown));
  if (!line.ends_with('\n')) ++line_;
  pass_over(line);
}

}  // namespace cleave::io
