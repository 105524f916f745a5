#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "planner/ir/sample.hpp"
#include "runtime/io/connector.hpp"

namespace cleave::io::parquet {

/// As SelfDescribing::sample: the footer, and the first rows of one row group.
std::unique_ptr<ir::InputSample> sample_footer(const SourceRequest& request, const std::string& path, OpenFile file,
                                               std::size_t rows);

}  // namespace cleave::io::parquet
