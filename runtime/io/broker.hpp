#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/io/access.hpp"
#include "runtime/io/connector.hpp"

namespace cleave::io {

/// A connector whose server keeps the messages that have been read, under offsets. Its inputs are live unless they have
/// `until=`. A journal notes only which messages a split had, and a shard can fetch them for itself. A split's
/// `after`, unless it is empty, says where all of the input goes on.
class Broker : public Connector {
 public:
  using Connector::Connector;

  /// What a journal keeps of a split: a range in place of its messages.
  [[nodiscard]] virtual Split note_of(const Split& split) const = 0;
  /// Makes a note that a journal has kept a split of the input at this address.
  virtual void locate(Split& note, const Address& address) const = 0;
  /// On a shard: the messages of a split that is a range.
  [[nodiscard]] virtual std::unique_ptr<StoredFile> open_range(const Split& split) const = 0;
  /// What a shard needs to fetch those, and finds with `access_variable`.
  [[nodiscard]] virtual std::optional<Access::Setting> setting_for(const Address& address) const = 0;
  /// Names the input's messages without their server, which may move.
  [[nodiscard]] virtual std::string subject_of(const Address& address) const = 0;
};

/// Null if the place is no broker's.
inline const Broker* broker_of(std::string_view place) { return dynamic_cast<const Broker*>(&connector_of(place)); }

}  // namespace cleave::io
