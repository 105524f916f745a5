#include "runtime/io/connectors/kafka/written_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "planner/ir/error.hpp"
#include "runtime/io/connectors/kafka/bookmark.hpp"
#include "runtime/io/connectors/kafka/partition_reader.hpp"
#include "runtime/io/random_digits.hpp"

namespace cleave::io::kafka {
namespace {

std::size_t hash_of(std::string_view value) { return std::hash<std::string_view>()(value); }

}  // namespace

WrittenRows::WrittenRows(Client& producer, const Resumption& resumption) : producer_(producer), memo_(resumption.memo) {
  const std::optional<std::string> kept = resumption.resumes ? memo_->recall() : std::nullopt;
  const std::string topic = producer.topic_name() + ' ';
  if (kept && kept->starts_with(topic)) {
    const std::size_t end = kept->find(' ', topic.size());
    name_ = kept->substr(topic.size(), end - topic.size());
    audit(offsets_in(kept->substr(std::min(end, kept->size()))), resumption.delivered.bytes);
  } else {
    name_ = random_digits();
    keep(producer.find_offsets(producer.count_partitions(), latest));
  }
}

void WrittenRows::audit(const Offsets& from, std::uint64_t delivered) {
  const Event never;
  Client client(producer_.address(), Client::Role::Auditor);
  const std::size_t partitions = client.count_partitions();
  const Offsets starts = client.find_offsets(partitions, earliest);
  const Offsets ends = client.find_offsets(partitions, latest);
  for (std::size_t partition = 0; partition < partitions; ++partition) {
    // What has expired can no longer be seen twice by a new reader.
    std::int64_t next = std::max(starts[partition], partition < from.size() ? from[partition] : 0);
    if (next >= ends[partition]) continue;
    bool has_gaps = false;
    PartitionReader(client, static_cast<std::int32_t>(partition), next)
        .pull_until(ends[partition], never, [&](const rd_kafka_message_t& message) {
          has_gaps = has_gaps || message.offset != next;
          next = message.offset + 1;
          note(message, delivered, has_gaps);
        });
  }
}

void WrittenRows::note(const rd_kafka_message_t& message, std::uint64_t delivered, bool follows_gap) {
  rd_kafka_headers_t* headers = nullptr;
  const void* bytes = nullptr;
  std::size_t size = 0;
  if (rd().rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR ||
      rd().rd_kafka_header_get_last(headers, header, &bytes, &size) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    return;
  }
  const std::string_view text(static_cast<const char*>(bytes), size);
  if (!text.starts_with(name_) || size <= name_.size()) return;
  std::uint64_t position = 0;
  std::from_chars(text.data() + name_.size() + 1, text.data() + size, position);
  if (position < delivered) return;
  found_.emplace(position, hash_of(value_of(message).value_or("")));
  if (follows_gap && message.key != nullptr) {
    last_of_key_[std::string(static_cast<const char*>(message.key), message.key_len)] = position;
  }
}

bool WrittenRows::holds(std::uint64_t position, const messages::Outgoing& message) const {
  if (found_.empty()) return false;
  if (found_.contains({position, hash_of(message.value)})) return true;
  // Compaction has removed it for a later row with its key.
  const auto later = message.key ? last_of_key_.find(*message.key) : last_of_key_.end();
  const auto other = found_.lower_bound({position, 0});
  return later != last_of_key_.end() && later->second > position && other->first != position;
}

std::uint64_t WrittenRows::begin_write() {
  constexpr std::chrono::seconds keeping_interval(5);
  const std::uint64_t position = memo_->position();
  if (!found_.empty() && position <= found_.rbegin()->first) return position;
  found_.clear();
  last_of_key_.clear();
  if (std::chrono::steady_clock::now() - kept_at_ < keeping_interval) return position;
  kept_at_ = std::chrono::steady_clock::now();
  // Older offsets only make a resumed job read more.
  constexpr std::chrono::seconds patience(1);
  if (const auto partitions = producer_.try_count_partitions(patience)) {
    if (const auto ends = producer_.try_find_offsets(*partitions, latest, patience)) keep(*ends);
  }
  return position;
}

void WrittenRows::keep(const Offsets& ends) {
  memo_->keep(fmt::format("{} {} {}", producer_.topic_name(), name_, spell_offsets(ends)));
  kept_at_ = std::chrono::steady_clock::now();
}

void WrittenRows::label(std::uint64_t position, std::string& text) const {
  text.assign(name_).append(1, ':').append(fmt::format_int(position).c_str());
}

}  // namespace cleave::io::kafka
