#include "runtime/io/formats/json/decoder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "planner/ir/error.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/json/array.hpp"
#include "runtime/io/formats/json/element_keys.hpp"
#include "runtime/io/formats/json/keys.hpp"
#include "runtime/io/formats/json/layout.hpp"
#include "runtime/io/formats/json/pattern.hpp"
#include "runtime/io/formats/json/values.hpp"
#include "runtime/io/text/lines.hpp"
#include "runtime/io/text/text_decoder.hpp"
#include "runtime/io/text/utf8.hpp"

namespace cleave::io {
namespace {

TextRecord take_element(const InputSlice& window, std::size_t& at, std::int64_t& lines, bool unlisted) {
  const auto end = end_of_element(window.text(), at, unlisted);
  ensure(end.has_value(), "a split of a JSON array holds whole elements");
  const std::string_view whole = window.text().substr(at, *end - at);
  const std::string_view text = value_of_element(whole, unlisted);
  const TextRecord record{text, lines + count_line_breaks(whole.substr(0, text.data() - whole.data()))};
  lines += count_line_breaks(whole);
  at = *end;
  return record;
}

/// Fills rows from objects: by the pattern of an earlier one if it can, and otherwise key by key.
class ObjectReader {
 public:
  ObjectReader(const JsonLayout& layout, const std::vector<ir::Field>& fields)
      : layout_(layout),
        members_(fields),
        element_keys_(fields, layout),
        values_(fields.size()),
        elements_(fields.size()) {}

  /// Forgets the pattern, so that each window's keys are seen and noticed in a row of its own.
  void begin_window(Collector& collector) {
    const std::vector<Spelling>& spellings = layout_.spellings;
    collector.keyed.resize(values_.size());
    always_loose_ = std::ranges::count(spellings, Spelling::Exact) != std::ssize(values_);
    noticed_.assign(values_.size(), false);
    pattern_.forget();
    parsed_ = 0;
  }

  /// Fills the row from a text inside a window, or rejects it.
  void read(const TextRecord& record, std::int64_t position, bool utf8, Collector& collector, columns::Arena& texts,
            const columns::Batch& batch, std::size_t row) {
    if (utf8 && pattern_.read(record.text, layout_, texts, batch, row)) return;
    BadRow bad{position, record.line, members_.open(record.text, always_loose_).value_or("")};
    if (bad.reason.empty()) choose_values(bad, collector);
    for (std::size_t field = 0; bad.reason.empty() && field < values_.size(); ++field) {
      if (!elements_[field].empty()) {
        const auto misfit = read_json_spread(layout_, elements_[field], batch.columns[field], row);
        const ir::Field& array = collector.fields[field];
        if (misfit) bad.reason = bad_json_value(layout_, {array.name, {array.type.scalar}}, *misfit);
        continue;
      }
      const std::string_view value = values_[field].empty() ? "null" : values_[field];
      if ((utf8 || is_utf8(value)) && read_json_cell(layout_, value, texts, batch.columns[field], row)) continue;
      bad.reason = bad_json_value(layout_, collector.fields[field], value);
    }
    if (!bad.reason.empty()) {
      if (!utf8 && !bad.fatal) bad.reason = not_utf8(record.text);
      return collector.reject(std::move(bad));
    }
    // Ever more rarely, so that rows with no pattern in common are not slowed.
    ++parsed_;
    if (parsed_ > 1 && std::has_single_bit(parsed_))
      pattern_.learn(record.text, members_.free_values(), values_, elements_);
  }

 private:
  /// A field takes a key that is spelled otherwise only in a file that is not known to have its exact one. Gives the
  /// row a reason if that has proved wrong.
  void choose_values(BadRow& row, Collector& collector) {
    for (std::size_t field = 0; field < values_.size(); ++field) {
      const auto [exact, loose] = members_.found()[field];
      const Spelling spelling = layout_.spellings.empty() ? Spelling::Unseen : layout_.spellings.at(field);
      if (collector.fields[field].type.is_array()) {
        elements_[field].clear();
        const bool is_named =
            !exact.empty() || !loose.empty() || spelling == Spelling::Exact || spelling == Spelling::Loose;
        if (!is_named || element_keys_.has_run(field)) {
          choose_elements(field, row, collector);
          continue;
        }
      }
      values_[field] = exact;
      if (!loose.empty()) {
        if (exact.empty() && spelling != Spelling::Exact) values_[field] = loose;
        if (exact.empty() == (spelling == Spelling::Exact)) doubt_spelling(field, spelling, row, collector);
      }
      if (!values_[field].empty()) collector.keyed[field] = 1;
    }
  }

