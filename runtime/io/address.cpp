#include "runtime/io/address.hpp"

#include <fmt/format.h>

#include "planner/ir/error.hpp"
#include "runtime/io/broker.hpp"
#include "runtime/io/codecs/codec.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/io/fields/element_columns.hpp"

namespace cleave::io {
namespace {

/// A `?` is also a glob's wildcard, so it starts the options only before `name=`. The name of `FIELD=FIRST..LAST`
/// may have digits too.
std::size_t find_options(std::string_view text) {
  for (std::size_t mark = text.find('?'); mark != std::string_view::npos; mark = text.find('?', mark + 1)) {
    const std::size_t after = fold(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz_", mark + 1);
    if (after != std::string_view::npos && after > mark + 1 && text[after] == '=') return mark;
    const std::string_view option = text.substr(mark + 1, text.find('&', mark) - mark - 1);
    const std::size_t equals = fold(option).find_first_not_of("abcdefghijklmnopqrstuvwxyz_.0123456789");
    if (after != mark + 1 && equals != std::string_view::npos && option[equals] == '=' &&
        is_column_run(option.substr(equals + 1)) && option.find('/') == std::string_view::npos) {
      return mark;
    }
  }
  return std::string_view::npos;
}

}  // namespace

Address::Address(const std::string& text) : shown_(text) {
  const bool web = fold(text).starts_with("https://") || fold(text).starts_with("http://");
  std::size_t at = web ? take_web_target(text) : find_options(text);
  if (!web) target_ = private_target_ = text.substr(0, at);
  while (at < text.size()) {
    joint_ = "&";
    const std::string_view rest = std::string_view(text).substr(at + 1);
    const std::string_view option = rest.substr(0, rest.find('&', rest.starts_with("sep=") ? 5 : 0));
    const std::size_t equals = option.find('=');
    if (equals == std::string_view::npos) refuse(fmt::format("the option `{}` has no value; write NAME=VALUE", option));
    if (!options_.emplace(option.substr(0, equals), option.substr(equals + 1)).second) {
      refuse(fmt::format("the option `{}` is given twice", option.substr(0, equals)));
    }
    at += option.size() + 1;
  }
}

std::size_t Address::take_web_target(const std::string& text) {
  const std::size_t query = text.find('?');
  const std::size_t options = query == std::string::npos ? query : text.find('?', query + 1);
  private_target_ = text.substr(0, options);
  if (private_target_.ends_with('?')) private_target_.pop_back();
  if (query == std::string::npos) joint_ = "??";

  shown_ = target_ = text.substr(0, query);
  const std::size_t host = text.find("://") + 3;
  if (const std::size_t user = target_.rfind('@', target_.find('/', host)); user != std::string::npos) {
    target_.erase(host, user + 1 - host);
    shown_.replace(host, user - host, "...");
  }
  if (query != std::string::npos) shown_ += private_target_.size() > query ? "?..." : "?";
  if (options != std::string::npos) shown_ += text.substr(options);
  return options;
}

bool Address::is_socket() const { return connector_of(target_).info().listens; }

bool Address::live() const {
  const bool socket = is_socket();
  const bool endless = broker_of(target_) != nullptr && !option("until");
  const bool live = choice("live", "yes", "no", socket || endless);
  if (socket && !live) refuse("a socket is always live; leave out `live=no`");
  if (endless && !live) refuse("a topic has no end of its own; add `until=end`, or leave out `live=no`");
  return live;
}

std::optional<std::string> Address::option(const std::string& name) const {
  const auto found = options_.find(name);
  if (found == options_.end()) return {};
  return found->second;
}

bool Address::choice(const std::string& name, std::string_view on, std::string_view off, bool otherwise) const {
  const auto value = option(name);
  if (!value) return otherwise;
  if (*value != on && *value != off) refuse(fmt::format("`{}` takes `{}` or `{}`, not `{}`", name, on, off, *value));
  return *value == on;
}

void Address::refuse(std::string_view cause) const { throw ProgramError(fmt::format("{}: error: {}", shown_, cause)); }

std::string shown_word(const std::string& word) {
  const std::size_t web = std::min(fold(word).find("https://"), fold(word).find("http://"));
  return web == std::string::npos ? word : word.substr(0, web) + Address(word.substr(web)).shown();
}

std::string extension_of(std::string_view path) {
  if (const Codec* const codec = codec_of(path)) path.remove_suffix(codec->extension.size());
  const std::size_t dot = path.rfind('.');
  return dot == std::string_view::npos ? "" : fold(path.substr(dot + 1));
}

std::string fold(std::string_view text, std::string_view dropped) {
  std::string folded;
  for (const char letter : text) {
    if (dropped.find(letter) != std::string_view::npos) continue;
    folded += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return folded;
}

}  // namespace cleave::io
