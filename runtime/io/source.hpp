#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "planner/ir/condition.hpp"
#include "planner/ir/type.hpp"
#include "runtime/io/address.hpp"
#include "runtime/io/split.hpp"

namespace cleave::io {

/// Tells the owner of a source or sink, from any thread, that it is worth asking again.
using Wake = std::function<void()>;

/// How much of the reading a source leaves to those who take its splits.
enum class Splitting : std::uint8_t {
  Bytes,    ///< None: each split holds its bytes.
  Ranges,   ///< A split may be a range of a file.
  Bundles,  ///< It may also be a Bundle.
};

/// What a connector is asked to read.
struct SourceRequest {
  Address address;
  std::vector<ir::Field> fields;
  std::optional<std::size_t> rows{};  ///< About how many to a split.
  std::optional<Cursor> from{};       ///< Where an earlier source at this address had come to.
  Splitting splitting = Splitting::Ranges;
  bool hashes = false;     ///< The splits of a Bundle are to have `hashed`.
  ir::Condition wanted{};  ///< Good rows that do not meet it may be left out.
};

/// By sender: how many messages wait at a broker.
using Backlogs = std::map<std::uint64_t, std::uint64_t>;

/// Which senders of a live input have run far ahead of the one that holds back its watermark.
struct Pace {
  std::vector<std::uint64_t> ahead{};  ///< In ascending order.
  std::uint64_t behind = 0;
  bool behind_is_read = false;  ///< Splits that it has sent are being parsed.
  bool operator==(const Pace&) const = default;
};

/// What `--in` names, cut into splits in the order of its rows.
class Source {
 public:
  virtual ~Source() = default;
  /// Never waits. With no split and no end yet, `wake` is called later. Throws a RunError, at the point in the order
  /// of splits where the trouble is, for what cannot be read at all.
  virtual std::optional<Split> next() = 0;
  [[nodiscard]] virtual bool ended() const = 0;
  /// `bad=skip`, for the split that `next` gave last. One from a journal keeps the options that it came under.
  [[nodiscard]] virtual bool skips_bad_rows() const = 0;
  /// `late=skip`, likewise.
  [[nodiscard]] virtual bool skips_late_rows() const = 0;
  /// Ends a live source after the whole records that have arrived. `wake` is called when there is more to know.
  virtual void stop() = 0;
  /// It has no split now, but knows of rows that it has yet to fetch, or cannot tell. So the input is not quiet.
  [[nodiscard]] virtual bool is_behind() const { return false; }
  /// Whether or not its splits are being taken. Empty if it has no broker. Never waits.
  [[nodiscard]] virtual Backlogs backlogs() const { return {}; }
  /// Rows have been streaming in, so more are likely within moments. If none come, `wake` is called.
  virtual bool expects_rows() { return false; }
  /// Advice on which senders to read first. It holds until the next.
  virtual void set_pace(const Pace& /*pace*/) {}
  /// The job has something to do once the input's newest time is this, or else nothing that only time would bring.
  virtual void set_due(std::optional<std::int64_t> /*time*/) {}
};

/// Throws a ProgramError for a bad option, and opens nothing.
void check_source(const std::string& text, const std::vector<ir::Field>& fields);

/// Throws a ProgramError for a bad option, and a RunError for a missing file. A split has about `rows` rows, if given.
/// With `from`, which an earlier source at this address reached, the splits go on from there as they would have.
std::unique_ptr<Source> open_source(const std::string& address, const std::vector<ir::Field>& fields,
                                    std::optional<std::size_t> rows, Wake wake, std::optional<Cursor> from = {},
                                    Splitting splitting = Splitting::Ranges, ir::Condition wanted = {});

/// As Storage::prove, for the `path` and `version` of a range or of a WholeFile.
std::optional<std::string> prove_file(const std::string& path, const std::string& version);

/// The size of the files at an address, if that tells how much data they hold. Never throws.
std::optional<std::uint64_t> source_bytes(const std::string& address);

/// Whether reading the address a second time gives the same rows: not so for a pipe.
bool is_repeatable(const std::string& address);

/// A socket, or a source with `live=yes`. Never throws.
bool is_live(const std::string& address);

/// The reason of a row whose time is more than the allowance below the newest before it.
std::string late_reason(const ir::Field& field, std::int64_t time, std::int64_t newest, std::int64_t allowance);

}  // namespace cleave::io
