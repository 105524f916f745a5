#pragma once

#include <memory>

#include "runtime/io/partitions/partition_sink.hpp"

namespace cleave::io::s3 {

/// The objects of a partitioned output. All are uploaded before the first is completed, which is as near as S3 comes to
/// making them appear together.
std::unique_ptr<PartitionStore> open_partition_prefix(const PathPattern& pattern, bool resumable);

}  // namespace cleave::io::s3
