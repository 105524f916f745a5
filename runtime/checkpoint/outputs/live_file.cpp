#include "runtime/checkpoint/outputs/live_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "runtime/checkpoint/stored.hpp"

namespace cleave::checkpoint {
namespace {

constexpr std::size_t opening_bytes = 65536;

/// Gives the end of the last whole record, or nothing if there is no such file. The bytes of a record that a crash tore
/// never reached the output.
std::optional<std::uint64_t> read_openings(const std::filesystem::path& path, std::vector<std::string>& openings) {
  std::optional<std::uint64_t> end;
  try {
    RecordReader reader(path);
    for (end = reader.offset(); const auto opening = reader.next(); end = reader.offset()) openings.push_back(*opening);
  } catch (const Damaged&) {
    return end;
  }
  return end;
}

}  // namespace

LiveFile::LiveFile(const io::SinkRequest& request, const std::string& stem, bool resume, bool replaces)
    : file_(request, [this](Generation generation) { note(std::move(generation)); }),
      rotations_name_(stem + "-rotations"),
      end_name_(stem + "-end") {
  const std::optional<std::uint64_t> keep = resume ? read_openings(stem + "-openings", openings_) : std::nullopt;
  openings_writer_.emplace(stem + "-openings", keep);
  if (replaces && !keep) note_opening(file_.read_start(opening_bytes));
  std::vector<std::string> records;
  if (resume) rotations_end_ = read_openings(rotations_name_, records);
  for (const std::string& record : records) {
    remember(decode_in(rotations_name_, [&] { return transport::decode_tagged<Generation>(record); }));
  }
}

void LiveFile::go_back(std::uint64_t length, std::optional<std::uint32_t> crc) {
  const bool has_written = file_.length() != 0;
  file_.follow();
  rotated_.reset();
  keep_added_since_end(length);
  if (go_back_to_addition(length)) return;
  const auto later = std::ranges::lower_bound(generations_, std::max<std::uint64_t>(length, 1), {}, &Generation::base);
  const Generation& saved = *std::prev(later);
  const std::uint64_t size = length - saved.base + saved.kept;
  const bool is_last = later == generations_.end();
  if (length != 0 && file_.cut_back(length, size, crc, has_written && is_last)) {
    if (!is_last) note(saved);
    return;
  }
  if (!take_successor(length)) {
    throw RunError(file_.path() +
                   (length == 0 ? ": error: `--resume` would empty this file, which the job in the checkpoint folder "
                                  "did not write; move it away, or name another file"
                                : ": error: the file does not start with what the job had written at the checkpoint; "
                                  "put that back, or move this one away"));
  }
  if (length == 0) return;
  if (!has_written && is_last) warn(file_.path() + ": the file has been moved away or emptied, so it starts anew");
  if (crc && file_.is_plain()) rotated_ = RotatedRows::find(file_.path(), size, *crc);
}

void LiveFile::note_end() const {
  const std::optional<Generation> end = file_.exact_end();
  if (!end) return;
  RecordWriter writer(end_name_);
  writer.append(transport::encode_tagged(*end));
  writer.sync();
}

void LiveFile::keep_added_since_end(std::uint64_t length) {
  std::vector<std::string> records;
  if (!read_openings(end_name_, records)) return;
  for (const std::string& record : records) {
    const auto end = decode_in(end_name_, [&] { return transport::decode_tagged<Generation>(record); });
    if (!file_.goes_on_after(end)) continue;
    if (end.base != length || !file_.is_plain()) {
      throw RunError(fmt::format(
          "{}: error: something was added to this file after the job's {} bytes, and `--resume` would cut it off; take "
          "that out, or move the file away",
          file_.path(), end.kept));
    }
    warn(file_.path() + ": text was added while the job was stopped, so its rows go on after that");
    file_.keep_all(length);
  }
  // After a crash, the job's own next rows must not be taken for another's.
  std::error_code error;
  std::filesystem::remove(end_name_, error);
  if (error) throw RunError(end_name_ + ": error: cannot remove it: " + error.message());
  io::sync_to_disk(std::filesystem::path(end_name_).parent_path());
}

bool LiveFile::go_back_to_addition(std::uint64_t length) {
  // The size that the file would have had at a generation's start, if only the job had touched it.
  const auto own_size = [this](std::size_t index) -> std::uint64_t {
    return index == 0 ? 0 : generations_[index].base - generations_[index - 1].base + generations_[index - 1].kept;
  };
  std::size_t first = std::ranges::lower_bound(generations_, length, {}, &Generation::base) - generations_.begin();
  const std::size_t next = first;
  while (first < generations_.size() && generations_[first].kept <= own_size(first)) ++first;
  for (std::size_t left = generations_.size(); left > first; --left) {
    const Generation kept = generations_[left - 1];
    if (kept.kept == 0 || !file_.cut_back(length, kept.kept, kept.kept_crc)) continue;
    const std::uint64_t again = generations_[first].base - length;
    if (first == next && length != 0 && again != 0 && file_.is_plain()) {
      rotated_ = RotatedRows::between(file_.path(), own_size(first) - again, own_size(first));
    }
    note({length, kept.kept, kept.kept_crc});
    return true;
  }
  return false;
}

bool LiveFile::take_successor(std::uint64_t length) {
  const std::string start = file_.read_start(opening_bytes);
  // A crash may have cut the first write short.
  const auto fits = [&](const std::string& own) {
    return !own.empty() && (start.starts_with(own) || own.starts_with(start));
  };
  bool is_own = start.empty() || (length == 0 && std::ranges::any_of(openings_, fits));
  for (std::size_t left = generations_.size(); left != 0; --left) {
    const Generation& generation = generations_[left - 1];
    if (is_own || generation.base < length) break;
    if (generation.kept != 0 && file_.cut_back(length, generation.kept, generation.kept_crc)) {
      note({length, generation.kept, generation.kept_crc});
      return true;
    }
    is_own = fits(generation.opening);
  }
  if (is_own) file_.start_anew(length);
  return is_own;
}

void LiveFile::write(std::string rows) {
  if (rotated_ && !rotated_->take_from(rows)) rotated_.reset();
  file_.write(std::move(rows));
}

void LiveFile::note_opening(std::string_view bytes) {
  const std::string_view opening = bytes.substr(0, opening_bytes);
  if (opening.empty() || std::ranges::count(openings_, opening) != 0) return;
  openings_writer_->append(opening);
  openings_writer_->sync();
  openings_.emplace_back(opening);
}

void LiveFile::note(Generation generation) {
  if (generation.base == 0 && generation.kept == 0) {
    note_opening(std::exchange(generation.opening, {}));
    if (!rotations_end_) return;
  }
  generation.opening.resize(std::min(generation.opening.size(), opening_bytes));
  RecordWriter writer(rotations_name_, rotations_end_);
  writer.append(transport::encode_tagged(generation));
  writer.sync();
  if (!rotations_end_) io::sync_to_disk(std::filesystem::path(rotations_name_).parent_path());
  rotations_end_ = writer.size();
  remember(std::move(generation));
}

/// The job has gone back past any generation that does not begin before this one.
void LiveFile::remember(Generation generation) {
  std::erase_if(generations_, [&](const Generation& other) { return other.base >= generation.base; });
  generations_.push_back(std::move(generation));
}

}  // namespace cleave::checkpoint
