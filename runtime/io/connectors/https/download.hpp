#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "runtime/io/connectors/https/transfer.hpp"

namespace cleave::io::http {

/// One version of a file on a server.
struct Version {
  std::optional<std::uint64_t> size{};
  std::string etag{};      ///< A strong one, without its quotes, or empty.
  std::string modified{};  ///< Its `Last-Modified`, if it has no `etag` and that tells versions apart.
  bool ranges = false;     ///< It is `pinned`, its size is known, and the server gives ranges of it.
  void serialize(auto& archive) { archive(size, etag, modified, ranges); }

  /// Whether another version would be noticed.
  [[nodiscard]] bool pinned() const { return !etag.empty() || !modified.empty(); }
};

/// Empty for a weak one.
std::string bare_etag(std::string_view etag);

/// Throws a Failure if the service `tags_files`, and the response has no tag.
void require_tag(const Request& request, const Response& response);

/// Asks for the first byte, since a signed address may allow no HEAD.
Version find_version(Request request);

/// Bytes of one version of a file, in order. A transfer that fails is taken up where it stopped.
class Download {
 public:
  /// Without an `end`, to the end of the file. Only a version with `ranges` may have one, or a `begin` other than 0.
  Download(Request request, Version version, std::uint64_t begin, std::optional<std::uint64_t> end, const Event* stop);

  /// As for a ByteStream. Throws a RunError if the file has changed, or the attempts are spent.
  std::optional<std::size_t> read(std::span<char> to, Deadline deadline = {});

 private:
  void start();
  void skip(std::uint64_t bytes);
  [[noreturn]] void fail_changed() const;

  Request request_;
  Version version_;
  std::uint64_t at_;
  std::optional<std::uint64_t> end_;
  const Event* stop_;
  Retries retries_{request_, stop_};
  std::uint32_t crc_ = 0;  ///< Of the bytes so far, if the version is not pinned.
  std::optional<Transfer> transfer_;
};

}  // namespace cleave::io::http
