#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>

#include "runtime/io/source.hpp"
#include "runtime/io/system.hpp"

namespace cleave::io {

inline constexpr std::uint64_t usual_split_bytes = std::uint64_t{1} << 20;

/// The bounded way from the thread that reads an input to the owner of its Source.
class SplitQueue {
 public:
  /// With `joins`, bytes are added to the waiting split that they continue, so that blocks grow under load.
  SplitQueue(bool joins, Wake wake) : joins_(joins), wake_(std::move(wake)) {}

  /// Raised when the producer should queue the whole records that have arrived, and finish.
  [[nodiscard]] const Event& end() const { return end_; }
  /// Raised when no more splits are wanted.
  [[nodiscard]] const Event& stop() const { return stop_; }

  /// While the producer keeps one, the splits that it pushes wake the reader once, at the end, and so go on together.
  class Burst {
   public:
    explicit Burst(SplitQueue& queue) : queue_(queue) { queue_.in_burst_ = true; }
    Burst(const Burst&) = delete;
    Burst& operator=(const Burst&) = delete;
    ~Burst() {
      queue_.in_burst_ = false;
      queue_.pay_wake();
    }

   private:
    SplitQueue& queue_;
  };

  /// Waits for room. Throws Stopped once the queue is abandoned.
  void push(Split split);
  /// No split follows. `pop` throws the failure, if there is one, after the last split.
  void finish(const std::exception_ptr& failure);

  /// As Source::is_behind. The producer takes that back only after it has pushed the rows.
  void set_behind(bool behind) { behind_ = behind; }
  [[nodiscard]] bool is_behind() const { return behind_; }

  /// Whether the sender is far ahead of one that has rows on their way.
  [[nodiscard]] bool gives_way(std::uint64_t sender) const;
  /// `released` is called, from the reader's thread and under the queue's lock, when some sender no longer gives way.
  void on_release(std::function<void()> released);

  void set_pace(const Pace& pace);
  std::optional<Split> pop();
  [[nodiscard]] bool exhausted() const;
  void abandon();

 private:
  struct Waiting {
    Split split;
    std::optional<std::int64_t> lines;  ///< Counted only if each of its parts came with its first line.
  };

  bool join(const Waiting& more);
  void pay_wake();
  /// Works out `giving_way_` again.
  void follow_pace();

  const bool joins_;
  const Wake wake_;
  const Event end_;
  const Event stop_;
  bool in_burst_ = false;  ///< The producer's own, like the next.
  bool owes_wake_ = false;
  std::atomic<bool> behind_ = false;

  mutable std::mutex mutex_;
  std::condition_variable room_;
  std::deque<Waiting> waiting_;
  std::size_t weight_ = 0;
  Pace pace_;
  std::vector<std::uint64_t> giving_way_;  ///< In ascending order.
  std::function<void()> released_;
  bool finished_ = false;
  bool abandoned_ = false;
  std::exception_ptr failure_;
};

}  // namespace cleave::io
