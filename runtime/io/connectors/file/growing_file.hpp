#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "planner/ir/tagged.hpp"
#include "runtime/io/frame.hpp"
#include "runtime/io/outlet.hpp"
#include "runtime/io/system.hpp"

namespace cleave::io {

/// A live job's file that can be cut back to any size that it once had. So in a packed one each write is a member.
/// It follows its path: once the file is moved away or truncated, the rows go on in a new *generation*, with a header.
class GrowingFile {
 public:
  struct Generation {
    std::uint64_t base = 0;      ///< What the job had written before, in all its files.
    std::uint64_t kept = 0;      ///< What the file held already, since another process had left it so.
    std::uint32_t kept_crc = 0;  ///< The CRC-32 of that.
    std::string opening{};       ///< Or else the bytes of its first write.
    void serialize(auto& archive) {
      archive(tagged("base", base), tagged("kept", kept), tagged("kept_crc", kept_crc), tagged("opening", opening));
    }
  };

  /// Leaves what the file holds until the first write. `before_start` is shown each generation before it is written
  /// to. Without that, nothing is known of CRCs.
  GrowingFile(const SinkRequest& request, std::function<void(Generation)> before_start);

  /// Notices if the file has been moved away or truncated. Each write begins with that.
  void follow();
  /// Whether the file starts with so many bytes, of this CRC-32 if one is given. If so it is cut back to them, and
  /// `length` becomes that. `is_held`: this process wrote or checked those very bytes, so they are not read again.
  bool cut_back(std::uint64_t length, std::uint64_t size, std::optional<std::uint32_t> crc, bool is_held = false);
  /// Where the job stands in its present file, as `base`, `kept` and `kept_crc`. Nothing if that is not known.
  [[nodiscard]] std::optional<Generation> exact_end() const;
  /// Whether the file starts with what it held at that end, and goes on.
  [[nodiscard]] bool goes_on_after(const Generation& end) const;
  /// Goes on at this length after all that the file holds, in a new generation.
  void keep_all(std::uint64_t length);
  /// Empties the file. At a length of 0, what this process did not write stays until the first write.
  void start_anew(std::uint64_t length);
  /// Whole rows from an Encoder.
  void write(std::string rows);
  /// Adds what follows the last row.
  void end();
  /// What the job has written, in all generations.
  [[nodiscard]] std::uint64_t length() const { return length_; }
  /// Of the present file.
  [[nodiscard]] std::uint32_t crc() const { return crc_; }
  /// Up to so many bytes from the start of the file, whoever wrote them.
  [[nodiscard]] std::string read_start(std::size_t bytes) const;
  [[nodiscard]] const std::string& path() const { return path_; }
  /// After its header it holds the rows just as they are given.
  [[nodiscard]] bool is_plain() const;
  /// It may be called from another thread.
  void sync() const;

 private:
  void open();
  void begin_generation();
  void take_as_left(std::uint64_t size);
  /// False if the file turns out to have been emptied just before.
  bool append(std::string text);

  std::string path_;
  Framing framing_;
  Frame frame_;
  std::function<void(Generation)> before_start_;
  mutable std::mutex mutex_;  ///< Guards the next against `sync`.
  std::shared_ptr<const Descriptor> file_;
  std::pair<std::uint64_t, std::uint64_t> inode_;  ///< With its device.
  std::uint64_t length_ = 0;
  std::uint64_t size_ = 0;  ///< Of the present file, or 0 if the job is yet to replace what that holds.
  std::uint32_t crc_ = 0;
  bool replaces_ = true;
  bool is_torn_ = false;  ///< A write has failed, and may have left some of its bytes.
  bool warned_of_stranger_ = false;
};

/// Of the first bytes of a file.
std::uint32_t crc_of_start(const Descriptor& file, const std::string& name, std::uint64_t bytes);

/// A GrowingFile for a job without checkpoints. It takes bare rows, and an empty write for their end.
std::unique_ptr<Outlet> open_growing_outlet(const SinkRequest& request);

}  // namespace cleave::io
