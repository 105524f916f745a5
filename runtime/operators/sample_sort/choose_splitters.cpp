#include <algorithm>
#include <numeric>

#include "runtime/columns/routing.hpp"
#include "runtime/operators/operator.hpp"
#include "runtime/operators/sample_sort/shared.hpp"
#include "runtime/spill/budget.hpp"

namespace cleave::operators {
namespace {

/// Gives ascending numbers, from 0, that a hash exchange deals round the shards. So each shard gets as many buckets,
/// and neighbouring buckets are sorted and written at the same time.
class BucketNumbers {
 public:
  explicit BucketNumbers(std::size_t shards) : shards_(shards), turn_(shard_of(0)) {}

  /// The number after the last.
  std::int64_t next() {
    turn_ = (turn_ + 1) % shards_;
    while (shard_of(++last_) != turn_) continue;
    return last_;
  }

 private:
  std::size_t shard_of(std::int64_t number) {
    *key_.as<std::int64_t>() = number;
    std::uint64_t hash = 0;
    columns::route_hashes({&key_, 1}, {&hash, 1});
    return columns::shard_of_hash(hash, shards_);
  }

  columns::Column key_ = columns::Column::make({columns::Scalar::I64}, 1);
  std::size_t shards_;
  std::size_t turn_;
  std::int64_t last_ = 0;
};

class ChooseSplitters final : public Operator {
 public:
  ChooseSplitters(const plan::ChooseSplitters& action, const Context& context)
      : shards_(context.shards),
        least_bucket_bytes_(action.spreads ? 1 : context.epoch_rows * usual_row_bytes),
        most_for_each_shard_(context.budget != nullptr ? context.budget->bytes() / least_spilled_bytes : SIZE_MAX),
        saved_{0, 0, columns::names_of(context.inputs[0])} {}

  void accept(std::size_t port, columns::Batch batch, Emitter& /*out*/) override { restore(port, 0, std::move(batch)); }

  void finish(std::size_t /*port*/, Emitter& out) override {
    if (samples_.empty()) return;
    const columns::Batch samples = columns::concatenate(std::exchange(samples_, {}));
    const std::span weights(samples.columns[1].as<const std::int64_t>(), samples.rows);
    const auto total = static_cast<std::uint64_t>(std::reduce(weights.begin(), weights.end(), std::int64_t{0}));
    const std::size_t buckets = count_buckets(total, samples.rows);
    const columns::EncodedRows keys(columns::Collated{samples.columns.data()}, samples.rows);

    BucketNumbers numbers(shards_);
    columns::RowList chosen;
    std::vector<std::int64_t> labels;
    double below = 0;
    const double share = static_cast<double>(total) / static_cast<double>(buckets);
    for (const std::uint32_t row : state::radix_sort(keys, samples.rows)) {
      if (below >= share * static_cast<double>(chosen.size() + 1)) {
        chosen.push_back(row);
        labels.push_back(numbers.next());
      }
      below += static_cast<double>(weights[row]);
    }
    out.emit({chosen.size(), {columns::gather(samples.columns[0], chosen), integer_column(labels)}});
  }

  void save(state::Saver& out) override {
    for (const columns::Batch& batch : samples_) out.keyed_state(saved_, batch);
  }

  [[nodiscard]] std::uint32_t state_version() const override { return 1; }

  void restore(std::size_t /*port*/, std::uint8_t /*kind*/, columns::Batch batch) override {
    samples_.push_back(columns::compact(std::move(batch)));
  }

 private:
  static constexpr std::size_t usual_row_bytes = 32;
  /// A spill writes a piece of every bucket, and smaller pieces would not be worth their entries.
  static constexpr std::size_t least_spilled_bytes = std::size_t{32} << 10;

  /// A bucket is sorted in cache. Every shard gets the same number of them, and several, unless they would be too small
  /// to be worth their messages.
  [[nodiscard]] std::size_t count_buckets(std::uint64_t bytes, std::size_t samples) const {
    constexpr std::size_t cached_bytes = std::size_t{1} << 20;
    constexpr std::size_t least_for_each_shard = 4;
    constexpr std::size_t least_samples_in_each = 8;
    constexpr std::size_t most = std::size_t{1} << 15;
    const std::size_t cached = std::min({bytes / cached_bytes, samples / least_samples_in_each, most});
    const std::size_t for_each_shard =
        std::max(std::min(cached / shards_, most_for_each_shard_), shards_ == 1 ? 1 : least_for_each_shard);
    return std::clamp<std::size_t>(bytes / least_bucket_bytes_, 1, for_each_shard * shards_);
  }

  std::size_t shards_;
  std::size_t least_bucket_bytes_;
  std::size_t most_for_each_shard_;
  state::SavedTable saved_;
  std::vector<columns::Batch> samples_;
};

}  // namespace

template <>
std::unique_ptr<Operator> make_operator(const plan::ChooseSplitters& action, const Context& context) {
  return std::make_unique<ChooseSplitters>(action, context);
}

}  // namespace cleave::operators
