#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "transport/descriptor.hpp"

namespace cleave::spill {

class Store;

/// Bytes in a Store, which has their room back when this is destroyed.
class Extent {
 public:
  Extent(Store& store, std::uint64_t offset, std::size_t size) : store_(store), offset_(offset), size_(size) {}
  ~Extent();
  Extent(const Extent&) = delete;
  Extent& operator=(const Extent&) = delete;

  [[nodiscard]] std::size_t size() const { return size_; }
  /// Copies all the bytes.
  void read(char* to) const;

 private:
  Store& store_;
  std::uint64_t offset_;
  std::size_t size_;
};

/// The one file to which a worker spills. It is made when it is first needed, and has no name, so it ends with the
/// process. One thread writes, and any may read and drop extents. It must outlive them.
class Store {
 public:
  /// An empty folder stands for TMPDIR.
  explicit Store(std::string folder) : folder_(std::move(folder)) {}

  /// Throws a RunError that names the folder and `--spill`, as `write` does.
  void open();
  std::shared_ptr<const Extent> write(std::string_view bytes);
  /// All that was ever written.
  [[nodiscard]] std::uint64_t written_bytes() const { return written_bytes_; }

 private:
  friend class Extent;

  struct Gap {
    std::uint64_t size = 0;
    bool is_hole = false;  ///< The file system has its blocks back.
  };

  std::uint64_t reserve(std::uint64_t size);
  void release(std::uint64_t offset, std::uint64_t size);
  void add_gap(std::uint64_t offset, Gap gap);
  Gap take_gap(std::uint64_t offset);
  void punch_holes();
  [[noreturn]] void fail() const;

  std::string folder_;
  transport::Descriptor file_;
  std::uint64_t written_bytes_ = 0;

  std::mutex mutex_;  ///< For the rest.
  std::uint64_t end_ = 0;
  std::map<std::uint64_t, Gap> gaps_;                          ///< By offset. No two touch.
  std::set<std::pair<std::uint64_t, std::uint64_t>> by_size_;  ///< The size and offset of each.
  std::uint64_t unreturned_bytes_ = 0;                         ///< Released since holes were last punched.
};

}  // namespace cleave::spill
