#include "runtime/operators/scan_states.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/operators/rows.hpp"

namespace cleave::operators {
namespace {

constexpr std::size_t state_chunk_bytes = std::size_t{1} << 18;

cl_owned_text& owned_text(char* state, std::size_t offset) { return *reinterpret_cast<cl_owned_text*>(state + offset); }

}  // namespace

ScanStates::ScanStates(const std::vector<data::Type>& keys, const plan::Compute& action)
    : action_(action),
      table_(keys),
      shift_(keys.empty() ? 0 : std::bit_width(state_chunk_bytes / 2 / std::max<std::size_t>(action.state_bytes, 1))) {}

void ScanStates::prepare(const data::Batch& batch, cl_call& call) {
  call.slots = table_.insert(batch).data();
  while (starts_.size() << shift_ < table_.size()) {
    starts_.push_back(chunks_.emplace_back(action_.state_bytes << shift_).start);
    // A checkpoint holds the padding too, and so must not show what the memory held before.
    std::memset(starts_.back(), 0, action_.state_bytes << shift_);
  }
  call.state_chunks = starts_.data();
  call.chunk_shift = shift_;
}

char* ScanStates::state(std::size_t slot) const {
  return starts_[slot >> shift_] + (slot & ((std::size_t{1} << shift_) - 1)) * action_.state_bytes;
}

void ScanStates::save(Saver& out) const {
  if (action_.state_bytes == 0) return;
  const data::Type words{data::Scalar::I64, {static_cast<std::int64_t>(action_.state_bytes / sizeof(std::int64_t))}};
  const std::size_t most = std::clamp<std::size_t>(data::batch_bytes / action_.state_bytes, 1, data::batch_rows);
  in_runs(table_.size(), most, [&](std::size_t first, std::size_t count) {
    data::Batch batch{count, table_.keys(first, count)};
    char** const states = batch.columns.emplace_back(data::Column::make(words, count)).as<char*>();
    for (std::size_t row = 0; row < count; ++row) states[row] = state(first + row);
    for (const std::size_t offset : action_.state_texts) {
      auto* const texts = batch.columns.emplace_back(data::Column::make({data::Scalar::Str}, count)).as<cl_text>();
      for (std::size_t row = 0; row < count; ++row) texts[row] = owned_text(states[row], offset).text;
    }
    out.keep(0, 0, std::move(batch));
  });
}

void ScanStates::restore(const data::Batch& batch, cl_call& call) {
  prepare(batch, call);
  ensure(table_.size() == call.known_keys + batch.rows, "a key was saved twice");
  const auto own = Host::services().own;
  const std::span saved = std::span(batch.columns).subspan(action_.keys);
  for (std::size_t row = 0; row < batch.rows; ++row) {
    char* const bytes = state(call.known_keys++);
    std::memcpy(bytes, saved[0].as<const char*>()[row], action_.state_bytes);
    for (std::size_t text = 0; text < action_.state_texts.size(); ++text) {
      own(&call, &(owned_text(bytes, action_.state_texts[text]) = {}), saved[text + 1].as<cl_text>()[row]);
    }
  }
}

}  // namespace cleave::operators
