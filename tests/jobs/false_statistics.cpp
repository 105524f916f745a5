#include "tests/jobs/false_statistics.hpp"

#include <cmath>
#include <memory>

#include "tests/jobs/random.hpp"

namespace cleave::tests {
namespace {

class FalseSample final : public ir::InputSample {
 public:
  explicit FalseSample(std::uint64_t seed) : seed_(seed) {}

  std::optional<double> rows() override { return std::pow(10, Random(seed_).between(1, 7)); }
  ir::FieldSummary summary(std::size_t field) override {
    return {.distinct = std::pow(10, Random(seed_ + field + 1).between(0, 6))};
  }
  const std::vector<ir::Constant>& values(std::size_t /*field*/) override { return none_; }

 private:
  std::uint64_t seed_;
  std::vector<ir::Constant> none_;
};

}  // namespace

void give_false_statistics(Trial& trial, const std::vector<InputFile>& inputs, std::uint64_t seed) {
  Random random(seed);
  trial.sizes_known = false;
  for (const InputFile& input : inputs) {
    const std::string name = input.address.substr(0, input.address.find('.'));
    trial.options.statistics.samples[name] = std::make_shared<FalseSample>(random.bits());
  }
}

}  // namespace cleave::tests
