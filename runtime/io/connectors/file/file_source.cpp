#include "runtime/io/connectors/file/file_source.hpp"

#include <algorithm>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/codecs/codec.hpp"
#include "runtime/io/connectors/file/glob.hpp"
#include "runtime/io/connectors/file/optional_fields.hpp"
#include "runtime/io/queued_source.hpp"
#include "runtime/io/split_writer.hpp"
#include "runtime/io/zone_option.hpp"

namespace cleave::io {
namespace {

void split_file(const SourceRequest& request, const std::string& path, OpenFile file, const Cursor& from,
                SplitQueue& queue, SplitWriter::Goal goal) {
  SplitWriter writer(request, path, file, from, queue, goal);
  choose_file_format(request.address, path).split(writer);
  if (file.stored) file.stored->require_unchanged();
}

void check_files(const SourceRequest& request, const std::vector<std::string>& files) {
  const Address& address = request.address;
  const std::vector<const FileFormat*> formats = formats_of_files(address, files);
  std::pair<const FileFormat*, std::string_view> checked;
  for (const std::string& file : files) {
    // Files of one format and one folder fare alike.
    const std::pair kind(&choose_file_format(address, file), std::string_view(file).substr(0, file.rfind('/') + 1));
    if (std::exchange(checked, kind) == kind) continue;
    kind.first->check_fields(address, fields_held_by(address, request.fields, file));
    check_source_options(*kind.first, address, file, formats);
  }
}

/// Goes through the files of an input. It splits those that it must, and gathers in bundles those that shards can.
class Splitter {
 public:
  Splitter(const Storage& storage, const SourceRequest& request, std::size_t files, SplitQueue& queue)
      : storage_(storage), request_(request), files_(files), queue_(queue) {}

  void add(const std::string& path, const Cursor& from) {
    const bool bundles = request_.splitting == Splitting::Bundles && !request_.address.live();
    std::optional<WholeFile> whole = bundles ? storage_.find(request_.address, path) : std::nullopt;
    if (whole) whole->from = from;
    if (whole && (!is_stored_plainly(request_.address, path) || whole->bytes == 0 ||
                  (files_ > 1 && whole->bytes <= suitable_bytes(whole->bytes)))) {
      return bundle(std::move(*whole));
    }
    finish_bundle();
    try {
      OpenFile file = storage_.open(request_.address, path, queue_.end(), queue_.stop());
      file.range_bytes = std::max(file.range_bytes, suitable_bytes(file.plain_bytes));
      split_file(request_, path, std::move(file), from, queue_,
                 whole ? SplitWriter::Goal::Ranges : SplitWriter::Goal::Splits);
    } catch (const SplitWriter::Declined&) {
      bundle(std::move(whole).value());
    }
  }

  void finish_bundle() {
    // What a file unpacks to is only a guess, and a bundle is at its best as one piece.
    constexpr std::uint64_t small_piece_bytes = 4 * usual_split_bytes;
    weight_ = 0;
    if (!small_.empty()) push({std::exchange(small_, {}), small_piece_bytes, true});
  }

 private:
  /// The bytes for one split if all the input's files have this size, so that every shard gets some of a small input.
  [[nodiscard]] std::uint64_t share_of(std::uint64_t file_bytes) const {
    constexpr std::uint64_t fewest_splits = 32;
    return std::min(file_bytes * files_ / fewest_splits, usual_split_bytes);
  }

  [[nodiscard]] std::uint64_t suitable_bytes(std::uint64_t file_bytes) const {
    constexpr std::uint64_t least_split_bytes = std::uint64_t{64} << 10;
    return std::max(share_of(file_bytes), least_split_bytes);
  }

  void bundle(WholeFile file) {
    constexpr std::uint64_t usual_packing = 4;
    // Opening a file costs about as much as parsing so many bytes.
    constexpr std::uint64_t opening_bytes = std::uint64_t{4} << 10;
    const std::uint64_t bytes = file.bytes * (codec_of(file.name) != nullptr ? usual_packing : 1);
    if (bytes == 0 || bytes > suitable_bytes(bytes)) {
      finish_bundle();
      return push({{std::move(file)}, suitable_bytes(bytes), false});
    }
    const std::uint64_t weight = bytes + opening_bytes;
    if (weight_ + weight > share_of(weight)) finish_bundle();
    weight_ += weight;
    small_.push_back(std::move(file));
  }

  void push(Bundle bundle) {
    bundle.zone = zone_rules_of(request_.address);
    Split split;
    split.bundle = std::move(bundle);
    queue_.push(std::move(split));
  }

  const Storage& storage_;
  const SourceRequest& request_;
  std::size_t files_;
  SplitQueue& queue_;
  std::vector<WholeFile> small_;  ///< The bundle in hand.
  std::uint64_t weight_ = 0;      ///< Of that.
};

}  // namespace

std::unique_ptr<Source> open_file_source(const Storage& storage, const SourceRequest& request,
                                         std::vector<std::string> files, Wake wake) {
  const Cursor from = request.from.value_or(Cursor::numbered(std::ranges::is_sorted(files) ? 0 : cursor_by_number));
  const std::uint64_t first = from.number() & cursor_by_number;
  if (first == 0) std::ranges::sort(files);
  check_files(request, files);
  Producer producer = [&storage, request, from, first, files = std::move(files)](SplitQueue& queue) {
    require_optional_fields(storage, request, files, queue);
    Splitter splitter(storage, request, files.size(), queue);
    for (Cursor at = from; at.number() - first < files.size(); at = Cursor::numbered(at.number() + 1)) {
      splitter.add(files[at.number() - first], at);
    }
    splitter.finish_bundle();
  };
  return make_queued_source(request, std::move(producer), std::move(wake));
}

std::unique_ptr<Source> open_bundle(SourceRequest request, std::vector<WholeFile> files, Wake wake) {
  const Storage* const storage = storage_of(request.address.target());
  ensure(storage != nullptr, "a bundle is of stored files");
  request.splitting = Splitting::Bytes;
  Producer producer = [storage, request, files = std::move(files)](SplitQueue& queue) {
    for (const WholeFile& file : files) {
      OpenFile opened = storage->open_found(request.address, file, queue.end(), queue.stop());
      if (request.hashes) opened.hashed_bytes = file.bytes;
      split_file(request, file.name, std::move(opened), file.from, queue, SplitWriter::Goal::Splits);
    }
  };
  return make_queued_source(request, std::move(producer), std::move(wake));
}

}  // namespace cleave::io
