#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "runtime/io/byte_stream.hpp"
#include "runtime/io/fields/file_fields.hpp"
#include "runtime/io/split_queue.hpp"
#include "runtime/io/text/line_format.hpp"

namespace cleave::io {

/// Cuts the bytes of one client into splits of whole records. Whatever is no record becomes a bad row of one line, and
/// the cutting goes on with the next line, so that nothing a client sends is fatal.
class ClientSplitter {
 public:
  ClientSplitter(const SourceRequest& request, const std::string& client, SplitQueue& queue,
                 std::int64_t first_line = 1, std::uint64_t sender = 0);

  /// Waits for room in the queue.
  void take(std::string_view bytes);
  /// Nothing follows. Half a line is a bad row if the client `left`, and is dropped if we stopped reading.
  void finish(bool left);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::int64_t line() const { return line_; }
  /// The line after the bytes of the last split that it has queued.
  [[nodiscard]] std::int64_t queued_line() const { return queued_line_; }

 private:
  void take_text(std::string_view text);
  void cut(bool final);
  void cut_header(std::string_view line);
  /// Uses some of the whole lines, or returns false to wait for the rest of a record, which `final` rules out.
  bool cut_records(std::string_view lines, bool final);

  [[nodiscard]] std::string_view rest() const { return std::string_view(pending_).substr(used_); }
  /// With the option `bad` of the source, and the fields that the client does not send.
  [[nodiscard]] std::string encoded(Layout layout) const;
  void push(std::string layout, std::string bytes);
  void pass_over(std::string_view text);
  void reject(std::string_view line, std::string fault);

  const SourceRequest& request_;
  SplitQueue& queue_;
  std::string name_;
  std::uint64_t sender_;
  FileFields fields_;
  std::unique_ptr<RecordScanner> scanner_;
  std::string encoded_layout_;  ///< Empty until the header is known.
  std::string_view undecoded_;
  std::unique_ptr<ByteStream> decoder_;

  std::string pending_;
  std::size_t used_ = 0;
  /// So many more bytes lay inside a quote that never closed. No record spans lines in them, so none is scanned twice.
  std::size_t suspect_ = 0;
  std::int64_t line_;
  std::int64_t queued_line_ = 0;
  bool discarding_ = false;  ///< Inside a line that was too long.
};

}  // namespace cleave::io
