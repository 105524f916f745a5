#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "runtime/io/connectors/tcp/poller.hpp"

namespace cleave::io {

/// Whether a client's requests are to be read.
enum class Intake : std::uint8_t {
  Open,
  Ahead,    ///< No, since many are on their way through the job.
  Stalled,  ///< No, since it leaves many replies unread.
};

/// One client of a TCP source. The thread that reads it shares it with the Switchboard, if the job replies.
class Connection {
 public:
  Connection(Descriptor accepted, std::int64_t own_number, std::string own_name, std::shared_ptr<const Poller> reader)
      : socket(std::move(accepted)), number(own_number), name(std::move(own_name)), reader_(std::move(reader)) {}

  [[nodiscard]] Intake intake() const { return intake_; }
  void set_intake(Intake intake) {
    if (intake_ != intake && intake_.exchange(intake) != Intake::Open) reader_->interrupt();
  }

  const Descriptor socket;
  const std::int64_t number;  ///< What `client=` gives, and its key in a Poller.
  const std::string name;     ///< Its address, for messages.
  /// The line after its last request that was accepted, and that after the last which has passed through the job.
  std::atomic<std::int64_t> accepted_line = 0;
  std::atomic<std::int64_t> passed_line = 0;
  std::atomic<bool> has_ended = false;   ///< It has shut its sending side, and all that it sent was read.
  std::atomic<bool> is_cut_off = false;  ///< The job has ended the connection, so half a line is not its fault.

 private:
  std::shared_ptr<const Poller> reader_;
  std::atomic<Intake> intake_ = Intake::Open;
};

}  // namespace cleave::io
