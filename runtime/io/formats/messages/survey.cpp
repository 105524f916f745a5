#include "runtime/io/formats/messages/survey.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "runtime/io/bell.hpp"
#include "runtime/io/formats/messages/frames.hpp"
#include "runtime/io/formats/messages/messages.hpp"
#include "runtime/io/text/lines.hpp"

namespace cleave::schema {
namespace {

class SampleStream final : public io::ByteStream {
 public:
  explicit SampleStream(std::string text) : text_(std::move(text)) {}

  std::optional<std::size_t> read(std::span<char> to, io::Deadline /*deadline*/) override {
    const std::size_t size = text_.copy(to.data(), to.size(), given_);
    given_ += size;
    return size;
  }

 private:
  std::string text_;
  std::size_t given_ = 0;
};

/// A line for each message.
std::string sample_of(const io::Address& address) {
  constexpr std::size_t enough_bytes = std::size_t{16} << 20;
  const std::string bounded =
      address.option("until") ? address.shown() : fmt::format("{}{}until=end", address.shown(), address.joint());
  io::Bell bell;
  const std::unique_ptr<io::Source> source =
      io::open_source(bounded, {{"message", {ir::Scalar::Str}}}, {}, bell.wake(), {}, io::Splitting::Bytes);
  std::string text;
  for (std::optional<io::Split> split; text.size() < enough_bytes && (split = bell.next(*source));) {
    for (std::string_view frames = split->bytes; !frames.empty();) {
      const std::string_view value = io::messages::Incoming::take_from(frames).value;
      std::ranges::replace_copy(io::without_line_break(value), std::back_inserter(text), '\n', ' ');
      text += '\n';
    }
  }
  return text;
}

/// That of a pipe which has those lines.
std::string sample_address(const io::Address& address) {
  const std::string_view inside = io::messages::MessageFormat::inside_at(address);
  const std::vector<std::string_view>& own = io::format_of(io::Layout{std::string(inside)}).info().source_options;
  std::string text = fmt::format("-?format={}", inside);
  if (std::ranges::count(own, "header") != 0 && !address.option("header")) text += "&header=no";
  for (const auto& [name, value] : address.options()) {
    const bool is_spelling = name == "bad" || name == "comment" || name == "null" || name == "time" || name == "zone";
    if (is_spelling || std::ranges::count(own, name) != 0) text += fmt::format("&{}={}", name, value);
  }
  return text;
}

}  // namespace

Survey survey_messages(const std::string& address, Naming naming) {
  const io::Address given(address);
  const std::string stand_in = sample_address(given);
  Survey survey{stand_in, naming};
  SurveyedFile file(survey, "-", {given.target() + " (sample)", std::make_unique<SampleStream>(sample_of(given))});
  if (file.is_blank()) throw RunError(given.target() + ": error: it is empty, so there is nothing to declare");
  file.read();
  if (const auto pending = std::move(survey.pending)) survey.columns = pending->finish();
  const io::Address found(std::exchange(survey.address, address));
  const io::Address known(stand_in);
  for (const auto& [name, value] : found.options()) {
    if (!known.option(name)) survey.add_option(name, value);
  }
  return survey;
}

}  // namespace cleave::schema
