#include "runtime/spill/piece.hpp"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/io/batch_wire.hpp"

namespace cleave::spill {

Piece::Piece(Store& store, const columns::Batch& batch, const Piece* like)
    : rows_(batch.rows), uncombined_(batch.uncombined) {
  if (like != nullptr && std::ranges::equal(*like->types_, batch.columns, {}, {}, &columns::Column::type)) {
    types_ = like->types_;
  } else {
    std::vector<columns::Type> types(batch.columns.size());
    std::ranges::transform(batch.columns, types.begin(), &columns::Column::type);
    types_ = std::make_shared<const std::vector<columns::Type>>(std::move(types));
  }
  std::string bytes;
  io::put_batch(bytes, batch);
  extent_ = store.write(bytes);
}

columns::Batch Piece::read() const {
  const std::shared_ptr<std::byte> owner = columns::allocate(bytes());
  char* const start = reinterpret_cast<char*>(owner.get());
  extent_->read(start);
  std::string_view rest(start, bytes());
  columns::Batch batch = io::take_batch(rest, owner, *types_, rows_);
  batch.uncombined = uncombined_;
  return batch;
}

void PieceLog::save(state::Segments* out, std::span<const Piece> pieces,
                    const std::function<void(std::size_t)>& write) {
  if (out == nullptr) {
    for (std::size_t index = 0; index < pieces.size(); ++index) write(index);
    return;
  }
  if (pieces.empty() || !log_.continues(*out)) {
    known_.clear();
    slots_ = {};
  }
  if (pieces.empty()) return log_.reset();
  auto before = std::exchange(known_, {});
  std::vector<std::size_t> by_slot(slots_.end() + pieces.size());
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    const auto entry = before.extract(pieces[index].extent_);
    const std::uint32_t slot = entry ? entry.mapped() : slots_.take();
    if (!entry) log_.touch(state::SlotRun{slot, 1});
    by_slot[slot] = index;
    known_.emplace(pieces[index].extent_, slot);
  }
  columns::RowList gone;
  gone.reserve(before.size());
  for (const auto& [extent, slot] : before) gone.push_back(slot);
  std::ranges::sort(gone);
  log_.erase(gone);
  slots_.release(gone);
  log_.save(*out, {.write = [&](columns::Rows one) { write(by_slot[one[0]]); }});
}

}  // namespace cleave::spill
