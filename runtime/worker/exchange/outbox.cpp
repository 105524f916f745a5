#include "runtime/worker/exchange/outbox.hpp"

#include <algorithm>

#include "runtime/columns/compaction.hpp"
#include "runtime/columns/merge.hpp"

namespace cleave::worker {
namespace {

/// Rows of no columns cost something too.
std::size_t cost_of(const columns::Batch& batch) { return columns::weigh(batch) + batch.rows; }

/// How many flushes the credit should cover, so that a sender need not wait for each receipt.
constexpr std::size_t flushes_in_flight = 4;

/// Each slice may wake its receiver, so with few receivers a sender buffers as much as stays in cache.
std::size_t buffer_bytes(std::size_t receivers, std::size_t window) {
  constexpr std::size_t slice_bytes = std::size_t{48} << 10;
  constexpr std::size_t cached_bytes = std::size_t{384} << 10;
  const std::size_t wanted = receivers == 1 ? slice_bytes : std::max(slice_bytes * receivers, cached_bytes);
  return std::clamp<std::size_t>(window * receivers / flushes_in_flight, 1, wanted);
}

}  // namespace

bool is_awaited(const Shard& shard, const plan::Stage& stage) {
  return stage.positioned || !stage.watermarks.empty() || shard.bindings.is_live() ||
         !std::holds_alternative<plan::Exchange>(stage.action);
}

Outbox::Outbox(Shard& shard, plan::StageId id, transport::Peer first_receiver, std::size_t receivers,
               std::size_t window)
    : Task(shard, id),
      first_receiver_(first_receiver),
      is_awaited_(is_awaited(shard, stage_)),
      part_of_(receivers),
      marks_{id} {
  const std::vector<HostGroup>& hosts = shard.mailbox.hosts_of({first_receiver, receivers});
  // A parcel between hosts costs several wake-ups whatever its size, so small shares of the credit are doubled.
  const bool is_thin = hosts.size() > 1 && window * receivers / hosts.size() < shard.credit.exchange_bytes / 4;
  const std::size_t times = is_thin ? 2 : 1;
  for (const HostGroup& host : hosts) hosts_.push_back({&host, times * window * host.size()});
  highest_limit_ = times * buffer_bytes(receivers, window);
  limit_ = first_limit();
}

/// Until a flush has shown how the rows spread, they may all be for one host.
std::size_t Outbox::first_limit() const { return std::min(highest_limit_, columns::batch_bytes); }

/// The credit goes on, since receipts may be late. The limit starts afresh, so that the same rows make the same
/// batches, which the receivers remember.
void Outbox::restart() {
  Task::restart();
  limit_ = first_limit();
  marks_ = {id_};
}

bool Outbox::step() {
  const Item* const item = peek(0);
  if (item == nullptr) return false;
  std::size_t cost = 0;
  if (const auto* batch = std::get_if<columns::Batch>(item)) {
    if (std::ranges::any_of(hosts_, [](const Host& host) { return host.spent >= host.window; })) return false;
    cost = cost_of(*batch);
    if (split_if_heavy(0, cost - batch->rows)) return true;
  }
  std::visit(ir::Overloaded{[&](columns::Batch batch) { take(std::move(batch), cost); },
                            [this](auto mark) { take(std::move(mark)); }},
             pop(0));
  return true;
}

void Outbox::take(columns::Batch batch, std::size_t cost) {
  if (!buffered_.empty() && marks_.uncombined != batch.uncombined) send_buffered();
  marks_.uncombined = batch.uncombined;
  if (stage_.positioned) {
    take(Frontier{frontier_after(batch)});
  } else {
    batch.position.reset();
  }
  buffered_bytes_ += cost;
  buffered_.push_back(cost < columns::small_batch_bytes ? columns::compact(std::move(batch)) : std::move(batch));
  if (buffered_bytes_ >= limit_) send_buffered();
}

void Outbox::take(Frontier frontier) {
  if (!stage_.positioned || frontier.bytes <= marks_.frontier) return;
  marks_.frontier = std::move(frontier.bytes);
  marks_changed_ = true;
}

void Outbox::take(Watermark watermark) {
  take_watermark(0, watermark);
  marks_.watermarks.resize(stage_.watermarks.size());
  for (std::size_t flow = 0; flow < marks_.watermarks.size(); ++flow) marks_.watermarks[flow] = flows_.value(flow);
  marks_changed_ = true;
}

void Outbox::take(Ending ending) {
  push_ending(ending);
  close(ending);
}

void Outbox::close(Ending ending) {
  marks_.ending = ending;
  marks_changed_ = true;
  send_buffered();
}

/// A checkpoint does not save the buffer.
bool Outbox::flush() {
  if (buffered_.empty() && !marks_changed_) return false;
  if (!is_held() && (!is_awaited_ || partial_parcels_ != 0)) return false;
  send_buffered();
  return true;
}

void Outbox::send_buffered() {
  const bool partial = buffered_bytes_ < limit_;
  if (!buffered_.empty()) route(buffered_);
  buffered_.clear();
  if (!partial) limit_ = highest_limit_;
  for (std::size_t host = 0; host < hosts_.size(); ++host) {
    const std::uint64_t cost = send_to_host(host, partial);
    if (partial || cost == 0) continue;
    // Where rows crowd onto one host, the next flush is cut to fit that host's credit. A little crowding is let be.
    limit_ =
        std::clamp<std::size_t>(buffered_bytes_ * hosts_[host].window / (cost * (flushes_in_flight - 1)), 1, limit_);
  }
  parts_.clear();
  std::ranges::fill(part_of_, 0);
  buffered_bytes_ = 0;
  marks_changed_ = false;
}

std::optional<columns::Batch> Outbox::take_buffered(std::size_t most_rows, std::size_t most_bytes) {
  std::size_t rows = 0;
  for (const columns::Batch& batch : buffered_) rows += batch.rows;
  if (rows == 0 || rows > most_rows || buffered_bytes_ > most_bytes || marks_.uncombined) return std::nullopt;
  buffered_bytes_ = 0;
  return columns::concatenate(std::exchange(buffered_, {}));
}

void Outbox::send_relayed(columns::Batch batch) {
  marks_.uncombined = false;
  marks_.relayed = true;
  buffered_.push_back(std::move(batch));
  send_buffered();
}

void Outbox::send(std::size_t receiver, columns::Batch batch) {
  parts_.push_back(std::move(batch));
  send_again(receiver);
}

void Outbox::send_again(std::size_t receiver) {
  if (parts_.back().rows != 0) part_of_.at(receiver) = static_cast<std::uint32_t>(parts_.size());
}

std::uint64_t Outbox::send_to_host(std::size_t host, bool partial) {
  std::vector<Share> others;
  std::uint64_t cost = 0;
  for (const transport::Peer receiver : *hosts_[host].receivers) {
    const std::uint32_t part = part_of_[receiver - first_receiver_];
    if (part == 0 && !marks_changed_) continue;
    const Share share{receiver, part == 0 ? nullptr : &parts_[part - 1]};
    if (receiver == shard_.mailbox.self()) {
      cost = send_parcel(host, {&share, 1}, partial);
    } else {
      others.push_back(share);
    }
  }
  return others.empty() ? cost : cost + send_parcel(host, others, partial);
}

/// The last parcel needs no receipt, nor does a full flush's bare frontier.
std::uint64_t Outbox::send_parcel(std::size_t host, std::span<const Share> shares, bool partial) {
  std::uint64_t cost = 0;
  const columns::Batch* last = nullptr;
  for (const Share& share : shares) {
    if (share.batch != nullptr && std::exchange(last, share.batch) != share.batch) cost += cost_of(*last);
  }
  std::optional<message::CreditGrant> receipt;
  if (!ended() && (partial || cost != 0)) {
    receipt = {id_, host, cost, partial};
    hosts_[host].spent += cost;
    partial_parcels_ += partial ? 1 : 0;
  }
  shard_.mailbox.send_parcel(marks_, shares, receipt);
  return cost;
}

void Outbox::receive(Message&& message) {
  const auto& receipt = std::get<message::CreditGrant>(message.envelope);
  Host& host = hosts_.at(receipt.host);
  ensure(receipt.cost <= host.spent && (!receipt.partial || partial_parcels_ != 0),
         "more credit came back than was spent");
  host.spent -= receipt.cost;
  partial_parcels_ -= receipt.partial ? 1 : 0;
}

}  // namespace cleave::worker
