#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/columns/memory_tracker.hpp"
#include "runtime/spill/store.hpp"

namespace cleave::spill {

class Claim;

/// The memory that one worker's stages may fill together, and the file that takes the rest. No result depends on it.
class Budget {
 public:
  static constexpr std::size_t unlimited = SIZE_MAX;

  /// What the first so many stages of the plan have allocated counts against it, whether or not they can spill.
  explicit Budget(std::size_t bytes = unlimited, std::string folder = {}, std::size_t stages = 0);

  /// While too much is in use, has the largest holder spill. The worker calls it between the steps of its tasks.
  void enforce();
  /// `enforce` calls this whenever it has had a holder spill, which may have been idle and now have work.
  void after_spilling(std::function<void()> wake) { wake_ = std::move(wake); }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// How much more may be allocated.
  [[nodiscard]] std::size_t room() const;
  /// About how much to write or read at once. A Partitions or a Merger holds `fan_out` such pieces.
  [[nodiscard]] std::size_t piece_bytes() const;
  [[nodiscard]] std::size_t fan_out() const;
  [[nodiscard]] Store& store() { return store_; }

 private:
  friend class Claim;

  [[nodiscard]] bool is_exceeded() const;

  std::size_t bytes_;
  std::size_t stages_;
  Store store_;
  std::vector<Claim*> claims_;
  std::function<void()> wake_;
  std::size_t held_ = 0;  ///< By all of them.
};

/// Memory that its holder can free by spilling.
class Claim {
 public:
  /// `spill` frees what is held, or much of it, and then calls `hold`. It comes between any two calls of an operator,
  /// also while that is idle, `busy` or being restored, and must not emit. It may do nothing, and the next largest
  /// holder is then asked. The claim belongs to the stage that is running. Without a budget it never spills.
  Claim(Budget* budget, std::function<void()> spill);
  ~Claim();
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  /// So much could be freed now.
  void hold(std::size_t bytes) {
    if (budget_ != nullptr) budget_->held_ += bytes - held_;
    held_ = bytes;
  }
  [[nodiscard]] std::size_t held() const { return held_; }
  /// What its stage has allocated and not freed, for a holder that cannot count. Only the `cleave` program counts every
  /// allocation, so give `hold` the larger of this and a rough figure.
  [[nodiscard]] std::size_t allocated() const { return columns::memory_tracker.allocated(account_); }
  /// Whether `spill` would be called next, for a holder that grows much within one call.
  [[nodiscard]] bool must_spill() const;

 private:
  friend class Budget;

  Budget* budget_;
  std::function<void()> spill_;
  columns::MemoryTracker::Account account_ = columns::memory_tracker.running();
  std::size_t held_ = 0;
  bool asked_ = false;  ///< In this call of `enforce`.
};

}  // namespace cleave::spill
