#pragma once

#include <memory>

#include "runtime/io/byte_stream.hpp"
#include "runtime/io/connectors/kafka/range_reader.hpp"
#include "runtime/io/split.hpp"

// Splits that name their messages instead of holding them. The `path` of one is its input's address. Its `bytes` have
// the partition and, if the messages have been read before, their hash.
namespace cleave::io::kafka {

/// With no layout and no messages yet.
Split split_of(const Address& address, const Range& range);

/// These are a Broker's.
Split note_of(const Split& split);
void locate(Split& note, const Address& address);
/// Starts to fetch its bytes, which are the frames of the range.
std::unique_ptr<StoredFile> open_range(const Split& split);

/// Leaves it to a shard to fetch the messages of a split that `split_of` made.
void leave_to_shard(Split& split, const Address& address);

}  // namespace cleave::io::kafka
