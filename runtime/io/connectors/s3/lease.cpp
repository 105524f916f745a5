#include "runtime/io/connectors/s3/lease.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>

#include "runtime/io/connectors/s3/objects.hpp"
#include "runtime/io/connectors/s3/upload.hpp"
#include "runtime/io/process_space.hpp"

namespace cleave::io::s3 {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds rewrite_period{2};
/// A lease that is not rewritten for so many seconds has no holder.
constexpr int lapse_seconds = 10;

/// True is a proof; false is only unproven.
bool holder_is_gone(std::string_view lease) {
  const std::string space = process_space();
  if (space.empty() || !lease.starts_with(space)) return false;
  lease.remove_prefix(space.size());
  const std::uint64_t process = http::parse_number(lease.substr(0, lease.find(' '))).value_or(0);
  return process != 0 && process <= INT32_MAX && ::kill(static_cast<pid_t>(process), 0) != 0 && errno == ESRCH;
}

class Lease {
 public:
  Lease(std::string folder, Location object);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  void confirm();
  [[nodiscard]] bool is_overdue() const { return Clock::now() - rewritten_.load() > 2 * rewrite_period; }

 private:
  void take_over();
  [[nodiscard]] bool rewrite(const Event* stop);
  void keep_rewriting();

  const std::string folder_;
  const Location object_;
  const std::string holder_;  ///< What the object starts with while it is ours.
  const Event stop_;

  std::mutex mutex_;
  std::string etag_;
  std::uint64_t rewrites_ = 0;
  std::atomic<Clock::time_point> rewritten_{};  ///< When the last rewrite that succeeded began.
  std::jthread thread_;
};

Lease::Lease(std::string folder, Location object)
    : folder_(std::move(folder)),
      object_(std::move(object)),
      holder_(fmt::format("{}{} {} ", process_space(), ::getpid(), random_mark())) {
  if (!rewrite(nullptr)) take_over();
  if (put_object_if(object_, holder_, "") || put_object_if(object_, holder_, random_mark())) {
    delete_object(object_);
    throw RunError(folder_ +
                   ": error: the server ignores conditional writes, so nothing could keep a second job out of this "
                   "checkpoint folder; name a folder on a disk");
  }
  thread_ = start_thread([this] { keep_rewriting(); });
}

Lease::~Lease() {
  stop_.raise();
  thread_.join();
  try {
    if (rewrite(nullptr)) delete_object(object_);
  } catch (const http::Failure& failure) {
    warn(fmt::format("{} is left, and lapses by itself: {}", object_.text(), failure.fault.cause));
  }
}

void Lease::take_over() {
  const std::optional<Contents> first = get_object(object_);
  std::optional<Contents> now = first;
  for (int waited = 0; now && now->etag == first.value().etag && waited < lapse_seconds; ++waited) {
    if (holder_is_gone(now->bytes)) break;
    std::this_thread::sleep_for(std::chrono::seconds(1));
    now = get_object(object_);
  }
  etag_ = now ? first.value().etag : "";
  if (rewrite(nullptr)) return;
  throw RunError(folder_ + ": error: a running job holds this checkpoint folder; wait for it, or name another folder");
}

/// False if it is not ours.
bool Lease::rewrite(const Event* stop) {
  const std::lock_guard lock(mutex_);
  while (true) {
    const std::string text = fmt::format("{}{}\n", holder_, ++rewrites_);
    const Clock::time_point began = Clock::now();
    if (std::optional<std::string> etag = put_object_if(object_, text, etag_, stop)) {
      etag_ = std::move(*etag);
      rewritten_ = began;
      return true;
    }
    // An attempt whose answer was lost may have written it.
    const std::optional<Contents> found = get_object(object_);
    if (!found || !found->bytes.starts_with(holder_) || found->etag == etag_) return false;
    etag_ = found->etag;
    if (found->bytes == text) return true;
  }
}

void Lease::confirm() {
  if (rewrite(nullptr)) return;
  throw RunError(folder_ + ": error: another job has taken over this checkpoint folder, so this one stops");
}

void Lease::keep_rewriting() {
  for (bool held = true; held;) {
    try {
      wait_for(Descriptor(), 0, stop_, Clock::now() + rewrite_period);
      held = rewrite(&stop_);
    } catch (const Stopped&) {
      return;
    } catch (const std::exception&) {
      continue;  // If the server stays out of reach, `confirm` says so.
    }
  }
}

struct HeldLease final : FileStore::Lock {
  explicit HeldLease(std::shared_ptr<Lease> held) : lease(std::move(held)) {}
  std::shared_ptr<Lease> lease;
};

/// Those of this process, by their folders.
struct Leases {
  static Leases& instance() {
    static auto* const leases = new Leases;
    return *leases;
  }

  std::mutex mutex;
  std::map<std::string, std::weak_ptr<Lease>> taken;
};

std::shared_ptr<Lease> lease_of(const std::string& folder) {
  const std::lock_guard lock(Leases::instance().mutex);
  return Leases::instance().taken[folder].lock();
}

}  // namespace

std::unique_ptr<FileStore::Lock> take_lease(const std::string& folder, const Location& object) {
  auto lease = std::make_shared<Lease>(folder, object);
  const std::lock_guard lock(Leases::instance().mutex);
  Leases::instance().taken[folder] = lease;
  return std::make_unique<HeldLease>(std::move(lease));
}

void confirm_lease(const std::string& folder) {
  if (const auto lease = lease_of(folder)) lease->confirm();
}

void confirm_overdue_lease(const std::string& folder) {
  if (const auto lease = lease_of(folder); lease && lease->is_overdue()) lease->confirm();
}

}  // namespace cleave::io::s3
