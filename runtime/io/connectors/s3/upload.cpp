#include "runtime/io/connectors/s3/upload.hpp"

#include <fmt/format.h>

#include "runtime/io/connectors/s3/objects.hpp"
#include "runtime/io/random_digits.hpp"

namespace cleave::io::s3 {
namespace {

constexpr const char* mark_header = "x-amz-meta-cleave-upload";

bool lacks_upload(const http::Failure& failure) { return failure.fault.code == "NoSuchUpload"; }

/// The server answered, and will not do it.
bool is_refusal(const http::Failure& failure) { return failure.fault.status != 0 && !failure.fault.transient; }

}  // namespace

std::string random_mark() { return random_digits() + random_digits(); }

std::set<std::string> open_uploads(const Location& object) try {
  Query query{{"uploads", ""}, {"prefix", object.key}};
  std::set<std::string> ids;
  while (true) {
    http::Request request = request_for({object.bucket}, "GET", "write", query);
    request.name = object.text();
    const Element page = call(request, "ListMultipartUploadsResult").document;
    const std::size_t known = ids.size();
    for (const Element& entry : page.children) {
      if (entry.name == "Upload" && entry.text_of("Key") == object.key) ids.insert(entry.text_of("UploadId"));
    }
    // The object's own come before those of longer keys.
    if (page.text_of("IsTruncated") != "true" || ids.size() == known) return ids;
    query["key-marker"] = page.text_of("NextKeyMarker");
    query["upload-id-marker"] = page.text_of("NextUploadIdMarker");
  }
} catch (const http::Failure& failure) {
  if (!is_refusal(failure)) throw;
  return {};
}

Upload start_upload(const Location& object, const std::set<std::string>& earlier) {
  Upload upload{.object = object, .mark = random_mark()};
  http::Request request = request_for(object, "POST", "write", {{"uploads", ""}});
  request.headers.push_back(fmt::format("{}: {}", mark_header, upload.mark));
  request.counted = true;
  http::Retries retries(request, nullptr);
  const auto abort_strays = [&] {
    if (!retries.repeated()) return;
    try {
      for (const std::string& id : open_uploads(object)) {
        if (id != upload.id && !earlier.contains(id)) abort_upload({object, id});
      }
    } catch (const http::Failure& failure) {
      warn(fmt::format("{}: an empty upload may be left open: {}", object.text(), failure.fault.cause));
    }
  };
  try {
    upload.id = retries.run([&] { return attempt_call(request, "InitiateMultipartUploadResult"); })
                    .document.text_of("UploadId");
  } catch (const http::Failure&) {
    abort_strays();
    throw;
  }
  abort_strays();
  if (upload.id.empty()) throw http::Failure(request, {"the server gave the upload no id"});
  return upload;
}

std::string upload_part(const Upload& upload, std::uint64_t number, std::string_view bytes, const Event* stop) {
  http::Request request =
      request_for(upload.object, "PUT", "write", {{"partNumber", std::to_string(number)}, {"uploadId", upload.id}});
  request.body = bytes;
  return call(request, "", stop).etag;
}

void complete_upload(const Upload& upload, const Parts& parts) {
  std::string list = R"(<CompleteMultipartUpload xmlns="http://s3.amazonaws.com/doc/2006-03-01/">)";
  for (const auto& [number, etag] : parts) {
    list += fmt::format(R"(<Part><PartNumber>{}</PartNumber><ETag>"{}"</ETag></Part>)", number, escape_xml(etag));
  }
  list += "</CompleteMultipartUpload>";
  http::Request request = request_for(upload.object, "POST", "write", {{"uploadId", upload.id}});
  request.body = list;
  try {
    call(request, "CompleteMultipartUploadResult");
  } catch (const http::Failure& failure) {
    if (is_refusal(failure) && !lacks_upload(failure)) throw;
    // An attempt whose answer was lost may have done it.
    try {
      if (was_completed(upload)) return;
    } catch (const http::Failure&) {
      throw RunError(fmt::format("{}; the object is either as it was, or whole", failure.what()));
    }
    throw;
  }
}

bool is_open(const Upload& upload) try {
  call(request_for(upload.object, "GET", "write", {{"uploadId", upload.id}, {"max-parts", "1"}}), "ListPartsResult");
  return true;
} catch (const http::Failure& failure) {
  if (lacks_upload(failure)) return false;
  throw;
}

bool was_completed(const Upload& upload) {
  const std::optional<http::Response> head = head_object(upload.object);
  return head && head->header(mark_header) == upload.mark;
}

void abort_upload(const Upload& upload) try {
  call(request_for(upload.object, "DELETE", "abort an upload", {{"uploadId", upload.id}}), "");
} catch (const http::Failure& failure) {
  if (lacks_upload(failure)) return;
  warn(fmt::format("{}: the upload {} is left open, and holds space until it is aborted: {}", upload.object.text(),
                   upload.id, failure.fault.cause));
}

}  // namespace cleave::io::s3
