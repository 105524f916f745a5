#include "runtime/io/connectors/s3/upload_outlet.hpp"

#include <cereal/types/map.hpp>

#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/connectors/s3/upload.hpp"
#include "transport/wire.hpp"

namespace cleave::io::s3 {
namespace {

std::uint64_t part_number(std::uint64_t offset) { return part_units.at(offset).number + 1; }

/// Without an upload's id it writes nothing, since the object is whole already.
class PartWriter final : public DraftWriter {
 public:
  explicit PartWriter(Upload upload) : upload_(std::move(upload)) {}

  void write(std::uint64_t offset, std::string_view bytes) override {
    const std::string etag = upload_.id.empty() ? "" : upload_part(upload_, part_number(offset), bytes, nullptr);
    receipts_.push_back({offset, bytes.size(), etag});
  }

  std::vector<Receipt> flush() override { return std::exchange(receipts_, {}); }

 private:
  Upload upload_;
  std::vector<Receipt> receipts_;
};

/// What a checkpoint stores of a draft.
struct KeptUpload {
  std::string object;
  std::string id;
  std::string mark;
  Parts parts;
  void serialize(auto& archive) { archive(object, id, mark, parts); }
};

/// Attempts that go on from a checkpoint share its upload. A part that a writer of an earlier one sends late never gets
/// into the object, since completing it names each part's ETag.
class UploadOutlet final : public Outlet, public Draft {
 public:
  UploadOutlet(const Location& object, bool resumable)
      : resumable_(resumable), earlier_(open_uploads(object)), upload_(start_upload(object, earlier_)) {}
  UploadOutlet(const UploadOutlet&) = delete;
  UploadOutlet& operator=(const UploadOutlet&) = delete;

  ~UploadOutlet() override {
    if (!kept_) abandon();
  }

  void write(std::string_view bytes, const Event& stop) override {
    while (!bytes.empty()) {
      const std::uint64_t room = part_units.at(size_).end - size_;
      const std::string_view piece = bytes.substr(0, room);
      part_ += piece;
      size_ += piece.size();
      bytes.remove_prefix(piece.size());
      if (piece.size() == room) send_part(stop);
    }
  }

  /// An upload needs a part, even if it is empty.
  void finish(const Event& stop) override {
    if (!whole_ && (!part_.empty() || size_ == 0)) send_part(stop);
    part_.shrink_to_fit();
  }

  void commit() override {
    if (!whole_) {
      const std::uint64_t count = size_ == 0 ? 1 : part_number(size_ - 1);
      ensure(parts_.size() == count && parts_.rbegin()->first == count, "an upload has each of its parts");
      complete_upload(upload_, parts_);
      whole_ = true;
    }
    if (!resumable_) return;
    earlier_.erase(upload_.id);
    for (const std::string& id : earlier_) abort_upload({upload_.object, id});
  }

  Draft* share_draft(const Sharing& sharing) override {
    if (!sharing.kept.empty()) {
      go_on_from(transport::decode<KeptUpload>(sharing.kept));
    } else if (shared_) {
      abandon();
      upload_ = start_upload(upload_.object, earlier_);
      parts_.clear();
      kept_ = whole_ = false;
    }
    shared_ = true;
    return this;
  }

  [[nodiscard]] DraftAddress address() const override {
    const std::string place = upload_.object.text();
    return {.name = place, .place = place, .token = whole_ ? "" : upload_.id, .units = part_units, .kept = resumable_};
  }

  [[nodiscard]] std::unique_ptr<DraftWriter> open_writer() override { return open_part_writer(address()); }

  void take(std::vector<Receipt> receipts) override {
    for (Receipt& receipt : receipts) parts_[part_number(receipt.offset)] = std::move(receipt.tag);
  }

  void end(std::uint64_t size) override { size_ = size; }

  [[nodiscard]] std::string keep() override {
    kept_ = true;
    return transport::encode(KeptUpload{upload_.object.text(), upload_.id, upload_.mark, parts_});
  }

 private:
  void send_part(const Event& stop) {
    const std::uint64_t number = part_number(size_ - part_.size());
    parts_[number] = upload_part(upload_, number, part_, &stop);
    part_.clear();
  }

  void abandon() const {
    if (!whole_) abort_upload(upload_);
  }

  void go_on_from(KeptUpload kept) {
    const std::string name = upload_.object.text();
    if (kept.object != name) {
      throw ProgramError(name + ": error: the checkpoint has uploaded a part of this output to " + kept.object +
                         "; resume with that, or remove the checkpoint folder to start over");
    }
    parts_ = std::move(kept.parts);
    if (kept.id == upload_.id) return;
    const Upload older{upload_.object, std::move(kept.id), std::move(kept.mark)};
    // The job may have been lost between completing the upload and recording that it had finished.
    const bool whole = was_completed(older);
    if (!whole && !is_open(older)) {
      throw RunError(name +
                     ": error: the upload that the checkpoint goes on with has been aborted; remove the checkpoint "
                     "folder to start over");
    }
    abandon();
    upload_ = older;
    whole_ = whole;
    kept_ = true;
  }

  const bool resumable_;
  std::set<std::string> earlier_;  ///< The uploads of this object that were open before.
  Upload upload_;
  Parts parts_;
  std::uint64_t size_ = 0;
  std::string part_;  ///< The bytes from `write` that are not yet sent.
  bool shared_ = false;
  bool kept_ = false;
  bool whole_ = false;  ///< The upload has become the object.
};

}  // namespace

std::unique_ptr<Outlet> open_upload_outlet(const Location& object, bool resumable) {
  return std::make_unique<UploadOutlet>(object, resumable);
}

std::unique_ptr<DraftWriter> open_part_writer(const DraftAddress& address) {
  return std::make_unique<PartWriter>(Upload{Location::parse(address.place), address.token});
}

}  // namespace cleave::io::s3
