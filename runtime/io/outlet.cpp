#include "runtime/io/outlet.hpp"

#include <poll.h>
#include <unistd.h>

#include "runtime/io/sink.hpp"

namespace cleave::io {
namespace {

/// Bytes that wait in a file with no name.
class Spool {
 public:
  void write(std::string_view bytes, const Event& stop) const { write_all(kept_.file, kept_.name, bytes, stop); }

  void pass_on(Outlet& outlet, const Event& stop) const {
    read_pieces(kept_.file, kept_.name, 0, UINT64_MAX, [&](std::string_view piece) { outlet.write(piece, stop); });
  }

 private:
  Temporary kept_ = open_temporary();
};

class TurnOutlet final : public Outlet {
 public:
  TurnOutlet(std::unique_ptr<Outlet> outlet, std::shared_ptr<const Event> turn, std::shared_ptr<const Event> done)
      : outlet_(std::move(outlet)), turn_(std::move(turn)), done_(std::move(done)) {
    if (turn_) spool_.emplace();
  }

  void write(std::string_view bytes, const Event& stop) override {
    if (spool_ && poll_now(turn_->descriptor(), POLLIN) != 0) take_turn(stop);
    if (!spool_) return outlet_->write(bytes, stop);
    spool_->write(bytes, stop);
  }

  void finish(const Event& stop) override {
    if (spool_) take_turn(stop);
    outlet_->finish(stop);
    done_->raise();
  }

  void commit() override { outlet_->commit(); }

 private:
  void take_turn(const Event& stop) {
    wait_for(turn_->descriptor(), POLLIN, stop);
    spool_->pass_on(*outlet_, stop);
    spool_.reset();
  }

  std::unique_ptr<Outlet> outlet_;
  std::shared_ptr<const Event> turn_;
  std::shared_ptr<const Event> done_;
  std::optional<Spool> spool_;
};

class HeadedOutlet final : public Outlet {
 public:
  HeadedOutlet(std::unique_ptr<Outlet> outlet, Heading heading)
      : outlet_(std::move(outlet)), heading_(std::move(heading)) {
    if (!outlet_->rewrite_start({})) spool_.emplace();
  }

  void write(std::string_view bytes, const Event& stop) override {
    bytes_ += bytes.size();
    if (spool_) return spool_->write(bytes, stop);
    start(stop);
    outlet_->write(bytes, stop);
  }

  void finish(const Event& stop) override {
    if (shared_) return outlet_->finish(stop);
    start(stop);
    if (spool_) {
      spool_->pass_on(*outlet_, stop);
    } else {
      outlet_->rewrite_start(heading_(bytes_));
    }
    outlet_->finish(stop);
  }

  void commit() override { outlet_->commit(); }

  Draft* share_draft(const Sharing& sharing) override {
    Draft* const draft = outlet_->share_draft(sharing);
    shared_ = draft != nullptr;
    return draft;
  }

 private:
  void start(const Event& stop) {
    if (!std::exchange(started_, true)) outlet_->write(heading_(bytes_), stop);
  }

  std::unique_ptr<Outlet> outlet_;
  Heading heading_;
  std::optional<Spool> spool_;
  std::uint64_t bytes_ = 0;
  bool started_ = false;
  bool shared_ = false;
};

}  // namespace

void write_all(const Descriptor& descriptor, std::string_view name, std::string_view bytes, const Event& stop,
               std::size_t piece) {
  while (!bytes.empty()) {
    wait_for(descriptor, POLLOUT, stop);
    const ssize_t written = ::write(descriptor.get(), bytes.data(), std::min(bytes.size(), piece));
    if (written < 0 && (errno == EPIPE || errno == ECONNRESET)) {
      throw ReaderLeft(std::string(name) + ": error: the reader closed the pipe");
    }
    if (written < 0 && errno != EAGAIN && errno != EINTR) fail_system(name, "write");
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

std::unique_ptr<Outlet> take_turns(std::unique_ptr<Outlet> outlet, std::shared_ptr<const Event> turn,
                                   std::shared_ptr<const Event> done) {
  return std::make_unique<TurnOutlet>(std::move(outlet), std::move(turn), std::move(done));
}

std::unique_ptr<Outlet> put_heading(std::unique_ptr<Outlet> outlet, Heading heading) {
  return std::make_unique<HeadedOutlet>(std::move(outlet), std::move(heading));
}

}  // namespace cleave::io
