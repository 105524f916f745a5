#include "runtime/io/bindings.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "planner/ir/error.hpp"
#include "runtime/io/address.hpp"
#include "runtime/io/broker.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/io/connectors/file/glob.hpp"
#include "runtime/io/source.hpp"
#include "runtime/io/system.hpp"

namespace cleave::io {
namespace {

/// A regular file or a folder of parts that a job writes, and that is already there.
struct WrittenFile {
  std::string name;
  struct stat status{};
  bool inherited = false;  ///< It is written in place, through a descriptor.

  [[nodiscard]] bool holds(const std::string& file) const {
    const std::string path = S_ISDIR(status.st_mode) ? std::filesystem::absolute(file).parent_path().native() : file;
    struct stat other{};
    return ::stat(path.c_str(), &other) == 0 && other.st_dev == status.st_dev && other.st_ino == status.st_ino;
  }
};

std::vector<WrittenFile> written_files(const Bindings& bindings) {
  std::vector<std::string> targets{bindings.rejects};
  for (const std::string& sink : bindings.sinks) targets.push_back(Address(sink).target());
  std::vector<WrittenFile> files;
  for (const std::string& target : targets) {
    const auto descriptor = inherited_descriptor(target, STDOUT_FILENO);
    WrittenFile file{.name = target, .inherited = descriptor.has_value()};
    if ((descriptor ? ::fstat(*descriptor, &file.status) : ::stat(target.c_str(), &file.status)) != 0) continue;
    if (S_ISREG(file.status.st_mode) || (S_ISDIR(file.status.st_mode) && target.ends_with('/'))) files.push_back(file);
  }
  return files;
}

[[noreturn]] void refuse_matched_output(const std::string& file, const std::string& input) {
  throw ProgramError(fmt::format(
      "{}: error: this is an output of the job, but its input {} matches it too; write to another folder, or "
      "name fewer files with a glob",
      file, input));
}

/// Nothing on a server is written in place, and a file there has only one name.
void protect_remote_inputs(const Bindings& bindings) {
  for (const std::string& source : bindings.sources) {
    const Storage* const storage = storage_of(source);
    if (storage == nullptr || !storage->info().remote) continue;
    const Address address(source);
    const std::vector<std::string> files = storage->list(address);
    for (const std::string& sink : bindings.sinks) {
      const std::string file = Address(sink).target();
      if (file != address.target() && std::ranges::count(files, file) != 0)
        refuse_matched_output(file, address.target());
    }
  }
}

}  // namespace

bool Bindings::is_live() const { return std::ranges::any_of(sources, io::is_live); }

void Bindings::grant_access(const std::string& checkpoint_folder) {
  std::vector<std::string> addresses = sources;
  addresses.insert(addresses.end(), sinks.begin(), sinks.end());
  addresses.push_back(checkpoint_folder);
  access = access_for(addresses);
  for (const std::string& source : sources) {
    const Broker* const broker = broker_of(source);
    if (auto setting = broker != nullptr ? broker->setting_for(Address(source)) : std::nullopt) {
      access.asked.push_back(setting->name);
      access.variables.push_back(std::move(*setting));
    }
  }
}

void protect_inputs(const Bindings& bindings) {
  protect_remote_inputs(bindings);
  for (const WrittenFile& written : written_files(bindings)) {
    for (const std::string& source : bindings.sources) {
      const std::string target = Address(source).target();
      for (const std::string& file : files_at(target)) {
        if (target == "-" || !written.holds(file)) continue;
        if (file != target) refuse_matched_output(file, target);
        if (written.inherited) {
          throw ProgramError(file + ": error: the job would write to this file while reading it; write to another");
        }
        if (bindings.is_live()) {
          throw ProgramError(written.name +
                             ": error: a live job would empty this file before reading it; write to another");
        }
      }
    }
  }
}

}  // namespace cleave::io
