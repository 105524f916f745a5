#pragma once

#include "runtime/io/formats/parquet/metadata.hpp"

namespace cleave::io::parquet {

/// Parquet has no type for durations. Arrow's writers store them as bare integers, and their unit in a schema of their
/// own among the footer's keys. This gives those leaves their `duration_per_second`.
void adopt_arrow_durations(FileMetaData& metadata);

}  // namespace cleave::io::parquet
