#include "runtime/io/schema/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/columns/value_text.hpp"
#include "runtime/io/broker.hpp"
#include "runtime/io/formats/messages/survey.hpp"
#include "runtime/io/schema/merging.hpp"
#include "runtime/io/split_writer.hpp"
#include "runtime/io/text/lines.hpp"
#include "runtime/io/text/utf8.hpp"

namespace cleave::schema {
namespace {

/// The format, the separator and the header are judged by so much of the first file.
constexpr std::size_t sampled_bytes = std::size_t{512} << 10;

/// Adds `format=` if the first file shows another format than its name does, and the address leaves that open.
void settle_format(SurveyedFile& file) {
  const io::Address given = file.address();
  const io::Format& named = io::format_of(given, file.path);
  if (given.option("format") || given.option("sep") || given.option("header")) return;
  if (io::choose_file_format(given, file.path).recognises(file.feed.text())) return;
  for (const io::FileFormat* const format : io::file_formats()) {
    if (!format->recognises(file.feed.text())) continue;
    if (format != &named) file.survey.add_option("format", std::string(format->name()));
    return;
  }
}

}  // namespace

void Survey::add_option(const std::string& name, const std::string& value) {
  address += fmt::format("{}{}={}", io::Address(address).joint(), name, value);
}

SurveyedFile::SurveyedFile(Survey& survey, std::string path, io::OpenFile file)
    : survey(survey),
      path(std::move(path)),
      name(std::move(file.name)),
      feed(std::move(file.bytes), false),
      stored(std::move(file.stored)),
      plain_bytes(file.plain_bytes),
      skips_bad_rows_(address().option("bad") == "skip") {
  while (!feed.final() && (feed.text().size() < sampled_bytes || io::count_line_breaks(feed.text()) < 2)) {
    if (feed.text().size() > 8 * sampled_bytes) break;
    feed.more();
  }
}

bool SurveyedFile::is_blank() const { return feed.final() && columns::trim_blanks(feed.text()).empty(); }

void SurveyedFile::read() {
  const io::FileFormat& format = io::choose_file_format(address(), path);
  io::check_source_options(format, address(), path, survey.formats);
  format.survey(*this);
}

void SurveyedFile::settle(std::string_view format, const io::TextLayout& layout) {
  ++survey.files;
  if (is_first()) {
    survey.format = format;
    survey.layout = layout;
  } else if (format != survey.format) {
    refuse("its format is not that of the files before it; ask for the schema of each kind of file apart");
  }
}

void SurveyedFile::refuse(std::string_view cause) const { throw RunError(fmt::format("{}: error: {}", name, cause)); }

void SurveyedFile::refuse_binary_data() const {
  const std::string_view start = feed.text().substr(0, 1024);
  const auto is_control = [](unsigned char letter) { return letter < '\b' || (letter > '\r' && letter < '\x1b'); };
  const std::size_t controls = std::ranges::count_if(start, is_control);
  if (controls > start.size() / 16 || (start.find('\0') != std::string_view::npos && !io::is_utf8(start))) {
    refuse("this is binary data, not text; export it as CSV, JSON or npy, or name its encoding with `encoding=`");
  }
}

bool SurveyedFile::more_text() {
  while (feed.text().empty() && !feed.final()) feed.more();
  return !feed.text().empty();
}

void SurveyedFile::finish_record(std::size_t bytes, const Complaint& complaint) {
  if (complaint && !skips_bad_rows_) io::fail_at(name, feed.line(), *complaint);
  feed.consume(bytes);
}

void SurveyedFile::read_lines(std::string_view comment, const std::function<Complaint(std::string_view)>& see_line) {
  while (more_text()) {
    const std::string_view text = feed.text();
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos && !feed.final()) {
      io::await_rest_of_record(feed, name);
      continue;
    }
    const std::string_view line = text.substr(0, end);
    const bool passed_over = !comment.empty() && line.starts_with(comment);
    finish_record(std::min(line.size() + 1, text.size()), passed_over ? Complaint() : see_line(line));
  }
}

Survey survey_files(const std::string& address, Naming naming) {
  const io::Address given(address);
  if (io::broker_of(given.target()) != nullptr) return survey_messages(address, naming);
  const io::Storage* const storage = io::storage_of(given.target());
  if (storage == nullptr) given.refuse("a socket has no end; save some of its rows to a file");
  io::check_source_options(io::format_of(given, given.target()), given, given.target(), io::file_formats());
  io::check_encoding(given);
  const std::vector<std::string> paths = storage->list(given);
  const std::vector<const io::FileFormat*> formats = io::formats_of_files(given, paths);
  std::vector<Part> parts(formats.size());
  for (Part& part : parts) part.survey = {address, naming, formats};
  std::string settled = address;
  const io::Event never;
  for (const std::string& path : paths) {
    Part& part = parts[std::ranges::find(formats, &io::choose_file_format(given, path)) - formats.begin()];
    part.survey.address = settled;
    SurveyedFile file(part.survey, path, storage->open(given, path, never, never));
    if (file.is_first() && formats.size() == 1) settle_format(file);
    file.read();
    settled = part.survey.address;
    part.paths.resize(part.survey.files, path);
  }
  for (Part& part : parts) {
    if (const auto pending = std::move(part.survey.pending)) part.survey.columns = pending->finish();
  }
  std::erase_if(parts, [](const Part& part) { return part.paths.empty(); });
  if (parts.empty()) {
    throw RunError(
        fmt::format("{}: error: it is empty, so there is nothing to declare", io::name_of_input(given.target())));
  }
  Survey survey = merge_parts(std::move(parts));
  survey.address = settled;
  if (const auto field = given.option("file")) {
    std::erase_if(survey.columns, [&](const Column& column) { return column.name == *field; });
    survey.columns.push_back({.label = *field, .name = *field, .fixed = ir::Type{ir::Scalar::Str}});
  }
  return survey;
}

}  // namespace cleave::schema
