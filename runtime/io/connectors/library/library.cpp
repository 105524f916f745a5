#include <map>
#include <mutex>

#include "runtime/io/connector.hpp"
#include "runtime/io/connectors/library/channels.hpp"
#include "runtime/io/formats/arrow/slice.hpp"
#include "runtime/io/lent_memory.hpp"

namespace cleave::io {
namespace {

struct Directory {
  std::mutex mutex;
  std::map<std::string, Channel*> channels;
  std::uint64_t made = 0;
};

/// Never freed, since a job may outlast `main`.
Directory& channel_directory() {
  static auto* const directory = new Directory;
  return *directory;
}

template <class Kind>
Kind& channel_at(const Address& address) {
  Directory& directory = channel_directory();
  const std::lock_guard lock(directory.mutex);
  const auto found = directory.channels.find(address.target());
  Kind* const channel = found != directory.channels.end() ? dynamic_cast<Kind*>(found->second) : nullptr;
  if (channel == nullptr) address.refuse("only the C++ library makes such addresses; name a file or a socket");
  return *channel;
}

class LibraryConnector final : public Connector {
 public:
  LibraryConnector(std::string_view scheme, std::string_view format)
      : Connector({.scheme = scheme}), format_{std::string(format)} {}

  [[nodiscard]] const Format& choose_format(const Address& /*address*/, std::string_view /*path*/) const override {
    return format_of(format_);
  }

  [[nodiscard]] std::unique_ptr<Source> open_source(const SourceRequest& request, Wake wake) const override {
    return channel_at<SourceChannel>(request.address).open_source(request, std::move(wake));
  }

  [[nodiscard]] std::optional<SinkClaim> check_sink(const SinkRequest& request) const override {
    return SinkClaim{channel_at<SinkChannel>(Address(request.address)).target(), "channel"};
  }

  [[nodiscard]] std::unique_ptr<Sink> open_sink(SinkGroup& group, std::size_t index) const override {
    const SinkRequest& request = group.requests[index];
    return channel_at<SinkChannel>(Address(request.address)).open_sink(request, group.wake);
  }

 private:
  Layout format_;
};

}  // namespace

Channel::Channel(std::string_view scheme) {
  Directory& directory = channel_directory();
  const std::lock_guard lock(directory.mutex);
  target_ = std::string(scheme) + std::to_string(++directory.made);
  directory.channels.emplace(target_, this);
}

Channel::~Channel() {
  Directory& directory = channel_directory();
  const std::lock_guard lock(directory.mutex);
  directory.channels.erase(target_);
}

std::vector<const Connector*> library_connectors() {
  constexpr std::string_view batches = "columns";
  return {new LibraryConnector(channel_scheme, batches), new LibraryConnector(table_scheme, batches),
          new LibraryConnector(frame_scheme, arrow::format_name)};
}

}  // namespace cleave::io
