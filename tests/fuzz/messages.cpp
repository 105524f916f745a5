#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "runtime/io/formats/messages/frames.hpp"
#include "runtime/io/formats/messages/messages.hpp"
#include "runtime/io/parser.hpp"
#include "tests/fuzz/target.hpp"

namespace cleave::fuzz {
namespace {

using io::messages::Incoming;

struct MessageKind {
  const char* options;
  std::vector<ir::Field> fields;
  const char* sample;
};

const std::vector<ir::Field> text_and_number{{"a", {ir::Scalar::Str}}, {"n", {ir::Scalar::I64, {}, true}}};

const std::array<MessageKind, 6> message_kinds{{
    {"format=json", text_and_number, "{\"a\":\"x\",\"n\":1}|~|{\"a\":\"y\",\"n\":2}|{\n \"a\": \"two\nlines\"\n}\n"},
    {"format=csv", text_and_number, "x,1|\"two\nlines\",2\r\n|~|~|\"say \"\"hi\"\"\",|y,3\n"},
    {"format=csv&escape=\\&comment=#", text_and_number, "x\\,,1|# note|\"a\\\"\",2|~|b\\\nc,3"},
    {"format=tsv&quote=no", text_and_number, "\"x\t1|~|y\t"},
    {"format=csv", {{"a", {ir::Scalar::Str, {}, true}}}, "x||\"\"|~|\"\n\""},
    {"format=lines", {{"a", {ir::Scalar::Str}}}, "one||~|two lines, which are not short\nat all\n|return\r"},
}};

/// A line for each row and bad row, which starts with its offset.
std::string read_split(const io::SourceRequest& request, std::span<const Incoming> messages) {
  if (messages.empty()) return {};
  io::Split split;
  split.layout = io::messages::encoded_layout(request);
  split.begin = static_cast<std::uint64_t>(messages.front().offset);
  split.end = static_cast<std::uint64_t>(messages.back().offset) + 1;
  for (const Incoming& message : messages) message.append_to(split.bytes);
  const io::ParsedSplit parsed = io::Parser(request.fields).parse(split, messages.front().offset);
  const std::unique_ptr<io::Encoder> encoder = io::make_encoder("-?format=jsonl", request.fields);
  std::map<std::int64_t, std::string> rows;
  for (const columns::Batch& batch : parsed.batches) {
    for (std::size_t row = 0; row < batch.rows; ++row) {
      std::vector<std::size_t> ends;
      encoder->encode(columns::slice(batch, row, 1), rows[batch.position->as<std::int64_t>()[row]], ends);
    }
  }
  for (const io::BadRow& bad : parsed.bad_rows) rows[bad.position] += "error: a bad row\n";
  std::string all;
  for (const auto& [offset, text] : rows) {
    ensure(text.find('\n') + 1 == text.size(), "a message is at most one row");
    all += std::to_string(offset) + ' ' + text;
  }
  return all;
}

std::string run_messages(std::string_view bytes) {
  const MessageKind& kind = message_kinds[take_choice(bytes, message_kinds.size())];
  const io::SourceRequest request{io::Address(std::string("kafka://broker/topic?bad=skip&") + kind.options),
                                  kind.fields};
  std::vector<Incoming> messages;
  for (std::int64_t offset = 0; !bytes.empty() && offset < io::messages::widest_span; ++offset) {
    const std::string_view value = bytes.substr(0, bytes.find('|'));
    if (value != "~") messages.push_back({offset, value});
    bytes.remove_prefix(std::min(value.size() + 1, bytes.size()));
  }
  std::string together = read_split(request, messages);
  std::string apart;
  for (const Incoming& message : messages) apart += read_split(request, {&message, 1});
  if (apart != together) throw InternalError("together, the messages give\n" + together + "but apart\n" + apart);
  return together;
}

std::vector<std::string> message_seeds() {
  std::vector<std::string> seeds;
  seeds.reserve(message_kinds.size());
  for (const MessageKind& kind : message_kinds)
    seeds.push_back(static_cast<char>(seeds.size()) + std::string(kind.sample));
  return seeds;
}

}  // namespace

Target messages() { return {run_messages, message_seeds}; }

}  // namespace cleave::fuzz
