#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/address.hpp"
#include "runtime/io/byte_stream.hpp"
#include "runtime/io/collector.hpp"
#include "runtime/io/layout.hpp"
#include "runtime/io/split.hpp"

namespace cleave::schema {
class SurveyedFile;
}

// What every format provides.
namespace cleave::io {

/// A split, with the file that it is a range of. That is null if the split holds its bytes.
struct SplitInput {
  const Split& split;
  const StoredFile* file;
};

/// Turns splits of one layout into columns, on a shard.
class Decoder {
 public:
  virtual ~Decoder() = default;
  /// Gives the rows and bad rows to the collector, and finishes it. Without a `start`, a decoder guesses where the
  /// first record of a range is. It is called again if the extent shows the guess to be wrong.
  virtual ParsedSplit decode(const SplitInput& input, std::optional<std::uint64_t> start, Collector collector) = 0;
  /// Gives each of the rows the text of its record, if the format has such texts. A file must prove unchanged first.
  virtual void copy_texts(const SplitInput& input, std::int64_t base, const Extent& extent, std::span<BadRow> rows) = 0;
  /// What `decode` is likely to read of the file that a split is a range of. By default that is all of the range, with
  /// the byte before it and what its last record may overhang.
  [[nodiscard]] virtual std::vector<ByteRange> ranges_of(const Split& split, const Projection& /*projection*/) {
    return {{split.begin == 0 ? 0 : split.begin - 1, split.end + range_overhang}};
  }
};

/// What stands before so many bytes of rows. Its own size does not depend on their number.
using Heading = std::function<std::string(std::uint64_t)>;

/// What stands around the rows of an output.
struct Framing {
  std::string header{};
  std::string separator{};  ///< Unless it is empty, it stands between rows, in place of their line breaks.
  std::string footer{};
  std::string empty{};  ///< The whole of an output with no rows.
  /// A header that counts the rows. With one, nothing is written to a stream until the last row has come.
  Heading heading{};
  std::string_view
      part_extension{};  ///< Of its files in a folder of parts: one of the format's, or empty if it has none.
};

/// Turns columns into the bytes of an output. It opens nothing, so any process may hold one.
class Encoder {
 public:
  virtual ~Encoder() = default;
  /// Appends the rows to `bytes`. Appends to `ends` the size of `bytes` after each row, or after each piece of a format
  /// that `encodes_batches`.
  virtual void encode(const columns::Batch& batch, std::string& bytes, std::vector<std::size_t>& ends) const = 0;
  [[nodiscard]] virtual Framing framing() const = 0;
};

struct FormatInfo {
  std::vector<std::string_view> names;         ///< For `format=`. The first is the one that messages and layouts have.
  std::vector<std::string_view> extensions{};  ///< Those that choose it, the usual one first.
  std::vector<std::string_view> part_extensions{};
  std::string_view noun{};  ///< What one of its files is, as in "a socket carries no npy file".
  /// Its sources take `encoding=` and the other options of all text, and its cursors count bytes of that text.
  bool is_text = false;
  /// A row has no bytes of its own. So shards send their columns, and the launcher encodes them once they are in order.
  bool encodes_batches = false;
  std::vector<std::string_view> source_options{};  ///< Its own.
  std::vector<std::string_view> sink_options{};
};

/// A way of storing rows as bytes. Each folder `formats/NAME` defines `NAME_formats()`, which makes those that it has.
/// They are never freed, since a job may outlast `main`. A refusal of an address is a ProgramError.
class Format {
 public:
  explicit Format(FormatInfo info) : info_(std::move(info)) {}
  virtual ~Format() = default;

  [[nodiscard]] const FormatInfo& info() const { return info_; }
  [[nodiscard]] std::string_view name() const { return info_.names.front(); }
  /// The name that a checkpoint has for the format of this file.
  [[nodiscard]] virtual std::string_view name_at(const Address& /*address*/, std::string_view /*path*/) const {
    return name();
  }

  /// Refuses fields that it cannot hold.
  virtual void check_fields(const Address& address, const std::vector<ir::Field>& fields) const = 0;
  /// Refuses bad values of a source's options, whose names have been checked.
  virtual void check_source(const Address& address, std::string_view path) const = 0;

  [[nodiscard]] virtual std::unique_ptr<Decoder> decoder(const Layout& layout) const = 0;
  /// Refuses bad values of a sink's options, whose names have been checked.
  [[nodiscard]] virtual std::unique_ptr<Encoder> encoder(const Address& address,
                                                         const std::vector<ir::Field>& fields) const = 0;

 private:
  FormatInfo info_;
};

class SplitWriter;

/// A format that a file or a pipe can have.
class FileFormat : public Format {
 public:
  using Format::Format;

  /// Reads as much of one file as it takes to settle the layout and to cut the rest into splits. Throws a RunError for
  /// a file that cannot be read at all.
  virtual void split(SplitWriter& file) const = 0;
  /// For `cleave schema`: whether a file's first bytes give it away as being of this format.
  [[nodiscard]] virtual bool recognises(std::string_view start) const = 0;
  /// For `cleave schema`: adds a file's columns to its survey, unless the file is blank.
  virtual void survey(schema::SurveyedFile& file) const = 0;
};

/// In the order of their folders' names. The build generates this.
const std::vector<const Format*>& all_formats();
std::vector<const FileFormat*> file_formats();

/// The format that `format=` names, or else the one that the path's extension chooses, or else CSV.
const FileFormat& choose_file_format(const Address& address, std::string_view path);
/// Those that it chooses for any of these files, each once.
std::vector<const FileFormat*> formats_of_files(const Address& address, const std::vector<std::string>& paths);
/// Whether the path's extension chooses one.
bool names_format(std::string_view path);
/// Of one of the address's files, or of its place.
const Format& format_of(const Address& address, std::string_view path);
/// Throws a RunError if this version has no such format.
const Format& format_of(const Layout& layout);

/// Refuses an option of a source that the format does not have, or one with a bad value.
/// An option may also be meant for the input's other files, whose formats are `beside` it.
void check_source_options(const Format& format, const Address& address, std::string_view path,
                          std::span<const FileFormat* const> beside = {});

/// Refuses an option `FIELD=FIRST..LAST` that is for no array among the fields.
void check_column_runs(const Format& format, const Address& address, const std::vector<ir::Field>& fields);

/// For an output at this address. Throws a ProgramError if its options or its fields do not suit its format.
std::unique_ptr<Encoder> make_encoder(const std::string& address, const std::vector<ir::Field>& fields);
/// Whether the format of the output at this address `encodes_batches`.
bool encodes_batches(const std::string& address);

}  // namespace cleave::io
