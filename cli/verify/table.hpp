#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/columns/batch.hpp"
#include "runtime/io/bell.hpp"
#include "runtime/io/file_encoder.hpp"

// A table is all the rows of a file, as one batch. One without rows has no columns either.
namespace cleave::cli {

/// Reads as a job would. Throws a RunError for a bad row, unless the address has `bad=skip`.
columns::Batch read_table(const std::string& address, const std::vector<ir::Field>& fields);

/// A file that is written as an output is: it takes its name only on `commit`.
class TableFile {
 public:
  TableFile(const std::string& address, const std::vector<ir::Field>& fields);
  void write(const columns::Batch& table);
  void commit() { sink_->commit(); }

 private:
  io::Bell bell_;
  io::FileEncoder encoder_;
  std::unique_ptr<io::Sink> sink_;
};

}  // namespace cleave::cli
