// The Kubernetes objects that run a job: the launcher, the workers, and what those mount and look up.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "planner/deploy/kubernetes_objects.hpp"
#include "planner/deploy/kubernetes_serving.hpp"
#include "planner/deploy/schedulers.hpp"
#include "planner/deploy/yaml.hpp"

namespace cleave::deploy {
namespace {

constexpr std::size_t max_program_bytes = std::size_t{1} << 20;
/// `kubectl apply` keeps a copy of each object, as JSON, in annotations that hold 256 KiB in all.
constexpr std::size_t max_applied_bytes = 250'000;
constexpr std::size_t max_restarts = 6;

constexpr int user_id = 10001;

int launcher_port(const KubernetesRequest& request) { return request.ports.first_free_from(7400); }

/// `shown` stands for the text in a message.
std::string checked_utf8(const std::string& text, std::string_view shown) {
  try {
    std::ignore = Json(text).dump();
  } catch (const Json::type_error&) {
    throw ProgramError(fmt::format("error: Kubernetes holds only UTF-8 text, and `{:.60}` is not; rewrite it", shown));
  }
  return text;
}

std::string checked_utf8(const std::string& text) { return checked_utf8(text, text); }

/// The kubelet replaces `$(NAME)` in an argument, and reads `$$` as `$`.
std::string literal_argument(const std::string& word) {
  std::string escaped;
  for (const char c : word) escaped.append(c == '$' ? 2 : 1, c);
  return escaped;
}

Json volume_claim(const std::string& job, VolumeUse use) {
  const Json spec{{"accessModes", Json::array({use == VolumeUse::Launcher ? "ReadWriteOnce" : "ReadWriteMany"})},
                  {"resources", {{"requests", {{"storage", "10Gi"}}}}}};
  return object("v1", "PersistentVolumeClaim", job, "data", {{"spec", spec}});
}

/// Immutable, so that applying new manifests cannot change the keys under a running job.
Json secret(const std::string& job, std::string_view component, const std::string& keys) {
  return object("v1", "Secret", job, component, {{"immutable", true}, {"stringData", {{"keys", keys}}}});
}

/// What the launcher needs to reach servers. Null if it needs nothing.
Json access_settings(const Job& job, const KubernetesRequest& request) {
  Json settings;
  const auto add = [&](const std::string& name, const std::string& text) { settings[name] = checked_utf8(text, name); };
  for (const auto& [name, value] : request.variables) add(name, value);
  for (const auto& [name, contents] : request.files) add(name, contents);
  for (const std::size_t option : job.private_options) add(variable_of(job, option).value(), job.options[option]);
  return settings;
}

/// Gives each pod a name in the cluster's DNS.
Json headless_service(const std::string& job) {
  const Json spec{
      {"clusterIP", "None"}, {"publishNotReadyAddresses", true}, {"selector", {{"app.kubernetes.io/instance", job}}}};
  return object("v1", "Service", job, "pods", {{"spec", spec}});
}

/// An upper bound on the bytes that this one takes in the JSON that kubectl writes.
std::size_t applied_bytes(unsigned char byte) {
  if (byte > '~' || std::string_view("\"\\\n\r\t").find(static_cast<char>(byte)) != std::string_view::npos) {
    return byte == 0x7F ? 6 : 2;
  }
  return byte < ' ' || byte == '<' || byte == '>' || byte == '&' ? 6 : 1;
}

/// Cuts the program between characters, so that each piece fits in a ConfigMap. The first goes beside the hosts.
std::vector<std::string> program_pieces(const ir::SourceText& program, const std::string& hosts) {
  if (program.text.size() > max_program_bytes) {
    throw ProgramError(fmt::format(
        "{}: error: this is larger than the 1 MiB that a ConfigMap holds; give data with --in", program.path));
  }
  std::vector<std::string> pieces(1);
  std::size_t filled = 0;
  for (const char byte : hosts) filled += applied_bytes(byte);
  for (const char byte : program.text) {
    if (filled >= max_applied_bytes && (byte & 0xC0) != 0x80) {
      pieces.emplace_back();
      filled = 0;
    }
    pieces.back() += byte;
    filled += applied_bytes(byte);
  }
  return pieces;
}

/// An indexed Job or a StatefulSet names each pod after itself and the index.
std::string pod_names(const std::string& name, const std::vector<std::size_t>& slots) {
  std::string hosts;
  for (std::size_t pod = 0; pod < slots.size(); ++pod) {
    hosts += fmt::format("{0}-workers-{1}.{0}-pods slots={2}\n", name, pod, slots[pod]);
  }
  return hosts;
}

std::string config_map_component(std::size_t piece) { return piece == 0 ? "job" : fmt::format("job-{}", piece); }

/// The keys of the pieces sort in their order.
Json config_map(const std::string& job, const std::string& hosts, std::size_t piece, const std::string& text) {
  Json data;
  if (piece == 0) data["hosts"] = hosts;
  data[piece == 0 ? "program" : fmt::format("program{:02}", piece)] = checked_utf8(text);
  return object("v1", "ConfigMap", job, config_map_component(piece), {{"immutable", true}, {"data", data}});
}

Json mount(std::string_view volume, std::string_view path) { return {{"name", volume}, {"mountPath", path}}; }

Json read_only_mount(std::string_view volume, std::string_view path) {
  return {{"name", volume}, {"mountPath", path}, {"readOnly", true}};
}

Json volume(std::string_view name, const char* kind, Json source = Json::object()) {
  return {{"name", name}, {kind, std::move(source)}};
}

Json container(std::string_view name, const std::string& image, const std::vector<std::string>& command,
               std::size_t cpus) {
  return {{"name", name},
          {"image", checked_utf8(image)},
          {"command", command},
          {"resources", {{"requests", {{"cpu", std::to_string(cpus)}}}}},
          {"securityContext",
           {{"allowPrivilegeEscalation", false},
            {"readOnlyRootFilesystem", true},
            {"capabilities", {{"drop", Json::array({"ALL"})}}}}}};
}

/// What the launcher's pod and the workers' have in common: one container that runs `cleave` with its keys.
Json pod_spec(const std::string& job, std::string_view component, const std::string& image,
              const std::vector<std::string>& arguments, std::size_t cpus) {
  Json cleave = container("cleave", image, {"cleave"}, cpus);
  for (const std::string& word : arguments) cleave["args"].push_back(checked_utf8(word));
  cleave["workingDir"] = "/data";
  cleave["env"] = Json::array({{{"name", "CLEAVE_KEYS_FILE"}, {"value", "/etc/cleave/secret/keys"}},
                               {{"name", "XDG_CACHE_HOME"}, {"value", "/tmp/cache"}}});
  cleave["volumeMounts"] = Json::array({read_only_mount("keys", "/etc/cleave/secret"), mount("temporary", "/tmp")});
  const Json keys{{"secretName", fmt::format("{}-{}", job, component)}, {"defaultMode", 0440}};
  return {{"restartPolicy", "Never"},
          {"subdomain", job + "-pods"},
          {"automountServiceAccountToken", false},
          {"enableServiceLinks", false},
          {"securityContext",
           {{"runAsNonRoot", true},
            {"runAsUser", user_id},
            {"runAsGroup", user_id},
            {"fsGroup", user_id},
            {"fsGroupChangePolicy", "OnRootMismatch"},
            {"seccompProfile", {{"type", "RuntimeDefault"}}}}},
          {"containers", Json::array({cleave})},
          {"volumes", Json::array({volume("keys", "secret", keys), volume("temporary", "emptyDir")})}};
}

/// Has an init container put the pieces together, as the file `program` of the volume `whole`.
void join_pieces(Json& pod, const std::string& job, const std::string& image, std::size_t pieces) {
  Json join = container("join", image, {"sh", "-c", "cat /pieces/program* > /whole/program"}, 1);
  join["volumeMounts"] = Json::array({read_only_mount("pieces", "/pieces"), mount("whole", "/whole")});
  pod["initContainers"].push_back(join);
  Json sources;
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    sources.push_back({{"configMap", {{"name", fmt::format("{}-{}", job, config_map_component(piece))}}}});
  }
  pod["volumes"].push_back(volume("whole", "emptyDir"));
  pod["volumes"].push_back(volume("pieces", "projected", {{"sources", sources}}));
}

Json data_volume(const std::string& job, VolumeUse use) {
  if (use == VolumeUse::None) return volume("data", "emptyDir");
  return volume("data", "persistentVolumeClaim", {{"claimName", job + "-data"}});
}

/// The launcher passes these on to the workers, so no other pod has them.
void grant_access(Json& pod, const Job& job, const KubernetesRequest& request) {
  const std::string secret = job_name(job) + "-access";
  Json& cleave = pod["containers"][0];
  const Json settings = access_settings(job, request);
  for (const auto& setting : settings.items()) {
    const std::string& name = setting.key();
    Json variable{{"name", name}};
    if (request.files.contains(name)) {
      variable["value"] = fmt::format("{}/{}", access_folder, name);
    } else {
      variable["valueFrom"]["secretKeyRef"] = {{"name", secret}, {"key", name}};
    }
    cleave["env"].push_back(variable);
  }
  if (request.files.empty()) return;
  cleave["volumeMounts"].push_back(read_only_mount("access", access_folder));
  pod["volumes"].push_back(volume("access", "secret", {{"secretName", secret}, {"defaultMode", 0440}}));
}

/// A pod that is evicted, preempted or lost with its node is replaced, and that is not counted as a failure.
Json disruption_rule() {
  const Json disrupted{{"type", "DisruptionTarget"}};
  return {{"action", "Ignore"}, {"onPodConditions", Json::array({disrupted})}};
}

/// A Job whose `spec` starts with the given fields. It replaces a pod only once the old one has ended.
Json batch_job(const std::string& job, std::string_view component, Json spec, const Json& failure_rules,
               const Json& pod) {
  spec["podReplacementPolicy"] = "Failed";
  spec["podFailurePolicy"]["rules"] = failure_rules;
  spec["template"] = {{"metadata", {{"labels", labels(job, component)}}}, {"spec", pod}};
  return object("batch/v1", "Job", job, component, {{"spec", spec}});
}

/// The program is mounted among the data, since its `from` paths start at its folder.
Json launcher_pod(const Job& job, const KubernetesRequest& request, std::size_t pieces) {
  const std::string name = job_name(job);
  std::vector<std::string> arguments{
      "run",     name + ".clv",           "--launcher", "kubernetes",
      "--hosts", "/etc/cleave/job/hosts", "--listen",   fmt::format("0.0.0.0:{}", launcher_port(request))};
  for (std::size_t option = 0; option < job.options.size(); ++option) {
    const std::optional<std::string> variable = variable_of(job, option);
    arguments.push_back(variable ? fmt::format("$({})", *variable) : literal_argument(job.options[option]));
  }
  Json pod = pod_spec(name, "launcher", request.image, arguments, 1);
  pod["hostname"] = "launcher";

  Json program = read_only_mount(pieces > 1 ? "whole" : "job", fmt::format("/data/{}.clv", name));
  program["subPath"] = "program";
  Json& mounts = pod["containers"][0]["volumeMounts"];
  mounts.push_back(mount("data", "/data"));
  mounts.push_back(program);
  mounts.push_back(read_only_mount("job", "/etc/cleave/job"));
  pod["volumes"].push_back(data_volume(name, request.volume));
  pod["volumes"].push_back(volume("job", "configMap", {{"name", name + "-job"}}));
  if (pieces > 1) join_pieces(pod, name, request.image, pieces);
  grant_access(pod, job, request);
  expose_ports(pod["containers"][0], request.ports);
  if (job.live) pod["terminationGracePeriodSeconds"] = stopping_seconds;
  return pod;
}

/// The launcher is started again only if it has checkpoints, and never after status 2, which means a wrong command.
Json launcher_job(const Job& job, const KubernetesRequest& request, std::size_t pieces) {
  Json rules;
  if (job.restarts) rules.push_back(disruption_rule());
  rules.push_back({{"action", "FailJob"}, {"onExitCodes", {{"operator", "In"}, {"values", Json::array({2})}}}});
  return batch_job(job_name(job), "launcher", {{"backoffLimit", job.restarts ? max_restarts : 0}}, rules,
                   launcher_pod(job, request, pieces));
}

Json worker_pod(const Job& job, const KubernetesRequest& request) {
  const std::string name = job_name(job);
  const std::vector<std::string> arguments{
      "worker", "--join",
      fmt::format("{}.{}-pods:{}", job.is_service() ? name + "-launcher-0" : "launcher", name, launcher_port(request)),
      "--host", job.is_service() ? "$(POD_INDEX)" : "$(JOB_COMPLETION_INDEX)"};
  Json pod = pod_spec(name, "workers", request.image, arguments, request.cpus);
  if (request.volume >= VolumeUse::WorkersRead) {
    pod["containers"][0]["volumeMounts"].push_back(
        request.volume == VolumeUse::WorkersRead ? read_only_mount("data", "/data") : mount("data", "/data"));
    pod["volumes"].push_back(data_volume(name, request.volume));
  }
  if (job.is_service()) {
    Json index{{"name", "POD_INDEX"}};
    index["valueFrom"]["fieldRef"]["fieldPath"] = "metadata.labels['apps.kubernetes.io/pod-index']";
    pod["containers"][0]["env"].push_back(index);
  }
  if (job.live) pod["terminationGracePeriodSeconds"] = stopping_seconds;
  return pod;
}

/// Workers restart even without checkpoints, since they may give up waiting for a launcher that is slow to be placed.
Json workers_job(const Job& job, const KubernetesRequest& request) {
  const Json spec{{"completionMode", "Indexed"},
                  {"completions", request.slots.size()},
                  {"parallelism", request.slots.size()},
                  {"backoffLimit", max_restarts * request.slots.size()}};
  return batch_job(job_name(job), "workers", spec, Json::array({disruption_rule()}), worker_pod(job, request));
}

}  // namespace

