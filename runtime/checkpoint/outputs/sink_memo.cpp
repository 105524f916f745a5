#include "runtime/checkpoint/outputs/sink_memo.hpp"

#include <optional>
#include <utility>

#include "runtime/checkpoint/log.hpp"

namespace cleave::checkpoint {
namespace {

class LoggedMemo final : public io::Memo {
 public:
  LoggedMemo(std::filesystem::path folder, std::string name, bool resume, std::function<void()> sync,
             std::function<std::uint64_t()> position)
      : folder_(std::move(folder)),
        name_(std::move(name)),
        resume_(resume),
        sync_(std::move(sync)),
        position_(std::move(position)) {}

  [[nodiscard]] std::optional<std::string> recall() const override {
    if (log().end() == 0) return {};
    return log().record_at(log().end() - 1).bytes;
  }

  void keep(const std::string& note) override {
    sync_();
    const std::uint64_t start = log().end();
    log().append(note);
    log().sync();
    log().forget_before(start);
  }

  [[nodiscard]] std::uint64_t position() const override { return position_(); }

 private:
  Log& log() const { return log_ ? *log_ : log_.emplace(folder_, name_, resume_); }

  std::filesystem::path folder_;
  std::string name_;
  bool resume_;
  std::function<void()> sync_;
  std::function<std::uint64_t()> position_;
  mutable std::optional<Log> log_;
};

}  // namespace

std::shared_ptr<io::Memo> make_memo(std::filesystem::path folder, std::string name, bool resume,
                                    std::function<void()> sync, std::function<std::uint64_t()> position) {
  return std::make_shared<LoggedMemo>(std::move(folder), std::move(name), resume, std::move(sync), std::move(position));
}

}  // namespace cleave::checkpoint
