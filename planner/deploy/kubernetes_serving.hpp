#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "planner/deploy/kubernetes_objects.hpp"
#include "planner/deploy/schedulers.hpp"

// What a job that listens, or runs for ever, adds to its manifests.
namespace cleave::deploy {

/// Declares the ports in the launcher's container, and probes that of the status server.
void expose_ports(Json& container, const Ports& ports);

/// One for the sources and sinks, and one for the status server, if the job has those.
std::vector<Json> port_services(const std::string& job, const Ports& ports);

/// Restarts its pods whatever their status, and never has two of one number, even when it is updated.
Json stateful_set(const std::string& job, std::string_view component, std::size_t replicas, Json pod);

}  // namespace cleave::deploy
