#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/io/byte_stream.hpp"

// `rows=PATH`: the rows are an array within a larger JSON value.
namespace cleave::io {

/// Walks a file to the array of rows in each of its documents, holding only one of the values beside the path at a
/// time. Each fault is a RunError with the file's `name` and line.
class RowsPath {
 public:
  /// With an empty path, the documents are themselves the arrays.
  RowsPath(Feed& feed, const std::string& name, std::string path) : feed_(feed), name_(name), path_(std::move(path)) {}

  /// From the start, or from just after an array of rows: consumes up to the `[` of the next. False at the file's end.
  bool next_array();

 private:
  /// An object or array on the path.
  struct Level {
    char closer;
    std::size_t matched;  ///< So many bytes of the path lead into it.
    std::size_t values = 0;
  };

  bool start_document();
  void enter(char opener, std::size_t matched);
  std::string take_name(Level& level);
  bool reach_rows();
  /// Valid until the feed is next used.
  std::string_view take_value();
  void take_mark(char mark);
  [[noreturn]] void fail_malformed() const;

  Feed& feed_;
  const std::string& name_;
  std::string path_;
  std::vector<Level> levels_;
  bool started_ = false;
  bool found_ = false;  ///< In the document in hand.
};

/// The path of the longest array of objects that the keys of this object lead to, if an address can hold it.
std::optional<std::string> likely_rows_path(std::string_view object);

/// Whether a file that starts with this text, and so with a `{`, may be one object that has such a path.
bool may_enclose_rows(std::string_view start);

}  // namespace cleave::io
