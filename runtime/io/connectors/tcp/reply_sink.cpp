#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>

#include "runtime/io/connectors/tcp/switchboard.hpp"
#include "runtime/io/connectors/tcp/tcp.hpp"

namespace cleave::io {
namespace {

/// Writes on the caller's thread, so that a reply waits for no other. Its own has only what a socket did not take.
class ReplySink final : public Sink {
 public:
  ReplySink(std::shared_ptr<Switchboard> switchboard, const SinkRequest& request, Wake wake)
      : switchboard_(std::move(switchboard)),
        header_(framing_of(request).header),
        passed_(request.resumption ? request.resumption->passed : nullptr),
        wake_(std::move(wake)),
        tender_(start_thread([this] { tend(); })) {}

  ~ReplySink() override { switchboard_->close(std::chrono::seconds(1)); }

  void write(std::string rows) override {
    throw_if_failed();
    if (rows.empty()) return;
    switchboard_->send(header_, rows);
    if (passed_) passed_({.bytes = rows.size()});
  }

  [[nodiscard]] bool full() override {
    throw_if_failed();
    return false;
  }

  void reach(std::int64_t split) override { switchboard_->note_answered(split); }
  void close() override { switchboard_->close(std::chrono::seconds(10)); }

  [[nodiscard]] bool drained() override {
    const bool ended = ended_;
    throw_if_failed();
    return ended;
  }

  void commit() override {}

 private:
  void throw_if_failed() const {
    if (ended_ && failure_) std::rethrow_exception(failure_);
  }

  void tend() {
    try {
      switchboard_->tend();
    } catch (...) {
      failure_ = std::current_exception();
    }
    ended_ = true;
    if (wake_) wake_();
  }

  const std::shared_ptr<Switchboard> switchboard_;
  const std::string header_;
  const std::function<void(Delivery)> passed_;
  const Wake wake_;
  std::exception_ptr failure_;  ///< Settled once `ended_` is set.
  std::atomic<bool> ended_ = false;
  std::jthread tender_;  ///< Last, so that it is joined before the rest is destroyed.
};

}  // namespace

std::unique_ptr<Sink> reply_tcp(const SinkRequest& request, Wake wake) {
  const Address address(request.address);
  std::shared_ptr<Switchboard> switchboard = Switchboard::find(address.target());
  if (!switchboard) address.refuse("`to=` replies to the clients of an input, and none listens at this address");
  return std::make_unique<ReplySink>(std::move(switchboard), request, std::move(wake));
}

}  // namespace cleave::io
