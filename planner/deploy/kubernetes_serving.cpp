#include "planner/deploy/kubernetes_serving.hpp"

#include <utility>

namespace cleave::deploy {
namespace {

/// By name. A stream's own may not fit the 15 letters that a port's has.
using NamedPorts = std::vector<std::pair<std::string, int>>;

NamedPorts client_ports(const Ports& ports) {
  NamedPorts named;
  for (const int port : ports.sources) named.emplace_back(fmt::format("in-{}", port), port);
  for (const int port : ports.sinks) named.emplace_back(fmt::format("out-{}", port), port);
  return named;
}

Json probe(std::string_view path, int period_seconds, int failures) {
  return {{"httpGet", {{"path", path}, {"port", "status"}}},
          {"periodSeconds", period_seconds},
          {"timeoutSeconds", 5},
          {"failureThreshold", failures}};
}

Json service(const std::string& job, std::string_view component, const NamedPorts& ports) {
  Json spec{{"selector", labels(job, "launcher")}};
  for (const auto& [name, port] : ports)
    spec["ports"].push_back({{"name", name}, {"port", port}, {"targetPort", name}});
  return object("v1", "Service", job, component, {{"spec", spec}});
}

}  // namespace

void expose_ports(Json& container, const Ports& ports) {
  NamedPorts named = client_ports(ports);
  if (ports.status) named.emplace_back("status", *ports.status);
  for (const auto& [name, port] : named) container["ports"].push_back({{"name", name}, {"containerPort", port}});
  if (!ports.status) return;
  // Nothing answers until the program is planned and the checkpoint folder is open.
  container["startupProbe"] = probe("/healthz", 1, 600);
  container["livenessProbe"] = probe("/healthz", 10, 6);
  container["readinessProbe"] = probe("/readyz", 1, 3);
}

std::vector<Json> port_services(const std::string& job, const Ports& ports) {
  std::vector<Json> services;
  if (const NamedPorts named = client_ports(ports); !named.empty()) services.push_back(service(job, "clients", named));
  if (ports.status) {
    services.push_back(service(job, "status", {{"status", *ports.status}}));
    // Its metrics matter most when the job is not ready.
    services.back()["spec"]["publishNotReadyAddresses"] = true;
  }
  return services;
}

Json stateful_set(const std::string& job, std::string_view component, std::size_t replicas, Json pod) {
  pod["restartPolicy"] = "Always";
  // The controller sets both.
  pod.erase("hostname");
  pod.erase("subdomain");
  const Json spec{{"replicas", replicas},
                  {"serviceName", job + "-pods"},
                  {"podManagementPolicy", "Parallel"},
                  {"selector", {{"matchLabels", labels(job, component)}}},
                  {"template", {{"metadata", {{"labels", labels(job, component)}}}, {"spec", pod}}}};
  return object("apps/v1", "StatefulSet", job, component, {{"spec", spec}});
}

}  // namespace cleave::deploy
