#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace cleave::io {

/// What `--in` or `--out` names: a place, and options after a `?`. Every refusal is a ProgramError.
/// The first `?` of a web address starts the query for its server, so its options follow a second.
class Address {
 public:
  explicit Address(const std::string& text);

  /// The place, without the query or the password that a web address may have.
  [[nodiscard]] const std::string& target() const { return target_; }
  /// The place with those. They may be keys, so this is for the server alone.
  [[nodiscard]] const std::string& private_target() const { return private_target_; }
  [[nodiscard]] bool is_private() const { return private_target_ != target_; }
  /// All of it for messages, with `...` for what is private.
  [[nodiscard]] const std::string& shown() const { return shown_; }
  /// What must stand between it and one more option.
  [[nodiscard]] std::string_view joint() const { return joint_; }
  /// Whether its connector listens for clients.
  [[nodiscard]] bool is_socket() const;
  /// Of a source: a socket, or `live=yes`.
  [[nodiscard]] bool live() const;
  [[nodiscard]] const std::map<std::string, std::string>& options() const { return options_; }
  [[nodiscard]] std::optional<std::string> option(const std::string& name) const;
  /// Whether the option is `on`; it may otherwise only be `off`.
  [[nodiscard]] bool choice(const std::string& name, std::string_view on, std::string_view off, bool otherwise) const;

  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  /// Gives the place of the `?` before the options.
  std::size_t take_web_target(const std::string& text);

  std::string shown_;
  std::string target_;
  std::string private_target_;
  std::string_view joint_ = "?";
  std::map<std::string, std::string> options_;
};

/// For messages: a word of a command line, which may end in a web address, without what is private in that.
std::string shown_word(const std::string& word);

/// For messages.
inline std::string name_of_input(const std::string& path) { return path == "-" ? "<stdin>" : path; }

/// In lower case, with no dot, and apart from that of a codec, such as `.gz`.
std::string extension_of(std::string_view path);

/// In lower case, and without the characters in `dropped`.
std::string fold(std::string_view text, std::string_view dropped = {});

}  // namespace cleave::io
