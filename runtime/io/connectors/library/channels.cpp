#include "runtime/io/connectors/library/channels.hpp"

#include <utility>

#include "runtime/io/fields/file_fields.hpp"
#include "runtime/io/split_queue.hpp"

namespace cleave::io {

namespace {

std::string layout_for(const SourceRequest& request) {
  Layout layout{std::string(channel_format().name())};
  FileFields(request.address, request.fields, "", false).supplement().put_into(layout);
  return encode(layout);
}

}  // namespace

class InputChannel::Reader final : public Source {
 public:
  Reader(InputChannel& channel, const SourceRequest& request)
      : channel_(channel),
        encoder_(channel_format().encoder(request.address, channel.fields_)),
        layout_(layout_for(request)),
        skips_late_rows_(request.address.option("late") == "skip") {}

  ~Reader() override {
    const std::lock_guard lock(channel_.mutex_);
    channel_.wake_ = nullptr;
  }

  std::optional<Split> next() override {
    const std::vector<Waiting> taken = take();
    if (taken.empty()) return {};
    Split split{.name = channel_.name_, .layout = layout_};
    if (std::exchange(first_, false)) split.first_line = 1;
    std::vector<std::size_t> ends;
    for (const Waiting& some : taken) encoder_->encode(some.batch, split.bytes, ends);
    return split;
  }

  [[nodiscard]] bool ended() const override {
    const std::lock_guard lock(channel_.mutex_);
    return (channel_.closed_ || channel_.unwanted_) && channel_.waiting_.empty();
  }

  [[nodiscard]] bool skips_bad_rows() const override { return false; }
  [[nodiscard]] bool skips_late_rows() const override { return skips_late_rows_; }

  void stop() override {
    const std::lock_guard lock(channel_.mutex_);
    channel_.unwanted_ = true;
    channel_.room_.notify_all();
  }

 private:
  std::vector<Waiting> take() {
    std::vector<Waiting> taken;
    std::size_t bytes = 0;
    const std::lock_guard lock(channel_.mutex_);
    for (bool ends = false; !ends && !channel_.waiting_.empty(); channel_.waiting_.pop_front()) {
      Waiting& first = channel_.waiting_.front();
      bytes += first.bytes;
      ends = first.ends_split || bytes >= usual_split_bytes;
      if (first.batch.rows != 0) taken.push_back(std::move(first));
    }
    channel_.waiting_bytes_ -= bytes;
    channel_.awaited_ = taken.empty();
    channel_.room_.notify_all();
    return taken;
  }

  InputChannel& channel_;
  const std::unique_ptr<Encoder> encoder_;
  const std::string layout_;
  const bool skips_late_rows_;
  bool first_ = true;
};

InputChannel::InputChannel(const std::string& input, std::vector<ir::Field> fields)
    : name_(channel_name(input)), fields_(std::move(fields)), capacity_(rows_to_a_batch(fields_)) {}

void InputChannel::start_batch() {
  auto texts = std::make_shared<columns::Arena>();
  columns::Batch batch = make_empty_batch(fields_, capacity_, texts);
  batch.rows = 0;
  waiting_.push_back({std::move(batch), std::move(texts)});
}

void InputChannel::append(columns::Batch batch) {
  const std::size_t bytes = columns::weigh(batch);
  const std::lock_guard lock(mutex_);
  if (closed_ || unwanted_) return;
  waiting_.push_back({std::move(batch), nullptr, bytes});
  waiting_bytes_ += bytes;
  if (awaited_) wake_source();
}

void InputChannel::end_split_at(std::uint64_t rows) {
  const std::lock_guard lock(mutex_);
  split_ends_.insert(rows);
  plan_split_end();
  if (rows == rows_ && !waiting_.empty()) end_split();
}

void InputChannel::end_split() {
  waiting_.back().ends_split = true;
  plan_split_end();
}

void InputChannel::plan_split_end() {
  split_ends_.erase(split_ends_.begin(), split_ends_.upper_bound(rows_));
  if (!split_ends_.empty()) next_split_end_ = *split_ends_.begin() - (*split_ends_.begin() - rows_) / 2;
}

void InputChannel::wake_source() {
  awaited_ = false;
  if (wake_) wake_();
}

void InputChannel::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  room_.notify_all();
  wake_source();
}

bool InputChannel::has_source() {
  const std::lock_guard lock(mutex_);
  return static_cast<bool>(wake_);
}

std::unique_ptr<Source> InputChannel::open_source(const SourceRequest& request, Wake wake) {
  auto source = std::make_unique<Reader>(*this, request);
  const std::lock_guard lock(mutex_);
  wake_ = std::move(wake);
  return source;
}

class OutputChannel::Writer final : public Sink {
 public:
  explicit Writer(OutputChannel& channel) : channel_(channel) {}

  ~Writer() override {
    const std::lock_guard lock(channel_.mutex_);
    channel_.wake_ = nullptr;
    channel_.passed_ = nullptr;
  }

  void write(std::string rows) override {
    std::unique_lock lock(channel_.mutex_);
    channel_.waiting_ += rows;
    lock.unlock();
    channel_.ready_();
  }

  [[nodiscard]] bool full() override {
    const std::lock_guard lock(channel_.mutex_);
    return channel_.waiting_.size() >= usual_split_bytes;
  }

  void close() override { closed_ = true; }

  /// A job's checkpoints are kept until the reader has had the last row.
  [[nodiscard]] bool drained() override {
    const std::lock_guard lock(channel_.mutex_);
    return closed_ && (!channel_.passed_ || (channel_.waiting_.empty() && channel_.unacknowledged_bytes_ == 0));
  }

  void commit() override {}

 private:
  OutputChannel& channel_;
  bool closed_ = false;
};

OutputChannel::OutputChannel(std::vector<ir::Field> fields, Wake ready)
    : ready_(std::move(ready)), parser_(std::move(fields)) {}

std::vector<columns::Batch> OutputChannel::take() {
  Split split{.layout = encode(Layout{std::string(channel_format().name())})};
  {
    const std::lock_guard lock(mutex_);
    split.bytes = std::exchange(waiting_, {});
    unacknowledged_bytes_ += split.bytes.size();
    if (split.bytes.size() >= usual_split_bytes && wake_) wake_();
  }
  return parser_.parse(split, 0).batches;
}

void OutputChannel::acknowledge() {
  const std::lock_guard lock(mutex_);
  const std::uint64_t bytes = std::exchange(unacknowledged_bytes_, 0);
  if (passed_ && bytes != 0) passed_({.bytes = bytes});
}

std::unique_ptr<Sink> OutputChannel::open_sink(const SinkRequest& request, Wake wake) {
  auto sink = std::make_unique<Writer>(*this);
  const std::lock_guard lock(mutex_);
  wake_ = std::move(wake);
  if (request.resumption) passed_ = request.resumption->passed;
  return sink;
}

const Format& channel_format() { return format_of(Layout{"columns"}); }

}  // namespace cleave::io
