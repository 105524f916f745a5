#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/format.hpp"
#include "runtime/io/source.hpp"

namespace cleave::io::messages {

/// Rows that are one message each, in the frames of frames.hpp. The address's `format=` names the text inside them.
class MessageFormat final : public Format {
 public:
  /// The options are those of the connector. It adds those of the text inside, if that is named.
  MessageFormat(std::string_view inside, std::vector<std::string_view> source_options,
                std::vector<std::string_view> sink_options);

  /// The names of the texts that a message may hold.
  static std::vector<std::string_view> insides();
  /// Which of those the address chooses: JSON, unless it says otherwise.
  static std::string_view inside_at(const Address& address);

  [[nodiscard]] std::string_view name_at(const Address& address, std::string_view path) const override;
  void check_fields(const Address& address, const std::vector<ir::Field>& fields) const override;
  void check_source(const Address& address, std::string_view path) const override;
  [[nodiscard]] std::unique_ptr<Decoder> decoder(const Layout& layout) const override;
  /// `key=FIELD` gives each message a key.
  [[nodiscard]] std::unique_ptr<Encoder> encoder(const Address& address,
                                                 const std::vector<ir::Field>& fields) const override;
};

/// For the splits of this input.
std::string encoded_layout(const SourceRequest& request);

}  // namespace cleave::io::messages
