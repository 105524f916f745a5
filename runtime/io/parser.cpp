#include "runtime/io/parser.hpp"

#include <algorithm>
#include <utility>

#include "runtime/io/collector.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/io/live/early_rows.hpp"
#include "runtime/io/text/lines.hpp"

namespace cleave::io {

Parser::Parser(std::vector<ir::Field> fields, std::vector<bool> needed, ir::Condition wanted)
    : projection_{std::move(fields), std::move(needed), std::move(wanted)} {
  projection_.needed.resize(projection_.fields.size(), true);
}

void Parser::narrow(ir::Condition bounds, std::vector<KeyFilter> filters) {
  projection_.wanted = ir::all_of({std::move(projection_.wanted), std::move(bounds)});
  for (KeyFilter& filter : filters) projection_.key_filters.push_back(std::move(filter));
  decoder_.reset();
}

void Parser::adopt_layout(const Split& split) {
  if (decoder_ && split.layout == encoded_layout_) return;
  Layout layout = decode_layout(split.layout);
  const Supplement supplement = Supplement::take_from(layout);
  decoder_ = format_of(layout).decoder(layout);
  supplier_.reset();
  if (!supplement.values.empty()) supplier_.emplace(projection_, supplement);
  filter_.emplace(stored().wanted, stored().key_filters, stored().needed);
  skips_bad_rows_ = layout.skips_bad_rows;
  encoded_layout_ = split.layout;
}

std::vector<ByteRange> Parser::ranges_of(const Split& split) {
  adopt_layout(split);
  return decoder_->ranges_of(split, stored());
}

std::unique_ptr<StoredFile> Parser::open(const Split& split) {
  std::unique_ptr<StoredFile> file = open_file_of(split);
  if (connector_of(split.path).info().remote) file->expect(ranges_of(split));
  return file;
}

ParsedSplit Parser::parse(const Split& split, std::int64_t base, std::optional<std::uint64_t> start,
                          const StoredFile* file) {
  if (!split.has_rows()) return {};
  adopt_layout(split);
  const std::unique_ptr<StoredFile> opened = file == nullptr ? open(split) : nullptr;
  if (opened) file = opened.get();
  if (!start && split.first_line) start = split.begin;
  ParsedSplit parsed =
      decoder_->decode({split, file}, start, Collector(stored(), filter_.value(), skips_bad_rows_, base));
  if (supplier_) supplier_->complete(parsed, split.arrival, base, skips_bad_rows_);
  if (time_field_ && split.arrival.lead) {
    reject_early_rows(parsed, projection_.fields, *time_field_, split.arrival, base, skips_bad_rows_);
  }
  // Only afterwards does this vouch for what was read.
  if (file != nullptr) file->require_unchanged();
  return parsed;
}

std::size_t Parser::count_joinable(std::span<const Split> splits) {
  constexpr std::size_t small_bytes = std::size_t{16} << 10;
  const auto other = std::ranges::find_if_not(splits, [&](const Split& split) {
    // A range of messages has frames around its rows.
    const bool is_text = split.path.empty() && split.begin == split.end && split.first_line && !split.counts_records;
    return is_text && split.arrival.sender != 0 && !split.arrival.lead && split.bytes.size() < small_bytes &&
           split.bytes.ends_with('\n') && split.layout == splits.front().layout;
  });
  return std::max<std::size_t>(other - splits.begin(), 1);
}

std::optional<Parser::Joint> Parser::parse_jointly(std::span<const Split> splits, std::int64_t base) {
  adopt_layout(splits.front());
  Joint joint;
  joint.lines.reserve(splits.size());
  Split whole;
  std::int64_t lines = 0;
  for (const Split& split : splits) {
    whole.bytes += split.bytes;
    lines += joint.lines.emplace_back(count_line_breaks(split.bytes));
  }
  ParsedSplit& parsed = joint.parsed;
  parsed = decoder_->decode({whole, nullptr}, 0, Collector(stored(), filter_.value(), skips_bad_rows_, base));
  if (supplier_) supplier_->complete(parsed, splits.front().arrival, base, skips_bad_rows_);
  // So no record has text of two senders.
  const bool is_regular = parsed.extent.lines == lines && parsed.extent.records == lines;
  if (!is_regular || !parsed.bad_rows.empty() || !parsed.remarks.notices.empty()) return {};
  if (supplier_) supplier_->tell_apart(parsed, base, splits, joint.lines);
  return joint;
}

void Parser::copy_texts(const Split& split, std::int64_t base, const Extent& extent, std::span<BadRow> rows,
                        const StoredFile* file) {
  if (rows.empty()) return;
  adopt_layout(split);
  const std::unique_ptr<StoredFile> opened = file == nullptr ? open(split) : nullptr;
  if (opened) file = opened.get();
  decoder_->copy_texts({split, file}, base, extent, rows);
}

}  // namespace cleave::io
