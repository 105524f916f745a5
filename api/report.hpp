#pragma once

#include <memory>
#include <string>

#include "api/job.hpp"
#include "runtime/io/bell.hpp"
#include "runtime/io/sink.hpp"

namespace cleave::api {

std::string as_json(const Report& report);

/// Says how many rows and replies a run has passed over, if any.
void warn_of_dropped(const io::Dropped& dropped, const std::string& rejects);

/// The file of `--report`. It is opened before the run, so that a bad path costs no work, and appears only on `commit`.
class ReportFile {
 public:
  explicit ReportFile(const std::string& path);
  void write(const Report& report);
  /// Does nothing unless a report was written.
  void commit();

 private:
  io::Bell bell_;
  std::unique_ptr<io::Sink> sink_;
};

}  // namespace cleave::api
