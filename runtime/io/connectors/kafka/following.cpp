#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "runtime/io/connectors/kafka/bookmark.hpp"
#include "runtime/io/connectors/kafka/ranges.hpp"
#include "runtime/io/connectors/kafka/sources.hpp"
#include "runtime/io/formats/messages/frames.hpp"
#include "runtime/io/formats/messages/messages.hpp"
#include "runtime/io/live/sender_roll.hpp"
#include "runtime/io/wait_notice.hpp"

namespace cleave::io::kafka {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

/// In offsets, each of which has a position. A split may be made of 256 pieces.
constexpr std::int64_t widest_piece = split_positions / 512;

/// One partition, and its messages on their way into splits.
struct Lane {
  struct Piece {
    Range range;
    std::size_t rows = 0;
    std::string frames{};
  };

  std::int32_t partition = 0;
  std::int64_t end = INT64_MAX;
  std::int64_t stored_end = 0;                ///< The whole ranges below this are left to the shards.
  std::unique_ptr<PartitionReader> reader{};  ///< From after those until it is done.
  bool done = false;
  std::deque<Piece> pieces{};

  [[nodiscard]] std::uint64_t sender() const { return sender_of(partition); }

  void pull(std::size_t most_rows) {
    reader->pull([&](const rd_kafka_message_t& message) {
      const std::optional<std::string_view> value = value_of(message);
      if (!value || message.offset >= end) return;
      if (pieces.empty() || pieces.back().rows == most_rows || pieces.back().frames.size() >= usual_split_bytes ||
          message.offset - pieces.back().range.begin >= widest_piece) {
        pieces.push_back({{partition, message.offset}});
      }
      Piece& piece = pieces.back();
      messages::Incoming{message.offset, *value}.append_to(piece.frames);
      piece.range.end = message.offset + 1;
      ++piece.rows;
    });
  }
};

class Follower {
 public:
  Follower(const SourceRequest& request, std::shared_ptr<BacklogGauge> gauge)
      : request_(request),
        gauge_(std::move(gauge)),
        layout_(messages::encoded_layout(request)),
        client_(request.address, Client::Role::Follower),
        bookmark_(Bookmark::open(client_, request.from)) {
    if (!bell_) fail_system(request.address.target(), "read");
    if (request.from) find_partitions(client_.count_partitions());
    // A journal needs the hash of each split's messages, and asks for no bundles.
    if (request.splitting == Splitting::Bundles) find_backlog();
  }

  void run(SplitQueue& queue) {
    SenderRoll roll(request_.address, queue, [this] { ::eventfd_write(bell_.get(), 1); });
    const BacklogGauge::Watch watch(*gauge_, client_);
    queue.set_behind(true);
    push_bookmark(queue);
    steady_clock::time_point chores;
    for (bool open = true; open && poll_now(queue.end().descriptor(), POLLIN) == 0;) {
      if (steady_clock::now() >= chores) chores = do_chores(roll);
      eventfd_t rings = 0;
      ::eventfd_read(bell_.get(), &rings);
      bool gave = false;
      for (Lane& lane : lanes_) gave = give(lane, roll, queue) || gave;
      open = std::ranges::any_of(lanes_, [](const Lane& lane) { return !lane.done; });
      queue.set_behind(std::ranges::any_of(lanes_, [this](const Lane& lane) { return may_have_unread(lane); }));
      if (open && !gave) wait_for_input(bell_, queue.end(), queue.stop(), chores);
    }
    push_bookmark(queue);
  }

 private:
  /// Says when they are next due.
  steady_clock::time_point do_chores(SenderRoll& roll) {
    client_.check();
    const steady_clock::time_point now = steady_clock::now();
    const std::chrono::milliseconds refresh =
        client_.is_cut_off() ? 1s : client_.span("topic.metadata.refresh.interval.ms");
    if (refresh > 0ms && now - counted_ >= refresh) {
      if (const auto partitions = client_.try_count_partitions(client_.is_cut_off() ? 200ms : 1s))
        find_partitions(*partitions);
      counted_ = steady_clock::now();
    }
    client_.is_cut_off() ? cut_off_.waiting() : cut_off_.reset();
    open_lanes(roll);
    const auto is_kept_waiting = [this](std::uint64_t sender) { return may_have_unread(lanes_.at(sender - 1)); };
    return std::min(roll.find_idle(is_kept_waiting), now + 250ms);
  }

  /// The silence of an outage must make no rows late afterwards.
  [[nodiscard]] bool may_have_unread(const Lane& lane) const {
    return !lane.done && (client_.is_cut_off() || !lane.pieces.empty() || !lane.reader || !lane.reader->is_at_end());
  }