  void choose_elements(std::size_t field, BadRow& row, Collector& collector) {
    values_[field] = {};
    const ElementColumns& found = element_keys_.find(field, members_.top());
    for (const std::size_t member : found.columns) elements_[field].push_back(members_.top()[member].value);
    if (!found.columns.empty()) collector.keyed[field] = 1;
    if (row.reason.empty()) row.reason = found.fault;
  }

  void doubt_spelling(std::size_t index, Spelling spelling, BadRow& row, Collector& collector) {
    const ir::Field& field = collector.fields[index];
    const bool bad = spelling == Spelling::Loose || (spelling == Spelling::Exact && !field.type.optional);
    if (!bad && noticed_[index]) return;
    std::string text = fmt::format(
        "this row has {} `{}` {} a key that differs from it only in case, spaces or `_`, {}; declare that key as a "
        "field too",
        spelling == Spelling::Exact ? "no key" : "both", field.name, spelling == Spelling::Exact ? "but" : "and",
        spelling == Spelling::Exact ? "which is not taken for it" : "which is taken for it where it stands alone");
    if (bad) {
      row.reason = std::move(text);
      row.fatal = row.fatal || spelling == Spelling::Loose;
    } else {
      noticed_[index] = true;
      collector.notice(row.position, row.line, text);
    }
  }

  const JsonLayout& layout_;
  Members members_;
  ElementKeys element_keys_;
  std::vector<std::string_view> values_;  ///< For each field, in the row in hand. Empty if it has no key.
  std::vector<std::vector<std::string_view>> elements_;  ///< Likewise, of an array that has a key for each.
  std::vector<bool> noticed_;                            ///< For each field.
  bool always_loose_ = true;
  JsonPattern pattern_;
  std::size_t parsed_ = 0;  ///< Good rows that did not fit the pattern.
};

class JsonDecoder final : public TextDecoder {
 public:
  explicit JsonDecoder(const Layout& layout) : TextDecoder(layout), layout_(layout.as<JsonLayout>()) {
    layout_.array = layout.format == "json";
  }

 private:
  std::size_t read(const InputSlice& window, std::size_t at, Collector& collector) override {
    ObjectReader& objects = objects_ ? *objects_ : objects_.emplace(layout_, collector.fields);
    objects.begin_window(collector);
    const auto take = [&](std::size_t& next) {
      return layout_.array ? take_element(window, next, collector.lines, layout_.unlisted)
                           : take_line(window, next, collector.lines);
    };
    const auto fill = [&](const TextRecord& record, const RowSlot& slot) -> std::optional<std::int64_t> {
      if (!layout_.comment.empty() && record.text.starts_with(layout_.comment)) return {};
      if (!layout_.array && columns::trim_blanks(record.text).empty()) return {};
      const std::int64_t position = collector.base + (layout_.array ? collector.records : record.line);
      objects.read(record, position, window.valid || is_utf8(record.text), collector, slot.texts, slot.batch, slot.row);
      return position;
    };
    return read_records(window, at, collector, false, take, fill);
  }

  [[nodiscard]] std::size_t next_position(std::string_view text, std::size_t at) const override {
    if (!layout_.array) return TextDecoder::next_position(text, at);
    return end_of_element(text, at, layout_.unlisted).value_or(text.size());
  }

  [[nodiscard]] std::string_view record_at(std::string_view text, std::size_t at) const override {
    if (!layout_.array) return TextDecoder::record_at(text, at);
    const std::size_t end = end_of_element(text, at, layout_.unlisted).value_or(at);
    return value_of_element(text.substr(at, end - at), layout_.unlisted);
  }

  JsonLayout layout_;
  std::optional<ObjectReader> objects_;
};

}  // namespace

std::unique_ptr<Decoder> make_json_decoder(const Layout& layout) { return std::make_unique<JsonDecoder>(layout); }

}  // namespace cleave::io
