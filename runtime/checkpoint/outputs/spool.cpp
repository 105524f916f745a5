#include "runtime/checkpoint/outputs/spool.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>

#include "runtime/checkpoint/outputs/sink_memo.hpp"

namespace cleave::checkpoint {
namespace {

constexpr const char* receipt_suffix = "-delivered";
/// No more is handed to a stream before it has delivered the rest, which bounds what a killed launcher repeats.
constexpr std::uint64_t stream_window = std::uint64_t{256} << 10;
constexpr std::uint64_t file_window = std::uint64_t{4} << 20;
constexpr std::uint64_t max_backlog = std::uint64_t{4} << 20;
constexpr std::uint64_t max_recent = 2 * max_backlog;

/// Written over and over in one piece, which lies inside one sector and so is never torn.
struct Receipt {
  std::uint64_t version = format_version;
  std::uint64_t bytes = 0;
  std::uint64_t ended = 0;
  std::uint64_t sum = 0;

  [[nodiscard]] std::string_view text() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }
  [[nodiscard]] std::uint64_t right_sum() const { return checksum(text().substr(0, offsetof(Receipt, sum))); }
};

std::string spell_receipt(Receipt receipt) {
  receipt.sum = receipt.right_sum();
  return std::string(receipt.text());
}

/// Nothing if the file ends there.
std::optional<Receipt> read_receipt(const io::Descriptor& file, const std::string& name, std::uint64_t offset) {
  Receipt receipt;
  const std::size_t size = io::read_at(file, name, reinterpret_cast<char*>(&receipt), sizeof receipt, offset);
  if (size == 0) return std::nullopt;
  if (size != sizeof receipt || receipt.sum != receipt.right_sum()) {
    throw Damaged(name, "the file does not match its checksum");
  }
  refuse_newer_format(name, receipt.version);
  return receipt;
}

}  // namespace

Spool::Spool(const std::filesystem::path& folder, const std::string& name, bool stream, bool resume, io::Wake wake)
    : stream_(stream),
      resumes_(resume),
      folder_(open_log_folder(folder)),
      stem_(is_remote(folder) ? "" : folder / name),
      receipt_file_(name + receipt_suffix),
      wake_(std::move(wake)),
      log_(folder, name, resume),
      memo_(make_memo(folder, name + "-memo", resume, [this] { sync(); }, [this] { return delivered_.load(); })) {
  if (!stream_) return;
  receipt_ = folder_->open(receipt_file_);
  if (resume) load_receipt();
  if (!resume && ::ftruncate(receipt_.get(), 0) != 0) io::fail_system(receipt_name_, "write");
  save_receipt();
  folder_->record(receipt_file_);
}

void Spool::prepare_early_release(bool transient) {
  early_ = true;
  transient_ = transient;
  log_.roll_on_request();
  if (!transient) return;
  log_.leave_unsynced();
  save_receipt();
}

std::optional<std::uint64_t> Spool::delivered(const std::filesystem::path& folder, const std::string& name) {
  const std::filesystem::path path = folder / (name + receipt_suffix);
  if (std::error_code ignored; !std::filesystem::exists(path, ignored)) return std::nullopt;
  return read_receipt(open_private(path), path, 0).value_or(Receipt()).bytes;
}

void Spool::load_receipt() {
  const std::optional<Receipt> receipt = read_receipt(receipt_, receipt_name_, 0);
  if (!receipt) return;
  // The last rows of a job are delivered without being synced, so a machine that went down may have lost them.
  delivered_ = played_ = std::min(receipt->bytes, log_.end());
  ended_ = receipt->ended != 0 && played_ == receipt->bytes;
  if (const std::optional<Receipt> seal = read_receipt(receipt_, receipt_name_, sizeof(Receipt))) {
    unsealed_ = {.from = static_cast<std::int64_t>(seal->bytes)};
  }
}

void Spool::save_receipt() {
  std::string text = spell_receipt({.bytes = transient_ ? UINT64_MAX : settled(), .ended = ended_ ? 1U : 0U});
  if (unsealed_) text += spell_receipt({.bytes = static_cast<std::uint64_t>(unsealed_->from)});
  io::write_at(receipt_, receipt_name_, text, 0);
  folder_->flush(receipt_file_);
}

io::Resumption Spool::resumption() {
  std::error_code ignored;
  const std::string target = std::filesystem::weakly_canonical(receipt_name_, ignored);
  return {.job = fmt::format("{:016x}", checksum(target)),
          .stem = stem_,
          .delivered = {delivered_, ended_, unsealed_},
          .passed = [this](io::Delivery more) { note(more); },
          .resumes = resumes_,
          .memo = memo_};
}

