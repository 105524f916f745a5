#include "runtime/io/byte_stream.hpp"

#include <iconv.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "planner/ir/error.hpp"
#include "runtime/io/address.hpp"
#include "runtime/io/codecs/packed_streams.hpp"
#include "runtime/io/text/lines.hpp"

namespace cleave::io {
namespace {

constexpr std::size_t decoder_bytes = std::size_t{64} << 10;

class DescriptorStream final : public ByteStream {
 public:
  DescriptorStream(Descriptor descriptor, std::string name, const Event& end, const Event& stop)
      : descriptor_(std::move(descriptor)), name_(std::move(name)), end_(end), stop_(stop) {}

  std::optional<std::size_t> read(std::span<char> to, Deadline deadline) override {
    while (true) {
      const bool ending = wait_for_input(descriptor_, end_, stop_, deadline);
      const bool ready = poll_now(descriptor_, POLLIN) != 0;
      if (ending && (!ready || left_at_end_ <= 0)) throw Ended();
      if (!ready && deadline) return {};
      if (!ready) continue;
      const ssize_t got = ::read(descriptor_.get(), to.data(), to.size());
      // The signal that ends the input may also have cut its writer short.
      if (ending && got == 0) throw Ended();
      if (ending) left_at_end_ -= got;
      if (got >= 0) return got;
      if (errno != EAGAIN && errno != EINTR) fail_system(name_, "read");
    }
  }

 private:
  Descriptor descriptor_;
  std::string name_;
  const Event& end_;
  const Event& stop_;
  ssize_t left_at_end_ = ssize_t{1} << 20;  ///< The most that a pipe holds.
};

class StoredStream final : public ByteStream {
 public:
  StoredStream(const StoredFile& file, const Event& stop) : file_(file), stop_(stop) {}

  std::optional<std::size_t> read(std::span<char> to, Deadline /*deadline*/) override {
    if (ended_) return 0;
    if (at_ != 0 && poll_now(stop_.descriptor(), POLLIN) != 0) throw Stopped();
    const std::size_t got = file_.read(to.data(), to.size(), at_);
    at_ += got;
    ended_ = got < to.size();
    return got;
  }

 private:
  const StoredFile& file_;
  const Event& stop_;
  std::uint64_t at_ = 0;
  bool ended_ = false;
};

using Converter = std::unique_ptr<void, decltype([](iconv_t converter) { iconv_close(converter); })>;

Converter open_converter(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  return Converter(reinterpret_cast<std::intptr_t>(converter) == -1 ? nullptr : converter);
}

/// How many bytes to pass over, after a fault, to stay in step with the text.
std::size_t code_unit_bytes(const std::string& encoding) {
  const std::string name = fold(encoding, "-_");
  if (name.starts_with("utf16") || name.starts_with("ucs2")) return 2;
  return name.starts_with("utf32") || name.starts_with("ucs4") ? 4 : 1;
}

class EncodedStream final : public ByteStream {
 public:
  EncodedStream(std::unique_ptr<ByteStream> encoded, const std::string& encoding)
      : encoded_(std::move(encoded)), converter_(open_converter(encoding)), unit_(code_unit_bytes(encoding)) {
    ensure(converter_ != nullptr, "an encoding is checked before it is read");
  }

  std::optional<std::size_t> read(std::span<char> to, Deadline deadline) override {
    while (true) {
      char* out = to.data();
      std::size_t room = to.size();
      const bool stuck = iconv(converter_.get(), &next_, &left_, &out, &room) == static_cast<std::size_t>(-1);
      if (room != to.size()) return to.size() - room;
      if (stuck && (errno == EILSEQ || ended_)) {
        const std::size_t skipped = std::min(unit_, left_);
        next_ += skipped;
        left_ -= skipped;
        to.front() = '\xff';
        return 1;
      }
      if (ended_) {
        iconv(converter_.get(), nullptr, nullptr, &out, &room);  // Some encodings hold a letter back for its accent.
        return to.size() - room;
      }
      next_ = static_cast<char*>(std::memmove(input_.data(), next_, left_));
      const auto got = encoded_->read(std::span(input_).subspan(left_), deadline);
      if (!got) return {};
      left_ += *got;
      ended_ = *got == 0;
    }
  }

