#pragma once

#include <cstddef>
#include <memory>

#include "runtime/state/key_mask.hpp"
#include "runtime/worker/task.hpp"

namespace cleave::worker {

/// A source that can itself leave out rows that a sieve would drop.
class SiftedSource {
 public:
  virtual ~SiftedSource() = default;
  /// It is to make no rows before the `sift` that answers this.
  virtual void await_mask() = 0;
  /// Without a mask, every row is wanted.
  virtual void sift(std::size_t field, std::shared_ptr<const state::KeyMask> mask) = 0;
};

/// Unless it `waits`, it passes all the rows that come before the last key. The `source` may be null.
std::unique_ptr<Task> make_sieve_task(Shard& shard, plan::StageId id, bool waits, SiftedSource* source,
                                      std::size_t field);

}  // namespace cleave::worker