void Spool::note(io::Delivery more) {
  std::unique_lock lock(mutex_);
  delivered_ += more.bytes;
  ended_ = more.ended;
  if (more.unsealed) unsealed_ = more.unsealed;
  if (stream_ && !transient_) save_receipt();
  lock.unlock();
  if (std::this_thread::get_id() != owner_) wake_();
}

void Spool::go_back(std::uint64_t length) {
  if (transient_ && (length < log_.begin() || length > log_.end())) {
    // The rows before this were for the readers of an earlier process.
    log_.start_over(length);
    delivered_ = played_ = length;
  }
  log_.require(std::min(length, played_), length);
  // Rows that were delivered past this length stay, so that `write` can tell when it is given them again.
  log_.cut_back(std::max(length, played_));
  length_ = committed_ = length;
  covered_.clear();
  reached_.clear();
  forget_recent();
}

void Spool::forget_recent() {
  recent_.clear();
  recent_from_ = log_.end();
}

void Spool::write(std::string text) {
  std::string_view rows = text;
  while (!rows.empty() && length_ < log_.end()) {
    const std::string_view known = log_.bytes_at(length_).substr(0, rows.size());
    if (!rows.starts_with(known)) {
      drop_from(length_);
      break;
    }
    rows.remove_prefix(known.size());
    length_ += known.size();
  }
  if (rows.empty()) return;
  log_.append(rows);
  length_ += rows.size();
  if (!early_ || length_ - recent_from_ > max_recent) return forget_recent();
  recent_.push_back(std::move(text.erase(0, text.size() - rows.size())));
}

void Spool::reach(std::int64_t split) {
  if (!reached_.empty() && reached_.back().first == length_) reached_.pop_back();
  reached_.emplace_back(length_, split);
}

/// The job writes other rows than it delivered before it was lost, as it may with `--unsorted`. They are all delivered.
void Spool::drop_from(std::uint64_t length) {
  std::unique_lock lock(mutex_);
  if (!stream_ || !may_repeat_ || settled() != played_) {
    throw RunError(
        "error: an earlier checkpoint gives other rows than those being written; run the job again with "
        "`--resume`");
  }
  delivered_ = played_ = length;
  save_receipt();
  lock.unlock();
  log_.cut_back(length);
  forget_recent();
}

bool Spool::backed_up() const { return stream_ && committed_ >= delivered_ + max_backlog; }

void Spool::sync() {
  log_.sync();
  if (!stream_) return;
  std::unique_lock lock(mutex_);
  const std::uint64_t delivered = settled();
  lock.unlock();
  folder_->sync(receipt_file_, receipt_);
  delivered_on_disk_ = delivered;
}

void Spool::commit(std::uint64_t length, std::uint64_t oldest) {
  committed_ = std::max(committed_, length);
  if (early_) log_.roll();
  log_.forget_before(std::min(oldest, delivered_on_disk_.load()));
}

void Spool::cover(GroupCommit::Ticket ticket) {
  if (length_ > (covered_.empty() ? committed_ : covered_.back().first)) covered_.emplace_back(length_, ticket);
}

void Spool::release(GroupCommit& group_commit) {
  for (; !covered_.empty() && group_commit.is_synced(covered_.front().second); covered_.pop_front()) {
    committed_ = std::max(committed_, covered_.front().first);
  }
}

void Spool::finish() {
  if (stream_) log_.flush();
  committed_ = length_;
  finishing_ = true;
}

std::string Spool::take_rows(std::uint64_t limit) {
  if (played_ != recent_from_) return std::string(log_.bytes_at(played_));
  // A resumed job tells by the log what it need not repeat.
  if (!transient_) log_.write_out();
  std::string rows;
  for (; recent_from_ < limit; recent_.pop_front()) {
    recent_from_ += recent_.front().size();
    rows += recent_.front();
  }
  return rows;
}

void Spool::pump() {
  const auto limit = [this] { return std::min(committed_, delivered_ + (stream_ ? stream_window : file_window)); };
  // Asking also brings out a write that failed.
  while (!sink_->full() && played_ < limit()) {
    std::string rows = take_rows(limit());
    played_ += rows.size();
    sink_->write(std::move(rows));
  }
  for (; !reached_.empty() && reached_.front().first <= played_; reached_.pop_front()) {
    sink_->reach(reached_.front().second);
  }
  if (finishing_ && played_ >= committed_ && !std::exchange(closed_, true)) sink_->close();
}

}  // namespace cleave::checkpoint
