#pragma once

#include <memory>
#include <vector>

#include "runtime/io/format.hpp"

namespace cleave::io::parquet {

/// A GroupEncoder. Refuses a bad `level=`, and fields that a file cannot hold.
std::unique_ptr<Encoder> make_encoder(const Address& address, const std::vector<ir::Field>& fields);

}  // namespace cleave::io::parquet
