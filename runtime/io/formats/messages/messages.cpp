#include "runtime/io/formats/messages/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/fields/file_fields.hpp"
#include "runtime/io/formats/messages/decoder.hpp"
#include "runtime/io/formats/messages/frames.hpp"
#include "runtime/io/text/line_format.hpp"

namespace cleave::io {
namespace messages {
namespace {

constexpr std::string_view format_name = "messages";

const LineFormat& text_named(std::string_view name) {
  return dynamic_cast<const LineFormat&>(format_of(Layout{std::string(name)}));
}

const LineFormat& text_at(const Address& address) { return text_named(MessageFormat::inside_at(address)); }

FormatInfo message_info(std::string_view inside, std::vector<std::string_view> source,
                        std::vector<std::string_view> sink) {
  if (!inside.empty()) {
    const FormatInfo& text = text_named(inside).info();
    source.insert(source.end(), text.source_options.begin(), text.source_options.end());
    sink.insert(sink.end(), text.sink_options.begin(), text.sink_options.end());
  }
  return {.names = {format_name},
          .noun = "series of messages",
          .is_text = true,
          .source_options = std::move(source),
          .sink_options = std::move(sink)};
}

/// As the text inside is to see it. A table has no header there, and a quote cannot have swallowed other rows.
Address address_inside(const Address& address, bool reads) {
  if (address.option("header") == "yes") address.refuse("a message is one row, with no header; leave out `header`");
  if (std::ranges::count(text_at(address).info().source_options, "header") == 0) return address;
  std::string text = address.shown();
  if (!address.option("header")) text += "&header=no";
  // A topic's name has no extension.
  if (!address.option("sep") && address.option("format") == "csv") text += "&sep=,";
  if (reads && !address.option("quote")) text += "&quote=yes";
  return Address(text);
}

class MessageEncoder final : public Encoder {
 public:
  MessageEncoder(std::unique_ptr<Encoder> text, std::optional<std::size_t> key) : text_(std::move(text)), key_(key) {}

  void encode(const columns::Batch& batch, std::string& out, std::vector<std::size_t>& ends) const override {
    std::string lines;
    std::vector<std::size_t> line_ends;
    text_->encode(batch, lines, line_ends);
    std::string key;
    for (std::size_t row = 0, begin = 0; row < batch.rows; begin = line_ends[row++]) {
      Outgoing message{.key = {}, .value = std::string_view(lines).substr(begin, line_ends[row] - begin - 1)};
      if (key_ && !batch.columns[*key_].is_null(row)) {
        key.clear();
        columns::format_cell(key, batch.columns[*key_], row);
        message.key = key;
      }
      message.append_to(out);
      ends.push_back(out.size());
    }
  }

  [[nodiscard]] Framing framing() const override { return {}; }

 private:
  std::unique_ptr<Encoder> text_;
  std::optional<std::size_t> key_;
};

}  // namespace

MessageFormat::MessageFormat(std::string_view inside, std::vector<std::string_view> source_options,
                             std::vector<std::string_view> sink_options)
    : Format(message_info(inside, std::move(source_options), std::move(sink_options))) {}

std::vector<std::string_view> MessageFormat::insides() { return {"jsonl", "csv", "tsv", "lines"}; }

std::string_view MessageFormat::inside_at(const Address& address) {
  const std::string named = address.option("format").value_or("json");
  for (const std::string_view inside : insides()) {
    if (std::ranges::count(text_named(inside).info().names, named == "json" ? "jsonl" : named) != 0) return inside;
  }
  address.refuse(fmt::format("a message holds one row as json, csv, tsv or lines, not as `{}`", named));
}

std::string_view MessageFormat::name_at(const Address& address, std::string_view /*path*/) const {
  return inside_at(address);
}

void MessageFormat::check_fields(const Address& address, const std::vector<ir::Field>& fields) const {
  text_at(address).check_fields(address, fields);
}

void MessageFormat::check_source(const Address& address, std::string_view /*path*/) const {
  for (const std::string name : {"encoding", "skip", "rows"}) {
    if (address.option(name)) address.refuse("a message is one row in UTF-8; leave out `" + name + "`");
  }
  text_at(address).check_source(address_inside(address, true), "");
}

std::unique_ptr<Decoder> MessageFormat::decoder(const Layout& layout) const {
  Layout inside = layout;
  inside.format = layout.as<MessageLayout>().inside;
  if (std::ranges::count(insides(), inside.format) == 0) {
    throw RunError("error: another version of Cleave journalled this input; resume with that version");
  }
  return make_message_decoder(inside);
}

std::unique_ptr<Encoder> MessageFormat::encoder(const Address& address, const std::vector<ir::Field>& fields) const {
  std::optional<std::size_t> key;
  if (const std::optional<std::string> name = address.option("key")) {
    key = std::ranges::find(fields, *name, &ir::Field::name) - fields.begin();
    if (key == fields.size()) address.refuse(fmt::format("`key={0}` needs a column `{0}` in the output", *name));
  }
  return std::make_unique<MessageEncoder>(text_at(address).encoder(address_inside(address, false), fields), key);
}

std::string encoded_layout(const SourceRequest& request) {
  const Address& address = request.address;
  const FileFields fields(address, request.fields, "", false);
  Layout layout = text_at(address).client_scanner(address_inside(address, true), fields.list())->layout().value();
  layout.tags.merge(Layout::of(format_name, MessageLayout{layout.format}).tags);
  layout.format = format_name;
  layout.skips_bad_rows = address.option("bad") == "skip";
  fields.supplement().put_into(layout);
  return encode(layout);
}

}  // namespace messages

std::vector<const Format*> messages_formats() { return {new messages::MessageFormat("", {}, {})}; }

}  // namespace cleave::io
