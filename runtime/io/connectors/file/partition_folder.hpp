#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "runtime/io/partitions/partition_sink.hpp"

// The files of a partitioned output, on a file system.
namespace cleave::io {

/// The absolute path of the pattern's folder. Throws a ProgramError if something else has that name.
std::filesystem::path partition_root(const Address& address, const PathPattern& pattern);

/// Whether a file that fits the pattern is taken to be from an earlier run, and so may be removed.
bool is_own_partition(const PathPattern& pattern, const std::filesystem::path& file);

std::unique_ptr<PartitionStore> open_partition_folder(const SinkRequest& request, const PathPattern& pattern);

}  // namespace cleave::io