std::string kubernetes_manifests(const Job& job, const KubernetesRequest& request) {
  const std::string name = job_name(job);
  const std::string hosts = pod_names(name, request.slots);
  const std::vector<std::string> pieces = program_pieces(job.program, hosts);

  std::string text = "# These manifests hold secret keys. Keep them out of version control.\n";
  if (request.volume != VolumeUse::None) text += to_yaml(volume_claim(name, request.volume));
  for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
    text += to_yaml(config_map(name, hosts, piece, pieces[piece]));
  }
  text += to_yaml(secret(name, "launcher", request.launcher_keys));
  text += to_yaml(secret(name, "workers", request.worker_keys));
  if (const Json settings = access_settings(job, request); !settings.is_null()) {
    text += to_yaml(object("v1", "Secret", name, "access", {{"stringData", settings}}));
  }
  text += to_yaml(headless_service(name));
  for (const Json& service : port_services(name, request.ports)) text += to_yaml(service);
  if (job.is_service()) {
    text += to_yaml(stateful_set(name, "launcher", 1, launcher_pod(job, request, pieces.size())));
    text += to_yaml(stateful_set(name, "workers", request.slots.size(), worker_pod(job, request)));
  } else {
    text += to_yaml(launcher_job(job, request, pieces.size()));
    text += to_yaml(workers_job(job, request));
  }
  return text;
}

}  // namespace cleave::deploy
