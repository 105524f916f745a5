#include <algorithm>
#include <memory>
#include <utility>

#include "runtime/io/connectors/kafka/bookmark.hpp"
#include "runtime/io/connectors/kafka/ranges.hpp"
#include "runtime/io/connectors/kafka/sources.hpp"
#include "runtime/io/formats/messages/messages.hpp"

namespace cleave::io::kafka {
namespace {

class TopicCutter {
 public:
  explicit TopicCutter(const SourceRequest& request)
      : request_(request),
        layout_(messages::encoded_layout(request)),
        client_(request.address, Client::Role::Fetcher),
        bookmark_(Bookmark::open(client_, request.from)) {}

  void run(SplitQueue& queue) {
    push(split_of(request_.address, {}), queue);
    for (std::size_t partition = 0; partition < bookmark_.ends.size(); ++partition) {
      std::int64_t& next = bookmark_.next[partition];
      const std::int64_t end = bookmark_.ends[partition];
      while (next < end) {
        const Range rest{static_cast<std::int32_t>(partition), next, end};
        if (!length_) length_ = range_length(client_, rest, request_.rows, queue.stop());
        const Range range{rest.partition, next, std::min(end, next + *length_)};
        Split split = split_of(request_.address, range);
        if (request_.splitting == Splitting::Bytes) {
          split.bytes = RangeReader(client_).fetch(range, queue.stop());
        } else {
          leave_to_shard(split, request_.address);
        }
        next = range.end;
        push(std::move(split), queue);
      }
    }
  }

 private:
  void push(Split split, SplitQueue& queue) const {
    split.layout = layout_;
    split.after = bookmark_.cursor();
    queue.push(std::move(split));
  }

  const SourceRequest request_;
  const std::string layout_;
  Client client_;
  Bookmark bookmark_;
  std::optional<std::int64_t> length_;
};

}  // namespace

Producer cut_topic(const SourceRequest& request) {
  return [cutter = std::make_shared<TopicCutter>(request)](SplitQueue& queue) { cutter->run(queue); };
}

}  // namespace cleave::io::kafka
