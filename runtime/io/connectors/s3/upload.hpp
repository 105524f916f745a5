#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "runtime/io/connectors/s3/location.hpp"
#include "runtime/io/drafts/draft.hpp"
#include "runtime/io/system.hpp"

// S3's calls on multipart uploads. Each retries, and throws an http::Failure.
namespace cleave::io::s3 {

/// S3 takes up to 10,000 parts, of 5 MiB to 5 GiB but for the last. These reach past its largest object of 5 TiB.
inline constexpr Units part_units{.bytes = std::uint64_t{8} << 20, .doubles_every = 1000, .whole = true};

struct Upload {
  Location object;
  std::string id{};
  std::string mark{};  ///< Random. The object that the upload becomes has it as metadata.
};

/// ETags, by the parts' numbers from 1.
using Parts = std::map<std::uint64_t, std::string>;

/// The ids of those that are open for this very object. None if the server will not tell.
std::set<std::string> open_uploads(const Location& object);

/// Aborts any other upload that its own attempts have opened, which is one that is not `earlier`.
Upload start_upload(const Location& object, const std::set<std::string>& earlier);

/// Gives its ETag.
std::string upload_part(const Upload& upload, std::uint64_t number, std::string_view bytes, const Event* stop);

/// Makes the object. The server refuses if a part is no longer the one with that ETag.
void complete_upload(const Upload& upload, const Parts& parts);

[[nodiscard]] bool is_open(const Upload& upload);
/// Whether the object is the one that this upload became.
[[nodiscard]] bool was_completed(const Upload& upload);

/// Warns if it fails.
void abort_upload(const Upload& upload);

/// 128 random bits, in hexadecimal.
std::string random_mark();

}  // namespace cleave::io::s3
