#pragma once

#include <memory>

#include "runtime/io/format.hpp"

namespace cleave::io::parquet {

std::unique_ptr<Decoder> make_decoder(const Layout& layout);

}  // namespace cleave::io::parquet
