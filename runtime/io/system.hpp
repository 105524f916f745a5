#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "transport/descriptor.hpp"
#include "transport/thread.hpp"

// Descriptors, and waiting on them in threads that can be stopped.
namespace cleave::io {

using transport::Descriptor;

/// Throws a RunError: `NAME: error: cannot ACTION: ` and what errno says.
[[noreturn]] void fail_system(std::string_view name, std::string_view action);

/// Throws a RunError: `NAME:LINE: error: CAUSE`.
[[noreturn]] void fail_at(std::string_view name, std::int64_t line, std::string_view cause);

/// Throws a RunError for a file that no longer holds a split which was cut from it.
[[noreturn]] void fail_shortened(const std::string& name);

/// The descriptor that a path such as /dev/stdout or /dev/fd/5 stands for. `dash` is the one for `-`.
std::optional<int> inherited_descriptor(std::string_view path, int dash);

/// Up to `size` bytes from an offset: fewer only at the end of the file.
std::size_t read_at(const Descriptor& file, std::string_view name, char* to, std::size_t size, std::uint64_t offset);

/// All of the bytes, at an offset.
void write_at(const Descriptor& file, std::string_view name, std::string_view bytes, std::uint64_t offset);

/// Shows `take` the bytes in begin..end, or as many of them as the file has, piece by piece.
void read_pieces(const Descriptor& file, std::string_view name, std::uint64_t begin, std::uint64_t end,
                 const std::function<void(std::string_view)>& take);

void resize_file(const Descriptor& file, std::string_view name, std::uint64_t size);

struct Temporary {
  std::string name;  ///< For messages.
  Descriptor file;
};

/// $TMPDIR, or else /tmp.
std::string temporary_folder();

/// A file in $TMPDIR that is already unlinked.
Temporary open_temporary();

/// Waits until what was written to a file, or the names in a folder, are on the disk.
void sync_to_disk(const Descriptor& file, std::string_view name);
void sync_to_disk(const std::string& path);

using Deadline = std::optional<std::chrono::steady_clock::time_point>;

/// Unwinds a thread whose owner is being destroyed.
struct Stopped {};

/// Unwinds the reading of a live input that was told to end, so that half a record is not taken for the last one.
struct Ended {};

/// A flag that stays raised, and that can be waited for together with a descriptor.
class Event {
 public:
  Event();
  void raise() const;
  [[nodiscard]] const Descriptor& descriptor() const { return descriptor_; }

 private:
  Descriptor descriptor_;
};

/// False at the deadline. Throws Stopped once `stop` is raised. `events` are those of poll.
bool wait_for(const Descriptor& descriptor, short events, const Event& stop, Deadline deadline = {});

/// Waits until the descriptor can be read, or `end` is raised: true if it is. Throws Stopped once `stop` is raised.
bool wait_for_input(const Descriptor& descriptor, const Event& end, const Event& stop, Deadline deadline = {});

/// What has happened to the descriptor by now, as poll tells it.
short poll_now(const Descriptor& descriptor, short events);

using transport::start_thread;

}  // namespace cleave::io
