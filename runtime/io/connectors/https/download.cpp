#include "runtime/io/connectors/https/download.hpp"

#include <fmt/format.h>

#include <algorithm>
#include "runtime/io/crc.hpp"

namespace cleave::io::http {
namespace {

/// Where a response's body lies in its file.
struct Coverage {
  std::optional<std::uint64_t> begin{};
  std::optional<std::uint64_t> size{};  ///< Of the file.
};

Coverage coverage_of(const Response& response) {
  if (response.status != status::partial_content && response.status != status::range_not_satisfiable) {
    return {0, parse_number(response.header("content-length"))};
  }
  // As `bytes 0-99/1234`.
  const std::string range = response.header("content-range");
  const std::size_t first = range.find(' ') + 1;
  return {parse_number(range.substr(first, range.find('-') - first)), parse_number(range.substr(range.find('/') + 1))};
}

}  // namespace

std::string bare_etag(std::string_view etag) {
  if (etag.starts_with("W/")) return {};
  if (etag.size() >= 2 && etag.starts_with('"') && etag.ends_with('"')) etag = etag.substr(1, etag.size() - 2);
  return std::string(etag);
}

void require_tag(const Request& request, const Response& response) {
  if (request.service.tags_files && response.header("etag").empty()) {
    throw Failure(request, {"the server's answer has no ETag", true});
  }
}

Version find_version(Request request) {
  request.headers.emplace_back("Range: bytes=0-0");
  return Retries(request, nullptr).run([&] {
    Transfer transfer(request, nullptr);
    const Response& response = transfer.head();
    // Only an empty file lacks that byte.
    if (response.status == status::range_not_satisfiable) return Version{.size = 0, .etag = "empty", .ranges = true};
    if (!response.succeeded()) transfer.finish();
    require_tag(request, response);
    Version version{coverage_of(response).size, bare_etag(response.header("etag"))};
    // A file that was changed in this very second may change again without a trace.
    const std::string modified = response.header("last-modified");
    if (version.etag.empty() && modified != response.header("date")) version.modified = modified;
    version.ranges = response.status == status::partial_content && version.size && version.pinned();
    if (!version.pinned()) version.size.reset();
    return version;
  });
}

Download::Download(Request request, Version version, std::uint64_t begin, std::optional<std::uint64_t> end,
                   const Event* stop)
    : request_(std::move(request)), version_(std::move(version)), at_(begin), end_(version_.size), stop_(stop) {
  if (end) end_ = std::min(*end, end_.value_or(*end));
}

std::optional<std::size_t> Download::read(std::span<char> to, Deadline deadline) {
  if (end_ && at_ >= *end_) return 0;
  if (end_) to = to.first(std::min<std::uint64_t>(to.size(), *end_ - at_));
  while (true) {
    // Starting a transfer takes longer than any deadline allows.
    if (!transfer_ && deadline) return {};
    try {
      if (!transfer_) start();
      const std::optional<std::size_t> got = transfer_.value().read(to, deadline);
      if (got == 0 && end_) throw Failure(request_, {"the server ended its answer early", true});
      if (got.value_or(0) == 0) return got;
      if (!version_.pinned()) crc_ = crc_of({to.data(), *got}, crc_);
      at_ += *got;
      retries_.forgive();
      return got;
    } catch (const Failure& failure) {
      transfer_.reset();
      retries_.after(failure);
    }
  }
}

void Download::start() {
  request_.headers.clear();
  if (version_.ranges) request_.headers.push_back(fmt::format("Range: bytes={}-{}", at_, end_.value() - 1));
  if (!version_.etag.empty()) request_.headers.push_back(fmt::format("If-Match: \"{}\"", version_.etag));
  Transfer& transfer = transfer_.emplace(request_, stop_);
  const Response& response = transfer.head();
  if (response.status == status::precondition_failed || response.status == status::range_not_satisfiable) {
    fail_changed();
  }
  if (!response.succeeded()) transfer.finish();
  require_tag(request_, response);
  // A server may ignore the condition, or the range.
  const Coverage coverage = coverage_of(response);
  if ((!version_.etag.empty() && bare_etag(response.header("etag")) != version_.etag) ||
      (!version_.modified.empty() && response.header("last-modified") != version_.modified) ||
      (version_.size && coverage.size && coverage.size != version_.size)) {
    fail_changed();
  }
  if (!coverage.begin || *coverage.begin > at_) {
    throw Failure(request_, {"the server sent another range than the one that was asked for"});
  }
  skip(at_ - *coverage.begin);
}

/// With nothing else to tell versions apart, the bytes that come again must be those that came before.
void Download::skip(std::uint64_t bytes) {
  constexpr std::uint64_t piece_bytes = 256 << 10;
  std::string piece(std::min(bytes, piece_bytes), '\0');
  std::uint32_t crc = 0;
  while (bytes != 0) {
    const std::size_t got = transfer_.value().read({piece.data(), std::min(bytes, piece_bytes)}).value_or(0);
    if (got == 0) fail_changed();
    if (!version_.pinned()) crc = crc_of({piece.data(), got}, crc);
    bytes -= got;
  }
  if (crc != crc_) fail_changed();
}

void Download::fail_changed() const {
  throw RunError(request_.name +
                 ": error: the file was replaced or changed while it was being read; run the job again");
}

}  // namespace cleave::io::http
