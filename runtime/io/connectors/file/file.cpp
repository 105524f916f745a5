#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "planner/ir/error.hpp"
#include "runtime/io/codecs/codec.hpp"
#include "runtime/io/connector.hpp"
#include "runtime/io/connectors/file/file_source.hpp"
#include "runtime/io/connectors/file/file_writer.hpp"
#include "runtime/io/connectors/file/folder.hpp"
#include "runtime/io/connectors/file/glob.hpp"
#include "runtime/io/connectors/file/growing_file.hpp"
#include "runtime/io/connectors/file/input.hpp"
#include "runtime/io/connectors/file/local_store.hpp"
#include "runtime/io/connectors/file/outlets.hpp"
#include "runtime/io/connectors/file/partition_folder.hpp"
#include "runtime/io/connectors/file/parts.hpp"
#include "runtime/io/queued_sink.hpp"

namespace cleave::io {
namespace {

/// What notes that the reader of one request has left, and so that of all on the same descriptor.
std::function<void()> note_departure(const SinkGroup& group, std::size_t index) {
  std::vector<std::size_t> affected{index};
  const std::optional<int> shared = shared_descriptor(group.requests[index]);
  for (std::size_t other = 0; shared && other < group.requests.size(); ++other) {
    if (shared_descriptor(group.requests[other]) == shared) affected.push_back(other);
  }
  return [affected, departures = group.departures, wake = group.wake] {
    for (const std::size_t sink : affected) (*departures)[sink] = true;
    if (wake) wake();
  };
}

/// Files, folders, globs, named pipes, devices and inherited descriptors.
class FileConnector final : public Storage {
 public:
  FileConnector() : Storage({.scheme = ""}) {}

  [[nodiscard]] const Format& choose_format(const Address& address, std::string_view path) const override {
    return choose_file_format(address, path);
  }

  [[nodiscard]] std::vector<std::string> list(const Address& address) const override {
    const std::string& target = address.target();
    std::vector<std::string> files = files_at(target);
    if (files.empty()) {
      if (is_folder(target)) fail_empty_folder(target);
      if (target.find("://") != std::string::npos) {
        throw RunError(target +
                       ": error: a URL starts with s3:// or https://; download any other, or pipe it to `--in -`");
      }
      if (target.find_first_of("*?[") != std::string::npos) throw RunError(target + ": error: no file matches");
      files.push_back(target);
    }
    return in_number_order(std::move(files));
  }

  [[nodiscard]] std::optional<StoredSize> measure(const Address& address) const override {
    const std::vector<std::string> files = files_at(address.target());
    if (files.empty()) return {};
    StoredSize all;
    for (const std::string& file : files) {
      struct stat status{};
      if (inherited_descriptor(file, STDIN_FILENO) || ::stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
        return {};
      }
      all.bytes += status.st_size;
      all.packed = all.packed || codec_of(file) != nullptr;
    }
    return all;
  }

  [[nodiscard]] OpenFile open(const Address& address, const std::string& path, const Event& end,
                              const Event& stop) const override {
    return open_input_file(address, path, end, stop);
  }

  [[nodiscard]] std::optional<WholeFile> find(const Address& /*address*/, const std::string& path) const override {
    return find_input_file(path);
  }

  [[nodiscard]] OpenFile open_found(const Address& address, const WholeFile& file, const Event& /*end*/,
                                    const Event& stop) const override {
    return open_found_file(address, file, stop);
  }

  [[nodiscard]] std::optional<std::string> prove(const std::string& path, const std::string& version) const override {
    return prove_input_file(path, version);
  }

  [[nodiscard]] std::unique_ptr<StoredFile> open_range(const Split& split) const override {
    return open_input_range(split);
  }

  [[nodiscard]] std::unique_ptr<Source> open_source(const SourceRequest& request, Wake wake) const override {
    std::vector<std::string> files = list(request.address);
    // Any later file that cannot be read stops the run in its turn.
    constexpr std::size_t tried_at_once = 256;
    for (const std::string& file : std::span(files).first(std::min(files.size(), tried_at_once))) {
      if (!inherited_descriptor(file, STDIN_FILENO) && ::access(file.c_str(), R_OK) != 0) fail_system(file, "read");
    }
    return open_file_source(*this, request, std::move(files), std::move(wake));
  }

  [[nodiscard]] std::optional<SinkClaim> check_sink(const SinkRequest& request) const override {
    if (const auto pattern = pattern_of(request)) {
      return SinkClaim{partition_root(Address(request.address), *pattern) / pattern->below(), "path"};
    }
    const std::string target = target_of(request);
    std::error_code ignored;
    const std::filesystem::path folder = std::filesystem::path(target).parent_path();
    if (const auto unknown = unknown_in_braces(folder.native(), request.fields);
        unknown && !std::filesystem::exists(folder, ignored)) {
      Address(request.address).refuse(*unknown);
    }
    if (names_folder(request.address)) return SinkClaim{check_folder(request), "folder"};
    if (!inherited_descriptor(target, STDOUT_FILENO) && std::filesystem::is_fifo(target, ignored)) {
      return SinkClaim{std::filesystem::weakly_canonical(target, ignored), "file"};
    }
    if (const auto file = replaced_file(target)) return SinkClaim{*file, "file"};
    return {};
  }

  [[nodiscard]] std::unique_ptr<Sink> open_sink(SinkGroup& group, std::size_t index) const override {
    const SinkRequest& request = group.requests[index];
    if (const auto pattern = pattern_of(request)) {
      return make_partition_sink(group, index, *pattern, open_partition_folder(request, *pattern));
    }
    if (!request.plain && names_folder(request.address)) return open_folder(request);
    Framing framing = framing_of(request);
    if (request.grows && writes_file(request) && !framing.heading && codec_of(target_of(request)) == nullptr) {
      return make_queued_sink(group, index, open_growing_outlet(request), Frame());
    }
    std::unique_ptr<Outlet> outlet = open_outlet(target_of(request), request.grows, request.resumption,
                                                 request.resumption ? nullptr : note_departure(group, index));
    if (const auto shared = shared_descriptor(request)) {
      const auto done = std::make_shared<const Event>();
      outlet = take_turns(std::move(outlet), std::exchange(group.turns[*shared], done), done);
    }
    if (framing.heading) outlet = put_heading(std::move(outlet), framing.heading);
    return make_queued_sink(group, index, std::move(outlet), Frame(std::move(framing)));
  }

  [[nodiscard]] std::unique_ptr<DraftWriter> open_draft(const DraftAddress& address) const override {
    return open_file_writer(address);
  }

  [[nodiscard]] std::unique_ptr<FileStore> open_store(const std::string& place) const override {
    return open_local_store(place);
  }
};

}  // namespace

std::vector<const Connector*> file_connectors() { return {new FileConnector}; }

}  // namespace cleave::io
