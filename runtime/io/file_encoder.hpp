#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/io/row_groups.hpp"

namespace cleave::io {

/// Encodes one whole output of any format in one process. What it gives is for a Sink or a Frame, and taken together
/// does not depend on how the rows fell into batches.
class FileEncoder {
 public:
  /// Throws as `make_encoder` does.
  FileEncoder(const std::string& address, const std::vector<ir::Field>& fields)
      : encoder_(make_encoder(address, fields)), grouped_(as_grouped(*encoder_)) {}

  /// The bytes that are ready, if any.
  std::string add(const columns::Batch& batch);
  /// The last bytes.
  std::string finish();

 private:
  void close_group(std::string& bytes);

  std::unique_ptr<Encoder> encoder_;
  const GroupEncoder* grouped_;
  GroupCutter cutter_;
  OpenGroup open_;
  std::int64_t group_ = 0;
  std::string notes_;
};

}  // namespace cleave::io
