#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/byte_stream.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/io/schema/profile.hpp"
#include "runtime/io/text/text_layout.hpp"

namespace cleave::schema {

/// As for a stream. Objects that use their keys as data would otherwise fill the memory.
inline constexpr std::size_t max_columns = 65'536;

struct Column {
  std::string label;  ///< As the file has it.
  std::string name;   ///< Empty if no field can name it.
  Profile profile;
  std::optional<ir::Type> fixed;       ///< The type, where the format leaves no choice.
  std::string note{};                  ///< On that type.
  std::vector<std::size_t> holders{};  ///< The files of its survey that have it, by their numbers. If empty, all do.
};

/// Which names a program can write.
struct Naming {
  bool (*is_bare)(std::string_view name);
  bool (*is_writable)(std::string_view name);  ///< Bare, or in backticks.
};

/// What a format keeps from file to file, if it knows the columns only after the last.
class PendingColumns {
 public:
  virtual ~PendingColumns() = default;
  virtual std::vector<Column> finish() = 0;
};

/// What one pass over the files at an address found, or over those of one format.
struct Survey {
  std::string address;  ///< With the options that the files turned out to need.
  Naming naming;
  std::vector<const io::FileFormat*> formats{};  ///< Of all the files at the address.
  std::size_t files = 0;                         ///< Those so far that are not blank.
  std::string format{};                          ///< What the first file that is not blank holds.
  io::TextLayout layout{};
  char separator = ',';  ///< Of a table's cells, which hints at the decimal mark.
  std::vector<Column> columns{};
  std::unique_ptr<PendingColumns> pending{};
  std::vector<std::string> notes{};  ///< On the input as a whole.
  bool guesses_comments = false;     ///< The address was given without its `comment=`.
  bool has_commented_row = false;

  void add_option(const std::string& name, const std::string& value);
};

/// Why a record is a bad row, if it is.
using Complaint = std::optional<std::string>;

/// One file as its format surveys it. The feed starts with a sample. The first file that is not blank settles the
/// options.
class SurveyedFile {
 public:
  SurveyedFile(Survey& survey, std::string path, io::OpenFile file);

  Survey& survey;
  const std::string path;
  const std::string name;  ///< For messages.
  io::Feed feed;
  /// As in an OpenFile.
  const std::unique_ptr<io::StoredFile> stored;
  const std::uint64_t plain_bytes;

  [[nodiscard]] io::Address address() const { return io::Address(survey.address); }
  [[nodiscard]] bool is_first() const { return survey.format.empty(); }
  [[nodiscard]] bool is_blank() const;
  /// Adds it to the survey, in the format that the address now has.
  void read();
  /// Says what it holds, and throws a RunError unless the files before it held the same.
  void settle(std::string_view format, const io::TextLayout& layout);

  [[noreturn]] void refuse(std::string_view cause) const;
  void refuse_binary_data() const;

  /// Whether any bytes are left.
  bool more_text();
  /// Consumes a record, and stops at a bad one as a run would.
  void finish_record(std::size_t bytes, const Complaint& complaint);
  /// Consumes the rest as lines, and shows `see_line` those that are no comments.
  void read_lines(std::string_view comment, const std::function<Complaint(std::string_view)>& see_line);

 private:
  bool skips_bad_rows_;
};

/// Holds the start of a file, or one record, at a time.
Survey survey_files(const std::string& address, Naming naming);

}  // namespace cleave::schema
