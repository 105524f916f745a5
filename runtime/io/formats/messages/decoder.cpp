#include "runtime/io/formats/messages/decoder.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "runtime/columns/arena.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/csv/layout.hpp"
#include "runtime/io/formats/csv/records.hpp"
#include "runtime/io/formats/messages/frames.hpp"
#include "runtime/io/text/lines.hpp"

namespace cleave::io::messages {
namespace {

/// The messages of one split as a text with a record for each, which a text's decoder can read in one go.
struct Transcript {
  /// A message that is its row's only value, and that its line could not spell.
  struct Exact {
    std::int64_t line;
    std::string_view value;
  };

  Split text{};
  std::vector<std::uint32_t> places{};  ///< For each line of that: its message's offset, less the split's `begin`.
  bool is_dense = true;                 ///< Each line's place is its own number.
  std::vector<BadRow> faults{};         ///< Messages that are not in the text, with their places as their lines.
  std::vector<Exact> exact{};
};

/// Appends a JSON value on one line.
void append_flattened(std::string& out, std::string_view json) {
  bool in_string = false;
  bool escaped = false;
  for (const char letter : json) {
    if (letter != '\n') {
      out += letter;
    } else {
      out += in_string && !escaped ? "\\n" : " ";
    }
    if (letter == '"' && !escaped) in_string = !in_string;
    escaped = letter == '\\' && !escaped;
  }
}

/// A range's file holds exactly its frames.
std::string load_frames(const StoredFile& file) {
  std::string frames;
  for (std::size_t size = 0; size == frames.size();) {
    frames.resize(std::max(2 * size, std::size_t{64} << 10));
    size += file.read(frames.data() + size, frames.size() - size, size);
    if (size < frames.size()) return frames.erase(size);
  }
  return frames;
}

class MessageDecoder final : public Decoder {
 public:
  explicit MessageDecoder(const Layout& inside) : text_(format_of(inside).decoder(inside)) {
    if (inside.format == "csv") csv_ = inside.as<CsvLayout>();
    is_json_ = inside.format == "jsonl";
  }

  ParsedSplit decode(const SplitInput& input, std::optional<std::uint64_t> /*start*/, Collector collector) override {
    const std::int64_t base = collector.base;
    const bool skips_bad_rows = collector.skips_bad_rows;
    const std::string_view frames = frames_of(input);
    transcribe(frames, static_cast<std::int64_t>(input.split.begin), skips_bad_rows);
    ParsedSplit parsed = text_->decode({transcript_.text, nullptr}, {}, std::move(collector));
    if (!transcript_.exact.empty()) put_exact_values(parsed, base);
    if (!transcript_.is_dense) move_to_places(parsed, base);
    if (!transcript_.faults.empty() && !parsed.stopped) add_faults(parsed, base, skips_bad_rows);
    parsed.extent.stop = frames.size();
    parsed.extent.lines = static_cast<std::int64_t>(input.split.end - input.split.begin);
    return parsed;
  }

  void copy_texts(const SplitInput& input, std::int64_t base, const Extent& /*extent*/,
                  std::span<BadRow> rows) override {
    const auto begin = static_cast<std::int64_t>(input.split.begin);
    for (std::string_view frames = frames_of(input); !frames.empty() && !rows.empty();) {
      const Incoming message = Incoming::take_from(frames);
      if (message.offset - begin != rows.front().position - base) continue;
      rows.front().text = message.value;
      rows = rows.subspan(1);
    }
  }

  [[nodiscard]] std::vector<ByteRange> ranges_of(const Split& split, const Projection& /*projection*/) override {
    return {{split.begin, split.end}};
  }

 private:
  /// Valid until the next call.
  std::string_view frames_of(const SplitInput& input) {
    if (input.file == nullptr) return input.split.bytes;
    return loaded_ = load_frames(*input.file);
  }

  void transcribe(std::string_view frames, std::int64_t begin, bool skips_bad_rows) {
    Transcript& all = transcript_;
    all.text.bytes.clear();
    all.text.bytes.reserve(frames.size());
    all.places.clear();
    all.faults.clear();
    all.exact.clear();
    all.is_dense = true;
    for (std::int64_t least = begin; !frames.empty() && (skips_bad_rows || all.faults.empty());) {
      const Incoming message = Incoming::take_from(frames);
      if (message.offset < least || message.offset - begin >= widest_span) {
        throw RunError("error: a message is out of order inside the job");
      }
      least = message.offset + 1;
      const auto place = static_cast<std::uint32_t>(message.offset - begin);
      const std::size_t lines = csv_ ? add_record(message.value, place) : add_line(message.value);
      all.is_dense = all.is_dense && lines == 1 && place == all.places.size();
      for (std::size_t line = 0; line < lines; ++line) all.places.push_back(place);
    }
  }

