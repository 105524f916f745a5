#pragma once

#include <optional>
#include <vector>

#include "runtime/worker/task.hpp"

namespace cleave::worker {

/// Whether anything may wait for this stream's rows before its end. If not, they can wait to fill a parcel or a batch.
bool is_awaited(const Shard& shard, const plan::Stage& stage);

/// The sending end of an exchange or an output. It buffers rows, and each flush sends one parcel to each receiving
/// host. It takes no more rows while any host is out of credit. A subclass says which rows go to whom.
///
/// An awaited stream is also flushed before the buffer is full, but only once the last such partial flush has been
/// passed on, as in Minshall's form of Nagle's algorithm. So small parcels and bare frontiers go at the pace of the
/// slowest receiver, and do not multiply from one exchange to the next. That cannot deadlock, for the reason that
/// credit cannot: every flush tells all receivers the same frontier.
class Outbox : public Task {
 public:
  /// A host's credit is `window` bytes for each of its receivers, or twice that if they are spread thinly over hosts.
  Outbox(Shard& shard, plan::StageId id, transport::Peer first_receiver, std::size_t receivers, std::size_t window);

  bool flush() override;
  void restart() override;

 protected:
  bool step() override;
  /// Calls `send` for the receivers that get rows of the batches, at most once for each.
  virtual void route(std::span<columns::Batch> batches) = 0;
  void send(std::size_t receiver, columns::Batch batch);
  /// Gives a later receiver the batch of the last `send`. It crosses to each host once.
  void send_again(std::size_t receiver);
  /// The batches that it sends are marked `unencoded`.
  void send_unencoded() { marks_.unencoded = true; }
  /// Sends the last rows, and tells every receiver the ending.
  virtual void close(Ending ending);
  /// Routes and sends what it has buffered.
  void send_buffered();
  /// Empties the buffer and gives its rows, if they are within both limits and not `uncombined`.
  std::optional<columns::Batch> take_buffered(std::size_t most_rows, std::size_t most_bytes);
  /// After its own ending: routes and sends the rows of other senders too, marked `relayed`.
  void send_relayed(columns::Batch batch);
  /// Takes a CreditGrant.
  void receive(Message&& message) override;
  [[nodiscard]] std::size_t receivers() const { return part_of_.size(); }

 private:
  struct Host {
    const HostGroup* receivers = nullptr;
    std::uint64_t window = 0;
    std::uint64_t spent = 0;
  };

  void take(columns::Batch batch, std::size_t cost);
  void take(Frontier frontier);
  void take(Watermark watermark);
  void take(Ending ending);
  /// These return the cost of what they sent.
  std::uint64_t send_to_host(std::size_t host, bool partial);
  std::uint64_t send_parcel(std::size_t host, std::span<const Share> shares, bool partial);
  [[nodiscard]] std::size_t first_limit() const;

  transport::Peer first_receiver_;
  bool is_awaited_;
  std::vector<Host> hosts_;
  std::size_t partial_parcels_ = 0;  ///< That have earned no receipt yet.
  std::size_t highest_limit_ = 0;
  std::size_t limit_ = 0;  ///< The bytes at which the buffer is full.
  std::vector<columns::Batch> buffered_;
  std::size_t buffered_bytes_ = 0;
  std::vector<columns::Batch> parts_;   ///< What `route` has made of the buffer.
  std::vector<std::uint32_t> part_of_;  ///< For each receiver: one more than its index in `parts_`, or 0.
  message::Rows marks_;                 ///< The frontier, watermarks and ending that go with every parcel.
  bool marks_changed_ = false;
};

}  // namespace cleave::worker
