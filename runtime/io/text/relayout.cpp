#include "runtime/io/text/relayout.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/io/broker.hpp"
#include "runtime/io/fields/file_fields.hpp"
#include "runtime/io/formats/messages/messages.hpp"
#include "runtime/io/text/line_format.hpp"
#include "runtime/io/text/text_layout.hpp"
#include "runtime/io/text/utf8.hpp"
#include "runtime/io/text/view_stream.hpp"

namespace cleave::io {
namespace {

struct OptionTag {
  const char* option;
  const char* tag;
};

constexpr std::array option_tags{
    OptionTag{"null", "null"},       OptionTag{"time", "time"},       OptionTag{"zone", "zone"},
    OptionTag{"comment", "comment"}, OptionTag{"decimal", "decimal"}, OptionTag{"decimal", "thousands"},
    OptionTag{"escape", "escape"},   OptionTag{"quote", "quoting"},   OptionTag{"quote", "quotes_trusted"},
    OptionTag{"blank", "blank"},     OptionTag{"sep", "separator"}};

/// Nothing if it depends on a header, or the format is not one of lines.
std::optional<Layout> layout_before_any_line(const Address& address, const std::vector<ir::Field>& fields) {
  const auto* const format = dynamic_cast<const LineFormat*>(&format_of(address, address.target()));
  if (format == nullptr) return {};
  return format->client_scanner(address, FileFields(address, fields, "", false).list())->layout();
}

Layout layout_of_options(const Address& address, const std::vector<ir::Field>& fields) {
  std::string headless = address.target() + "?header=no";
  for (const auto& [name, value] : address.options()) {
    if (name != "header") headless.append("&").append(name).append("=").append(value);
  }
  return layout_before_any_line(Address(headless), fields).value_or(Layout::of("", text_layout_of(address)));
}

}  // namespace

std::string skipping_bad_rows(std::string layout, bool skips) {
  if (layout.empty()) return layout;
  Layout decoded = decode_layout(layout);
  return std::exchange(decoded.skips_bad_rows, skips) == skips ? std::move(layout) : encode(decoded);
}

std::string with_options_of(const Address& address, const std::vector<ir::Field>& fields, const std::string& layout) {
  if (layout.empty()) return layout;
  if (broker_of(address.target()) != nullptr) return messages::encoded_layout({address, fields});
  Layout old = decode_layout(layout);
  const auto fault = old.tags.find("fault");
  if (fault != old.tags.end() && fault->second.starts_with("opens a quote") && old.tags.contains("cells") &&
      address.option("quote") == "no") {
    old.tags.erase(fault);
  } else if (fault != old.tags.end()) {
    std::optional<Layout> fresh = layout_before_any_line(address, fields);
    if (!fresh || !fault->second.starts_with("is no header")) return layout;
    FileFields(address, fields, "", false).supplement().put_into(*fresh);
    return encode(*fresh);
  }
  const Layout fresh = layout_of_options(address, fields);
  for (const auto& [option, tag] : option_tags) {
    if (!address.option(option)) continue;
    old.tags.erase(tag);
    if (const auto value = fresh.tags.find(tag); value != fresh.tags.end()) old.tags.insert(*value);
  }
  return encode(old);
}

std::string with_encoding_of(const Address& address, std::string text) {
  const std::optional<std::string> encoding = foreign_encoding(address);
  if (!encoding) return text;
  std::string_view line;
  const std::unique_ptr<ByteStream> decoder = read_encoded(std::make_unique<ViewStream>(line), *encoding);
  std::string converted;
  std::array<char, 4096> piece{};
  for (std::string_view rest = text; !rest.empty();) {
    line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    if (is_utf8(line)) converted += std::exchange(line, {});
    while (const std::optional<std::size_t> size = decoder->read(piece, {})) converted.append(piece.data(), *size);
  }
  return converted;
}

}  // namespace cleave::io
