#include "runtime/io/formats/json/files.hpp"

#include <fmt/format.h>

#include "runtime/columns/value_text.hpp"
#include "runtime/io/formats/json/array.hpp"
#include "runtime/io/formats/json/key_survey.hpp"
#include "runtime/io/formats/json/opening.hpp"
#include "runtime/io/formats/json/rows_path.hpp"
#include "runtime/io/text/line_format.hpp"
#include "runtime/io/text/opening.hpp"

namespace cleave::io {
namespace {

/// Writes a split, or waits for more text. True at the end of an array.
bool split_elements(SplitWriter& file, bool unlisted) {
  const std::string_view text = file.feed.text();
  const auto closes = [&](std::size_t end) { return end != 0 && !unlisted && text[end - 1] == ']'; };
  const std::size_t bytes = file.whole_records(
      [&](std::size_t at) { return closes(at) ? std::nullopt : end_of_element(text, at, unlisted); });
  const bool closed = closes(bytes);
  if (bytes != 0) {
    file.write_bytes(bytes);
  } else if (file.feed.final()) {
    fail_inside_json(file.feed, file.name, unlisted);
  } else {
    await_rest_of_record(file.feed, file.name);
  }
  return closed;
}

/// A split holds elements, each with the `,` or `]` after it. One array may follow another, as pages of results do.
void split_arrays(SplitWriter& file, RowsPath& path) {
  bool closed = !open_json_array(file.feed, file.name);
  if (const auto last = file.skip_to_cursor()) closed = last == ']';
  while (true) {
    while (!closed) closed = split_elements(file, false);
    if (!path.next_array()) return;
    closed = !open_json_array(file.feed, file.name);
  }
}

void split_unlisted_objects(SplitWriter& file) {
  file.skip_to_cursor();
  while (!file.feed.final() || !value_of_element(file.feed.text(), true).empty()) split_elements(file, true);
}

void survey_elements(schema::SurveyedFile& file, RowsPath& path, bool unlisted, const auto& see_object) {
  const auto is_spent = [&] { return file.feed.final() && value_of_element(file.feed.text(), true).empty(); };
  do {
    for (bool closed = !unlisted && !open_json_array(file.feed, file.name); !closed;) {
      skip_json_blanks(file.feed);
      if (const auto end = end_of_element(file.feed.text(), 0, unlisted)) {
        closed = !unlisted && file.feed.text()[*end - 1] == ']';
        file.finish_record(*end, see_object(value_of_element(file.feed.text().substr(0, *end), unlisted)));
      } else if (unlisted && is_spent()) {
        return;
      } else if (file.feed.final()) {
        fail_inside_json(file.feed, file.name, unlisted);
      } else {
        await_rest_of_record(file.feed, file.name);
      }
    }
  } while (path.next_array());
}

void open_json_text(Feed& feed, const std::string& name, const JsonLayout& layout) {
  open_text(feed, name, layout.array ? Returns::Never : Returns::Always);
  skip_lines(feed, layout.skipped_lines);
}

/// A folder gives a field whose key the first rows lack. Any other may still come in a later row.
void leave_out_unseen(FileFields& fields, JsonLayout& layout) {
  std::vector<std::size_t> lacking;
  std::vector<Spelling> kept;
  for (std::size_t field = 0; field < layout.spellings.size(); ++field) {
    if (layout.spellings[field] == Spelling::Unseen && fields.fallback(field) == Fallback::Folder) {
      lacking.push_back(field);
    } else {
      kept.push_back(layout.spellings[field]);
    }
  }
  fields.leave_out(lacking);
  layout.spellings = std::move(kept);
}

void adopt_rows_path(schema::SurveyedFile& file, JsonLayout& layout) {
  const std::optional<std::string> path = rows_path_of_lone_object(file.feed);
  if (!path) return;
  layout.rows = *path;
  file.survey.add_option("rows", *path);
  file.survey.notes.emplace_back("The file is one object. If that is itself a row, ask again with `format=jsonl`.");
}

}  // namespace

void split_json(SplitWriter& file, JsonLayout layout) {
  open_json_text(file.feed, file.name, layout);
  RowsPath path(file.feed, file.name, layout.rows);
  if (!path.next_array()) return;
  open_json(file.feed, file.name, file.request.address, file.fields.list(), layout);
  leave_out_unseen(file.fields, layout);
  if (!layout.array) {
    RecordScanner scanner(Layout::of(layout.format(), layout));
    return split_lines(file, scanner);
  }
  file.set_layout(Layout::of(layout.format(), layout), true);
  layout.unlisted ? split_unlisted_objects(file) : split_arrays(file, path);
}

void survey_json(schema::SurveyedFile& file, JsonLayout layout) {
  open_json_text(file.feed, file.name, layout);
  if (file.is_first() && layout.array && layout.rows.empty()) adopt_rows_path(file, layout);
  RowsPath path(file.feed, file.name, layout.rows);
  if (!path.next_array()) return;
  settle_json_format(file.feed, layout);
  file.refuse_binary_data();
  if (file.is_blank()) return;
  if (file.is_first()) file.survey.pending = std::make_unique<schema::JsonSurvey>(file.survey.naming);
  file.settle(layout.format(), layout);
  auto& keys = dynamic_cast<schema::JsonSurvey&>(*file.survey.pending);
  const auto see_object = [&](std::string_view text) {
    schema::Complaint complaint = keys.see_row(layout, text);
    if (keys.is_too_wide()) {
      fail_at(file.name, file.feed.line(),
              fmt::format("the rows have more than {} different keys", schema::max_columns));
    }
    return complaint;
  };
  if (layout.array) return survey_elements(file, path, layout.unlisted, see_object);
  file.read_lines(layout.comment, [&](std::string_view line) {
    return columns::trim_blanks(line).empty() ? schema::Complaint() : see_object(line);
  });
}

}  // namespace cleave::io
