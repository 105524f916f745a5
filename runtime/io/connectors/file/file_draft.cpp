#include "runtime/io/connectors/file/file_draft.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstdlib>

#include "runtime/io/connectors/file/file_writer.hpp"
#include "runtime/io/connectors/file/hidden_names.hpp"
#include "runtime/io/connectors/file/outlets.hpp"
#include "runtime/io/crc.hpp"
#include "transport/tagged.hpp"

namespace cleave::io {

FileDraft::FileDraft(DraftFile& file, const Sharing& sharing, const Resumption* resumption)
    : file_(file), address_{.name = file.name(), .kept = resumption != nullptr} {
  if (resumption != nullptr) {
    if (!resumption->stem.empty()) folder_prefix_ = std::filesystem::absolute(resumption->stem + "-draft-");
    take_up(sharing.kept);
  }
  if (sharing.pages) {
    address_.units = *sharing.pages;
    address_.place = file_.reveal();
    return;
  }
  address_.token = token_of(file_.descriptor().path());
  if (address_.token.empty()) return;
  std::error_code error;
  address_.place = fmt::format("/proc/{}/fd/{}", std::filesystem::read_symlink("/proc/self", error).native(),
                               file_.descriptor().get());
}

void FileDraft::take_up(const std::string& stored) {
  const Kept kept = stored.empty() ? Kept() : transport::decode_tagged<Kept>(stored);
  const std::vector<std::string> earlier = earlier_files(kept.prefix);
  if (!kept.stretches.empty()) {
    // A job that was killed as it ended has put its file in place already.
    if (std::ranges::none_of(earlier, [&](const std::string& path) { return copy_from(path, kept.stretches); }) &&
        !copy_from(file_.target(), kept.stretches)) {
      throw RunError(
          fmt::format("{}*: error: the rows of {} that were written before the checkpoint are damaged or missing, so "
                      "the job cannot be resumed; restore the file, or remove the checkpoint folder to start over",
                      kept.prefix.empty() ? folder_prefix_ : kept.prefix, file_.name()));
    }
    for (const Stretch& stretch : kept.stretches) add(stretch);
    std::ignore = keep();
    sync();
  }
  for (const std::string& path : earlier) ::unlink(path.c_str());
}

std::vector<std::string> FileDraft::earlier_files(const std::string& prefix) const {
  std::vector<std::string> paths;
  for (const std::string& start : {folder_prefix_, file_.prefix(), prefix == file_.prefix() ? "" : prefix}) {
    if (!start.empty()) std::ranges::move(paths_under(start), std::back_inserter(paths));
  }
  std::erase(paths, file_.hidden());
  return paths;
}

/// False if the file does not hold those bytes.
bool FileDraft::copy_from(const std::string& path, const std::vector<Stretch>& stretches) {
  const Descriptor from(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  Writeback writeback;
  return from && std::ranges::all_of(stretches, [&](const Stretch& stretch) {
           std::uint64_t offset = stretch.offset;
           std::uint32_t crc = 0;
           read_pieces(from, path, offset, offset + stretch.size, [&](std::string_view piece) {
             write_at(file_.descriptor(), file_.name(), piece, offset);
             writeback.reach(file_.descriptor(), offset += piece.size());
             crc = crc_of(piece, crc);
             copied_bytes_ += piece.size();
           });
           return offset == stretch.offset + stretch.size && crc == stretch.crc;
         });
}

std::unique_ptr<DraftWriter> FileDraft::open_writer() { return open_file_writer(address_, file_.descriptor()); }

void FileDraft::take(std::vector<Receipt> receipts) {
  for (const Receipt& receipt : receipts) {
    const Stretch stretch{receipt.offset, receipt.size,
                          static_cast<std::uint32_t>(std::strtoul(receipt.tag.c_str(), nullptr, 10))};
    if (&receipt == receipts.data() && receipt.size <= witness_bytes) witnesses_.push_back(stretch);
    if (address_.kept) add(stretch);
  }
}

void FileDraft::add(Stretch stretch) {
  const auto join = [](Stretch& first, const Stretch& second) {
    first.crc = static_cast<std::uint32_t>(crc32_combine(first.crc, second.crc, static_cast<z_off_t>(second.size)));
    first.size += second.size;
  };
  if (const auto after = written_.extract(stretch.offset + stretch.size)) join(stretch, after.mapped());
  if (const auto next = written_.lower_bound(stretch.offset); next != written_.begin()) {
    Stretch& before = std::prev(next)->second;
    if (before.offset + before.size == stretch.offset) return join(before, stretch);
  }
  written_.emplace(stretch.offset, stretch);
}

/// A host may see the launcher's files and yet write to copies of its own, as through an overlay or a syncing tool.
void FileDraft::end(std::uint64_t size) {
  const auto is_there = [&](const Stretch& witness) {
    std::string bytes(witness.size, '\0');
    bytes.resize(read_at(file_.descriptor(), file_.name(), bytes.data(), bytes.size(), witness.offset));
    return crc_of(bytes) == witness.crc;
  };
  if (file_.size() != size || !std::ranges::all_of(witnesses_, is_there)) fail_copied_folder(file_.name());
  if (file_.overwrites()) copied_bytes_ += size;
}

std::string FileDraft::keep() {
  // The checkpoint folder may be open to people who cannot reach the output.
  file_.make_private();
  if (kept_as_.empty() && !folder_prefix_.empty()) kept_as_ = file_.link_under(folder_prefix_);
  if (kept_as_.empty()) {
    kept_as_ = file_.reveal();
    if (kept_as_.empty()) fail_system(file_.name(), "write");
    file_.leave_name();
  }
  Kept kept{kept_as_ == file_.hidden() ? file_.prefix() : ""};
  kept.stretches.reserve(written_.size());
  for (const auto& [offset, stretch] : written_) kept.stretches.push_back(stretch);
  return transport::encode_tagged(kept);
}

void FileDraft::sync() {
  sync_to_disk(file_.descriptor(), file_.name());
  if (!kept_as_.empty()) sync_to_disk(std::filesystem::path(kept_as_).parent_path());
}

void FileDraft::forget() const {
  if (!kept_as_.empty()) ::unlink(kept_as_.c_str());
}

}  // namespace cleave::io
