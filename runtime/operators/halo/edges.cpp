#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "planner/ir/grid.hpp"
#include "runtime/operators/halo/piecewise.hpp"
#include "runtime/operators/halo/sides.hpp"
#include "runtime/operators/operator.hpp"

namespace cleave::operators {
namespace {

class Edges final : public StatelessOperator {
 public:
  Edges(const plan::Edges& action, const Context& context)
      : margin_(action.margin),
        fields_(context.stage.fields),
        sides_(sides_of(margin_, context.inputs.at(0).at(margin_.keys).type)),
        edge_bytes_(bytes_of_edges(sides_)),
        waiting_(std::min(columns::batch_rows / sides_.size(), columns::batch_bytes / (edge_bytes_ + 1))) {}

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& out) override {
    waiting_.start(std::move(batch));
    resume(out);
  }

  [[nodiscard]] bool busy() const override { return !waiting_.empty(); }

  void resume(Emitter& out) override { out.emit(edges_of(waiting_.next())); }

  bool rewind() override { return true; }

 private:
  static std::size_t bytes_of_edges(std::span<const Side> sides) {
    std::size_t bytes = 0;
    for (const Side& side : sides.subspan(own_side + 1)) bytes += side.source.bytes();
    return bytes;
  }

  [[nodiscard]] columns::Batch edges_of(const columns::Batch& tiles) const {
    const columns::Batch keys = tile_keys(tiles, margin_);
    columns::Batch edges;
    for (const ir::Field& field : fields_) {
      edges.columns.push_back(columns::Column::make(field.type, tiles.rows * sides_.size()));
    }
    const std::shared_ptr<std::byte> payload = columns::allocate(tiles.rows * edge_bytes_);
    edges.columns.back().payload = payload;
    std::byte* packed = payload.get();
    for (std::size_t row = 0; row < tiles.rows; ++row) {
      const std::byte* const tile = tiles.columns[margin_.keys].as<const std::byte* const>()[row];
      for (std::size_t side = 0; side < sides_.size(); ++side) {
        if (!address(keys, row, sides_[side], edges)) continue;
        const std::size_t bytes = side == own_side ? 0 : sides_[side].source.bytes();
        if (bytes != 0) sides_[side].source.pack(tile, packed);
        edges.columns[margin_.keys].as<std::int64_t>()[edges.rows] = static_cast<std::int64_t>(side);
        edges.columns.back().as<columns::Text>()[edges.rows++] =
            columns::Text({reinterpret_cast<const char*>(packed), bytes});
        packed += bytes;
      }
    }
    return edges;
  }

  /// Gives the next edge the keys of the tile that has this one on that side. False if no i64 is such a key.
  bool address(const columns::Batch& keys, std::size_t row, const Side& side, const columns::Batch& edges) const {
    for (std::size_t axis = 0; axis < margin_.keys; ++axis) {
      std::int64_t& key = edges.columns[axis].as<std::int64_t>()[edges.rows];
      if (__builtin_sub_overflow(keys.columns[axis].as<std::int64_t>()[row], side.steps[axis], &key)) return false;
      if (!margin_.wrap.empty()) key = ir::wrapped(key, margin_.wrap[axis]);
    }
    return true;
  }

  const plan::Margin& margin_;
  const std::vector<ir::Field>& fields_;
  const std::vector<Side> sides_;
  const std::size_t edge_bytes_;  ///< Of all the edges of one tile.
  Piecewise waiting_;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::Edges& action, const Context& context) {
  return std::make_unique<Edges>(action, context);
}

}  // namespace cleave::operators
