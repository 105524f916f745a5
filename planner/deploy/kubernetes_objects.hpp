#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

// How the objects of a job are named and labelled.
namespace cleave::deploy {

using Json = nlohmann::ordered_json;

inline Json labels(const std::string& job, std::string_view component) {
  return {{"app.kubernetes.io/instance", job}, {"app.kubernetes.io/component", component}};
}

/// The object `JOB-COMPONENT`, with these fields after its metadata.
inline Json object(std::string_view version, std::string_view kind, const std::string& job, std::string_view component,
                   const Json& fields) {
  Json whole{{"apiVersion", version},
             {"kind", kind},
             {"metadata", {{"name", fmt::format("{}-{}", job, component)}, {"labels", labels(job, component)}}}};
  whole.update(fields);
  return whole;
}

}  // namespace cleave::deploy
