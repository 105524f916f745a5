#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/spill/store.hpp"
#include "runtime/state/change_log.hpp"

namespace cleave::spill {

/// A batch on disk. Copies share it, and the last gives its room back.
class Piece {
 public:
  /// It shares the list of its types with `like`, if that has the same.
  Piece(Store& store, const columns::Batch& batch, const Piece* like = nullptr);

  /// The batch keeps only its own bytes alive.
  [[nodiscard]] columns::Batch read() const;
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t bytes() const { return extent_->size(); }

 private:
  friend class PieceLog;

  std::shared_ptr<const Extent> extent_;
  std::shared_ptr<const std::vector<columns::Type>> types_;
  std::size_t rows_;
  bool uncombined_;
};

/// Saves pieces that come and go in any order, each once, reading one at a time. With null for `out`, it saves all.
class PieceLog {
 public:
  /// `write` is given each piece that must be saved, by its index.
  void save(state::Segments* out, std::span<const Piece> pieces, const std::function<void(std::size_t)>& write);

 private:
  state::ChangeLog log_;
  state::SlotAllocator slots_;
  std::map<std::weak_ptr<const Extent>, std::uint32_t, std::owner_less<>> known_;
};

}  // namespace cleave::spill
