#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/io/row_groups.hpp"

namespace cleave::worker {

/// One shard's row groups of an output, from their first row until they are encoded.
class RowGroupQueue {
 public:
  /// If it `keeps_rows`, it can give them until then, and with the bytes.
  RowGroupQueue(const io::GroupEncoder& encoder, bool keeps_rows) : encoder_(encoder), keeps_rows_(keeps_rows) {}

  /// The groups before this one are whole.
  void add(std::int64_t group, columns::Batch rows);
  void reach(std::int64_t group);

  /// How many whole groups wait.
  [[nodiscard]] std::size_t waiting() const { return whole_.size(); }
  /// The first of them, or else the one that has been reached.
  [[nodiscard]] std::int64_t oldest() const { return whole_.empty() ? reached_ : whole_.front().group; }
  [[nodiscard]] std::vector<columns::Batch> rows() const;

  struct Whole {
    std::int64_t group = 0;
    std::vector<columns::Batch> rows{};
    io::EncodedGroup encoded{};
  };
  /// Does a step of the work on the first that waits, and gives it with the last.
  std::optional<Whole> encode();
  void clear();

 private:
  const io::GroupEncoder& encoder_;
  bool keeps_rows_;
  io::OpenGroup open_;
  std::int64_t reached_ = INT64_MIN;
  std::deque<Whole> whole_;
  std::unique_ptr<io::GroupEncoding> encoding_;
};

}  // namespace cleave::worker
