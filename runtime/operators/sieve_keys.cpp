#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "runtime/operators/operator.hpp"
#include "runtime/state/key_mask.hpp"

namespace cleave::operators {
namespace {

/// Every shard takes the codes of all, so they pay only while they are fewer than one shard's rows to try them on.
std::size_t most_codes(double sifted_rows, std::size_t shards) {
  constexpr double always_allowed = 1 << 16;
  constexpr double most_of_all = 1 << 25;
  const auto count = static_cast<double>(shards);
  return static_cast<std::size_t>(std::max(std::min(sifted_rows / count, most_of_all) / count, always_allowed));
}

class SieveKeys final : public StatelessOperator {
 public:
  SieveKeys(const plan::SieveKeys& action, const Context& context)
      : most_(most_codes(action.sifted_rows, context.shards)), is_wanted_(context.generation == 0) {
    // Each place starts with a code that belongs in another.
    for (std::size_t place = 0; place < recent_.size(); ++place) recent_[place] = static_cast<std::int64_t>(place + 1);
  }

  void accept(std::size_t /*port*/, columns::Batch batch, Emitter& out) override {
    if (!is_wanted_) return;
    const columns::Column& keys = batch.columns[0];
    const columns::Column made = columns::Column::make({ir::Scalar::I64, {}, true}, batch.rows);
    auto* const codes = made.as<std::int64_t>();
    state::key_codes(keys, {codes, batch.rows});
    std::size_t count = 0;
    for (std::size_t row = 0; row < batch.rows; ++row) {
      if (keys.is_null(row)) continue;
      const std::int64_t code = codes[count] = codes[row];
      count += std::exchange(recent_[static_cast<std::uint64_t>(code) % recent_size], code) != code ? 1 : 0;
    }
    emitted_ += count;
    if (emitted_ > most_) {
      is_wanted_ = false;
      count = 1;
      codes[0] = 0;
    }
    std::fill_n(made.nulls(), count, is_wanted_ ? 0 : 1);
    out.emit({count, {made}});
  }

 private:
  static constexpr std::size_t recent_size = 1024;

  std::size_t most_;
  bool is_wanted_;  ///< After a restore a sieve passes every row.
  std::size_t emitted_ = 0;
  std::vector<std::int64_t> recent_ = std::vector<std::int64_t>(recent_size);  ///< Codes that it has emitted.
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::SieveKeys& action, const Context& context) {
  return std::make_unique<SieveKeys>(action, context);
}

}  // namespace cleave::operators
