#include "runtime/worker/exchange/relay.hpp"

#include <string_view>
#include <vector>

#include "runtime/columns/fields.hpp"
#include "runtime/io/batch_wire.hpp"
#include "transport/network.hpp"

namespace cleave::worker {

bool relays(const plan::Stage& stage, std::size_t members, std::size_t shards) {
  constexpr std::size_t fewest_receivers = 6;
  const auto& exchange = std::get<plan::Exchange>(stage.action);
  // Rows that may go to any shard are spread only by their coming from many.
  const bool would_crowd = exchange.route == plan::Route::Any && shards > 1;
  return stage.loop && members > 1 && members * shards >= fewest_receivers && !would_crowd && !exchange.addressed;
}

message::RelayedRows pack_relayed(const columns::Batch& batch) {
  message::RelayedRows piece{batch.rows};
  io::put_narrow_batch(piece.bytes, batch);
  return piece;
}

columns::Batch unpack_relayed(const plan::Stage& stage, std::span<const message::RelayedRows> pieces) {
  std::vector<columns::Type> types = columns::types_of(stage.fields);
  if (std::get<plan::Exchange>(stage.action).audience == plan::Audience::Named) types.push_back({columns::Scalar::I64});
  std::vector<columns::Batch> batches;
  batches.reserve(pieces.size());
  for (const message::RelayedRows& piece : pieces) {
    std::string_view bytes = piece.bytes;
    batches.push_back(io::take_narrow_batch(bytes, types, piece.rows));
    if (!bytes.empty()) throw transport::NetworkError("relayed rows are shorter than their bytes");
  }
  return columns::concatenate(batches);
}

}  // namespace cleave::worker
