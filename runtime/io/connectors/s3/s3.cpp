#include "runtime/io/codecs/packed_streams.hpp"
#include "runtime/io/connectors/s3/account.hpp"
#include "runtime/io/connectors/s3/bucket_store.hpp"
#include "runtime/io/connectors/s3/matching.hpp"
#include "runtime/io/connectors/s3/partition_prefix.hpp"
#include "runtime/io/connectors/s3/upload_outlet.hpp"
#include "runtime/io/queued_sink.hpp"

namespace cleave::io {
namespace {

/// Objects of Amazon S3, or of a server that speaks its protocol.
class S3Connector final : public http::RemoteStorage {
 public:
  S3Connector()
      : RemoteStorage({.scheme = s3::scheme,
                       .remote = true,
                       .variables = s3::account_variables(),
                       .file_variables = {s3::authorities_variable}}) {}

  [[nodiscard]] std::optional<SinkClaim> check_sink(const SinkRequest& request) const override {
    const Address address(request.address);
    if (const auto pattern = pattern_of(request)) {
      if (pattern->folder() == s3::scheme) address.refuse("a column cannot name the bucket");
      return SinkClaim{s3::Location::parse(pattern->folder()).text() + pattern->below(), "path"};
    }
    const s3::Location object = s3::Location::parse(target_of(request));
    if (object.key.empty() || object.key.ends_with('/')) {
      address.refuse(
          "S3 cannot make a folder of parts appear whole; name one object, which the shards upload together");
    }
    if (request.grows) address.refuse("a live job cannot write an object, which appears only at the end; name a file");
    return SinkClaim{object.text(), "object"};
  }

  [[nodiscard]] std::unique_ptr<Sink> open_sink(SinkGroup& group, std::size_t index) const override {
    const SinkRequest& request = group.requests[index];
    if (const auto pattern = pattern_of(request)) {
      return make_partition_sink(group, index, *pattern,
                                 s3::open_partition_prefix(*pattern, request.resumption.has_value()));
    }
    const s3::Location object = s3::Location::parse(target_of(request));
    std::unique_ptr<Outlet> outlet = s3::open_upload_outlet(object, request.resumption.has_value());
    outlet = pack_as_named(object.key, std::move(outlet), false);
    Framing framing = framing_of(request);
    if (framing.heading) outlet = put_heading(std::move(outlet), framing.heading);
    return make_queued_sink(group, index, std::move(outlet), Frame(std::move(framing)));
  }

  [[nodiscard]] std::unique_ptr<DraftWriter> open_draft(const DraftAddress& address) const override {
    return s3::open_part_writer(address);
  }

  [[nodiscard]] std::unique_ptr<FileStore> open_store(const std::string& place) const override {
    return s3::open_bucket_store(place);
  }

 private:
  [[nodiscard]] const http::Service& service() const override { return s3::account().service; }

  [[nodiscard]] http::RemoteFiles find_files(const Address& address) const override {
    return s3::find_objects(address.target());
  }
};

}  // namespace

std::vector<const Connector*> s3_connectors() { return {new S3Connector}; }

}  // namespace cleave::io