  /// This and the next give the number of lines that they have added.
  std::size_t add_line(std::string_view value) {
    std::string& text = transcript_.text.bytes;
    if (value.find('\n') == std::string_view::npos && !value.ends_with('\r')) [[likely]] {
      text += value;
    } else if (is_json_) {
      append_flattened(text, value);
    } else {
      transcript_.exact.push_back({std::ssize(transcript_.places), value});
      std::ranges::replace_copy(value, std::back_inserter(text), '\n', ' ');
    }
    text += '\n';
    return 1;
  }

  std::size_t add_record(std::string_view value, std::uint32_t place) {
    std::string& text = transcript_.text.bytes;
    const std::size_t start = text.size();
    if (value.ends_with('\n')) value.remove_suffix(1);
    text += value;
    text += '\n';
    const CsvLayout& csv = csv_.value();
    const std::int64_t breaks = count_line_breaks(value);
    if (breaks == 0 && find_quoting(value, 0, csv) == std::string_view::npos) [[likely]]
      return 1;
    split_record(text, start, false, csv, record_);
    const bool is_open = record_.kind == Record::Kind::Incomplete || record_.kind == Record::Kind::Unclosed;
    const bool is_stray = record_.kind == Record::Kind::Stray && breaks != 0;
    if (!is_open && !is_stray && record_.end == text.size()) return static_cast<std::size_t>(breaks) + 1;
    text.resize(start);
    const char* const fault = is_open || is_stray ? " has a quote that does not close properly"
                                                  : " holds several lines; send each row in a message of its own";
    transcript_.faults.push_back({.line = place, .reason = columns::describe_text(value) + fault});
    return 0;
  }

  void put_exact_values(ParsedSplit& parsed, std::int64_t base) const {
    for (columns::Batch& batch : parsed.batches) {
      columns::Column& column = batch.columns.front();
      const auto values = std::make_shared<columns::Arena>();
      values->hold(std::exchange(column.payload, values));
      for (std::size_t row = 0; row < batch.rows; ++row) {
        const std::int64_t line = batch.position->as<std::int64_t>()[row] - base;
        const auto found = std::ranges::lower_bound(transcript_.exact, line, {}, &Transcript::Exact::line);
        if (found == transcript_.exact.end() || found->line != line || column.is_null(row)) continue;
        column.as<columns::Text>()[row] = values->copy(found->value);
      }
    }
  }

  void move_to_places(ParsedSplit& parsed, std::int64_t base) const {
    const auto move = [&](std::int64_t& position) {
      position = base + transcript_.places[static_cast<std::size_t>(position - base)];
    };
    for (std::size_t index = 0; index < parsed.batches.size(); ++index) {
      columns::Batch& batch = parsed.batches[index];
      if (index < parsed.packings.size()) batch = std::exchange(parsed.packings[index], {}).unpack(std::move(batch));
      std::ranges::for_each(std::span(batch.position->as<std::int64_t>(), batch.rows), move);
    }
    const auto move_line = [&](auto& one) {
      move(one.position);
      one.line = one.position - base;
    };
    std::ranges::for_each(parsed.bad_rows, move_line);
    std::ranges::for_each(parsed.remarks.notices, move_line);
  }

  void add_faults(ParsedSplit& parsed, std::int64_t base, bool skips_bad_rows) {
    for (BadRow& fault : transcript_.faults) {
      fault.position = base + fault.line;
      parsed.bad_rows.push_back(std::move(fault));
      ++parsed.extent.records;
    }
    std::ranges::sort(parsed.bad_rows, {}, &BadRow::position);
    parsed.stopped = !skips_bad_rows;
  }

  std::unique_ptr<Decoder> text_;
  std::optional<CsvLayout> csv_;
  bool is_json_ = false;
  Record record_;
  std::string loaded_;
  Transcript transcript_;  ///< Of the split in hand. It is kept for its memory.
};

}  // namespace

std::unique_ptr<Decoder> make_message_decoder(const Layout& inside) { return std::make_unique<MessageDecoder>(inside); }

}  // namespace cleave::io::messages