  /// Sizes the ranges by the partition that has the most messages waiting.
  void find_backlog() {
    stored_ends_ = bookmark_.ends.empty() ? client_.find_offsets(bookmark_.next.size(), latest) : bookmark_.ends;
    Range longest;
    for (std::size_t index = 0; index < stored_ends_.size(); ++index) {
      const Range rest{static_cast<std::int32_t>(index), bookmark_.next[index], stored_ends_[index]};
      if (rest.end - rest.begin > longest.end - longest.begin) longest = rest;
    }
    if (longest.end != longest.begin) range_length_ = range_length(client_, longest, request_.rows, Event());
  }

  /// A partition that has been added to the topic is read from its start.
  void find_partitions(std::size_t partitions) {
    if (!bookmark_.ends.empty() || partitions <= bookmark_.next.size()) return;
    bookmark_.next.resize(partitions, 0);
  }

  void open_lanes(SenderRoll& roll) {
    for (std::size_t index = lanes_.size(); index < bookmark_.next.size(); ++index) {
      Lane& lane = lanes_.emplace_back(Lane{static_cast<std::int32_t>(index)});
      if (!bookmark_.ends.empty()) lane.end = bookmark_.ends[index];
      if (index < stored_ends_.size()) lane.stored_end = stored_ends_[index];
      gauge_->note(lane.partition, bookmark_.next[index], lane.stored_end, lane.end);
      roll.join(lane.sender(), partition_name(request_.address, lane.partition));
    }
  }

  /// Queues the lane's next split, if it has one and its turn.
  bool give(Lane& lane, SenderRoll& roll, SplitQueue& queue) {
    if (lane.done) return false;
    std::int64_t& next = bookmark_.next[static_cast<std::size_t>(lane.partition)];
    const bool is_stored = next + range_length_ <= lane.stored_end;
    const std::int64_t before = next;
    std::optional<Split> split = is_stored ? next_range(lane, next, roll) : next_piece(lane, next, roll);
    if (next != before) gauge_->note(lane.partition, next, lane.reader ? lane.reader->known_end() : 0, lane.end);
    const bool gives = split.has_value();
    if (gives) {
      split->layout = layout_;
      split->after = bookmark_.cursor();
      split->arrival.sender = lane.sender();
      queue.push(std::move(*split));
      roll.hear(lane.sender());
    }
    if (next >= lane.end) {
      lane.reader.reset();
      lane.done = true;
      roll.leave(lane.sender());
    }
    return gives;
  }

  /// This and the next move `next` past the split.
  std::optional<Split> next_range(const Lane& lane, std::int64_t& next, const SenderRoll& roll) const {
    if (roll.gives_way(lane.sender())) return {};
    Split split = split_of(request_.address, {lane.partition, next, next + range_length_});
    leave_to_shard(split, request_.address);
    split.unpacked_bytes = usual_range_bytes;
    next += range_length_;
    return split;
  }

  std::optional<Split> next_piece(Lane& lane, std::int64_t& next, const SenderRoll& roll) {
    if (next >= lane.end) return {};
    if (!lane.reader) lane.reader = std::make_unique<PartitionReader>(client_, lane.partition, next, &bell_);
    if (lane.pieces.empty()) lane.pull(request_.rows.value_or(SIZE_MAX));
    std::optional<Split> split;
    if (!lane.pieces.empty() && !roll.gives_way(lane.sender())) {
      split = split_of(request_.address, lane.pieces.front().range);
      split->bytes = std::move(lane.pieces.front().frames);
      lane.pieces.pop_front();
    }
    next = lane.pieces.empty() ? std::min(lane.reader->reached(), lane.end) : lane.pieces.front().range.begin;
    return split;
  }

  /// As a mark that changes nothing, since there is no sender 0.
  void push_bookmark(SplitQueue& queue) const {
    Split mark;
    mark.arrival.tidings = Tidings::Idle;
    mark.after = bookmark_.cursor();
    queue.push(std::move(mark));
  }

  const SourceRequest request_;
  const std::shared_ptr<BacklogGauge> gauge_;
  const std::string layout_;
  const Descriptor bell_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  Client client_;
  Bookmark bookmark_;
  Offsets stored_ends_;
  std::int64_t range_length_ = 1;
  std::vector<Lane> lanes_;
  steady_clock::time_point counted_ = steady_clock::now();
  WaitNotice cut_off_{request_.address.target() + ": no broker can be reached, and the job waits for one"};
};

}  // namespace

Producer follow_topic(const SourceRequest& request, std::shared_ptr<BacklogGauge> gauge) {
  return
      [follower = std::make_shared<Follower>(request, std::move(gauge))](SplitQueue& queue) { follower->run(queue); };
}

}  // namespace cleave::io::kafka
