#pragma once

#include <memory>

#include "runtime/io/connectors/kafka/backlog_gauge.hpp"
#include "runtime/io/queued_source.hpp"

// Each asks the brokers where to start before it returns, and gives as its first split an empty one that says so.
namespace cleave::io::kafka {

/// For a live input: reads all partitions side by side, each as a sender.
Producer follow_topic(const SourceRequest& request, std::shared_ptr<BacklogGauge> gauge);

/// For one that is not: cuts the partitions into ranges, one partition after another.
Producer cut_topic(const SourceRequest& request);

}  // namespace cleave::io::kafka
