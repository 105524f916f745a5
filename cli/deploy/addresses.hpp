#pragma once

#include <map>
#include <string>

#include "planner/deploy/schedulers.hpp"
#include "runtime/io/bindings.hpp"

// An address that suits the user's machine may not suit the one that a scheduler chooses.
namespace cleave::cli {

/// For a pod: has each socket of the job listen on all interfaces, and warns of each that did not. A live job gets a
/// status server for its probes. `status` is what `--status` was given. Throws a ProgramError for port 0 in a binding.
deploy::Ports listen_in_pod(deploy::Job& job, const io::Bindings& bindings, const std::string& status);

/// For a pod: has each `config=FILE` name a mounted copy. Gives what those hold, by their names in the mounted folder.
std::map<std::string, std::string> mount_configurations(deploy::Job& job, const io::Bindings& bindings);

/// For Slurm: warns of each socket that only its own node can reach.
void warn_of_loopback(const io::Bindings& bindings);

}  // namespace cleave::cli
