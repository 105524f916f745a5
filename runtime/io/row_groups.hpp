#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/format.hpp"

// Formats that encode many rows together, and end in an index of those groups. A row's group is the weight of all the
// rows before it, less the low bits. So the groups follow from the rows alone, and a running sum finds them.
namespace cleave::io {

inline constexpr unsigned row_group_bits = 25;
/// This bounds the rows of a group.
inline constexpr std::int64_t least_row_weight = 256;

/// Fills `before` with the weight that stands before each row, if `sum` stands before the first. Gives the new sum.
std::int64_t sum_weights(const columns::Batch& batch, std::int64_t sum, std::span<std::int64_t> before);

struct EncodedGroup {
  std::string bytes{};
  /// What the index needs to know of it, wherever it will stand. Checkpoints store it.
  std::string note{};
};

/// A row group on its way to bytes.
class GroupEncoding {
 public:
  virtual ~GroupEncoding() = default;
  /// Does some of the work, and gives the group with the last of it.
  virtual std::optional<EncodedGroup> step() = 0;
};

/// To a sink and its Framing, the groups and the index are rows. So an output without groups is `Framing::empty`.
class GroupEncoder : public Encoder {
 public:
  /// There is at least one row. The result must not outlive the encoder.
  [[nodiscard]] virtual std::unique_ptr<GroupEncoding> start(std::vector<columns::Batch> rows) const = 0;
  /// What follows the groups that have these notes, which stand one after the other.
  [[nodiscard]] virtual std::string index(std::string_view notes) const = 0;

 private:
  void encode(const columns::Batch& batch, std::string& bytes, std::vector<std::size_t>& ends) const final;
};

/// Null if its format has no row groups.
inline const GroupEncoder* as_grouped(const Encoder& encoder) { return dynamic_cast<const GroupEncoder*>(&encoder); }

/// Throws as `make_encoder` does.
inline bool has_row_groups(const std::string& address, const std::vector<ir::Field>& fields) {
  return as_grouped(*make_encoder(address, fields)) != nullptr;
}

/// The rows of one group as they come. It keeps little more memory alive than they use, however small their batches.
class OpenGroup {
 public:
  void add(columns::Batch rows);
  [[nodiscard]] const std::vector<columns::Batch>& batches() const { return batches_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  std::vector<columns::Batch> take();

 private:
  std::vector<columns::Batch> batches_;
  std::size_t bytes_ = 0;
  std::size_t small_batches_ = 0;  ///< At the end.
};

/// Some rows of a batch that lie in one group.
struct GroupRun {
  std::int64_t group = 0;
  columns::Batch rows{};
};

/// Finds the groups of rows that all come to one process, in order.
class GroupCutter {
 public:
  std::vector<GroupRun> cut(const columns::Batch& batch);

 private:
  std::int64_t sum_ = 0;
};

}  // namespace cleave::io