 private:
  std::unique_ptr<ByteStream> encoded_;
  Converter converter_;
  std::size_t unit_;
  std::string input_ = std::string(decoder_bytes, '\0');
  char* next_ = input_.data();
  std::size_t left_ = 0;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<ByteStream> read_descriptor(Descriptor descriptor, std::string name, const Event& end,
                                            const Event& stop) {
  return std::make_unique<DescriptorStream>(std::move(descriptor), std::move(name), end, stop);
}

std::unique_ptr<ByteStream> read_stored(const StoredFile& file, const Event& stop) {
  return std::make_unique<StoredStream>(file, stop);
}

std::optional<std::string> foreign_encoding(const Address& address) {
  auto encoding = address.option("encoding");
  if (encoding && fold(*encoding, "-_") == "utf8") return {};
  return encoding;
}

void check_encoding(const Address& address) {
  if (const auto encoding = foreign_encoding(address); encoding && (encoding->empty() || !open_converter(*encoding))) {
    address.refuse("no encoding is named `" + *encoding + "`; `iconv -l` lists them");
  }
}

std::unique_ptr<ByteStream> read_encoded(std::unique_ptr<ByteStream> encoded, const std::string& encoding) {
  return std::make_unique<EncodedStream>(std::move(encoded), encoding);
}

bool is_stored_plainly(const Address& address, std::string_view path) {
  return codec_of(path) == nullptr && !foreign_encoding(address);
}

std::unique_ptr<ByteStream> read_contents(std::unique_ptr<ByteStream> stored, const Address& address,
                                          std::string_view path, const std::string& name) {
  if (const Codec* const codec = codec_of(path)) stored = read_packed(*codec, std::move(stored), name);
  if (const auto encoding = foreign_encoding(address)) stored = read_encoded(std::move(stored), *encoding);
  return stored;
}

void Feed::consume(std::size_t bytes) {
  line_ += count_line_breaks(text().substr(0, bytes));
  begin_ += bytes;
  offset_ += bytes;
}

void Feed::end_lines_at_returns() {
  returns_ = true;
  convert_returns(begin_);
}

void Feed::convert_returns(std::size_t from) {
  const std::string_view fresh(buffer_.data() + from, end_ - from);
  end_ = from;
  for (const char letter : fresh) {
    const bool second_half = std::exchange(after_return_, letter == '\r') && letter == '\n';
    if (!second_half) buffer_[end_++] = after_return_ ? '\n' : letter;
  }
}

void Feed::more() {
  if (failure_) std::rethrow_exception(failure_);
  const std::size_t kept = end_ - begin_;
  std::memmove(buffer_.data(), buffer_.data() + begin_, kept);
  begin_ = 0;
  end_ = kept;
  // The caller scans an unfinished record again after each call, so size and patience grow with that record.
  const std::size_t goal = kept + std::max(kept / 2, std::exchange(next_bytes_, usual_bytes));
  const std::chrono::milliseconds patience((live_ ? 0 : 2) + kept / usual_bytes);
  if (buffer_.size() < goal) buffer_.resize(goal);
  try {
    Deadline deadline;
    while (!final_ && end_ + least_room <= goal && (!deadline || std::chrono::steady_clock::now() < *deadline)) {
      const auto got = stream_->read({buffer_.data() + end_, goal - end_}, deadline);
      if (!got) break;
      end_ += *got;
      if (returns_) convert_returns(end_ - *got);
      final_ = *got == 0;
      if (!deadline && !fills_) deadline = std::chrono::steady_clock::now() + patience;
    }
  } catch (...) {
    if (end_ == kept) throw;
    failure_ = std::current_exception();
  }
  if (live_ && end_ == goal) next_bytes_ = backlog_bytes;
}

}  // namespace cleave::io
