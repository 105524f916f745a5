#include "runtime/io/connectors/file/parts.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "planner/ir/error.hpp"
#include "runtime/io/connectors/file/hidden_folder.hpp"
#include "runtime/io/connectors/file/hidden_names.hpp"
#include "runtime/io/connectors/file/outlets.hpp"
#include "runtime/io/frame.hpp"

namespace cleave::io {
namespace {

constexpr std::string_view part_prefix = "part-";
constexpr std::size_t part_digits = 5;

std::string part_name(const SinkRequest& request, std::size_t number) {
  return fmt::format("{}{:0{}}{}", part_prefix, number, part_digits, framing_of(request).part_extension);
}

bool is_part_extension(std::string_view extension) {
  return std::ranges::any_of(all_formats(), [&](const Format* format) {
    return std::ranges::count(format->info().part_extensions, extension) != 0;
  });
}

bool is_part(const std::filesystem::directory_entry& entry) {
  const std::string stem = entry.path().stem();
  std::error_code ignored;
  return entry.is_regular_file(ignored) && stem.starts_with(part_prefix) &&
         stem.size() == part_prefix.size() + part_digits &&
         stem.find_first_not_of("0123456789", part_prefix.size()) == std::string::npos &&
         is_part_extension(entry.path().extension().native());
}

/// Why the folder may not be replaced, if there is a reason.
std::optional<std::string> obstacle_in(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::directory_iterator entry(folder, error);
  for (; !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    if (is_part(*entry) || entry->path().filename().native().starts_with(hidden_prefix)) continue;
    return fmt::format("the folder would be replaced, and `{}` in it is not a part of an output; name a new folder",
                       entry->path().filename().native());
  }
  if (!error || error == std::errc::no_such_file_or_directory) return std::nullopt;
  return "cannot replace the folder: " + error.message();
}

class FolderSink final : public Sink {
 public:
  explicit FolderSink(SinkRequest request)
      : request_(std::move(request)),
        name_(target_of(request_)),
        target_(check_folder(request_)),
        hidden_(name_, target_) {}

  std::string share() override {
    shared_ = true;
    return hidden_.path();
  }

  void write(std::string rows) override { own_part().write(std::move(rows)); }
  [[nodiscard]] bool full() override { return false; }

  void close() override {
    if (!std::exchange(closed_, true) && !shared_) own_part().finish();
  }

  [[nodiscard]] bool drained() override { return closed_; }

  void commit() override {
    ensure(closed_, "a sink is drained before it is committed");
    if (const auto obstacle = obstacle_in(target_)) throw RunError(fmt::format("{}: error: {}", name_, *obstacle));
    std::set<std::filesystem::path> names;
    for (const auto& part : std::filesystem::directory_iterator(hidden_.path())) {
      copy_permissions(target_ / part.path().filename(), open_to_change(part));
      names.insert(part.path().filename());
    }
    hidden_.is_inside() ? move_parts_in(names) : hidden_.replace_target();
  }

 private:
  void move_parts_in(const std::set<std::filesystem::path>& names) const {
    for (const std::filesystem::path& name : names) {
      if (::rename((hidden_.path() / name).c_str(), (target_ / name).c_str()) != 0) fail_system(name_, "write");
    }
    for (const auto& old : std::filesystem::directory_iterator(target_)) {
      if (!is_part(old) || names.contains(old.path().filename())) continue;
      if (::unlink(old.path().c_str()) != 0) fail_system(name_, "write");
    }
  }

  Part& own_part() {
    ensure(!shared_, "a shared folder gets its rows from the shards");
    return part_ ? *part_ : part_.emplace(request_, hidden_.path(), 0);
  }

  SinkRequest request_;
  std::string name_;
  std::filesystem::path target_;
  HiddenFolder hidden_;
  std::optional<Part> part_;
  bool shared_ = false;
  bool closed_ = false;
};

}  // namespace

bool names_folder(const std::string& address) {
  const Address parsed(address);
  return !parsed.is_socket() && parsed.target().ends_with('/');
}

void refuse_folders(const std::vector<std::string>& addresses, const std::string& cause) {
  for (const std::string& address : addresses) {
    if (names_folder(address)) Address(address).refuse(cause);
  }
}

std::filesystem::path check_folder(const SinkRequest& request) {
  const Address address(request.address);
  if (framing_of(request).part_extension.empty()) {
    address.refuse(
        fmt::format("{} cannot be written in parts; name a file", format_of(address, address.target()).name()));
  }
  if (request.grows) address.refuse("a live job cannot write a folder of parts, which appears at the end; name a file");
  if (request.resumption) address.refuse("a job with checkpoints cannot write a folder of parts; name a file");
  std::filesystem::path folder = resolve_folder(address, address.target());
  if (const auto obstacle = obstacle_in(folder)) address.refuse(*obstacle);
  return folder;
}

std::unique_ptr<Sink> open_folder(const SinkRequest& request) { return std::make_unique<FolderSink>(request); }

struct Part::State {
  std::unique_ptr<Outlet> outlet;
  Frame frame;
  Event never{};
};

Part::Part(const SinkRequest& request, const std::string& folder, std::size_t number) {
  const std::string name = part_name(request, number);
  state_ = std::make_unique<State>(
      State{open_atomic_outlet(target_of(request) + name, folder + "/" + name), Frame(framing_of(request))});
}

Part::~Part() = default;

bool Part::can_write_in(const std::string& folder) { return ::access(folder.c_str(), W_OK | X_OK) == 0; }

bool Part::exists(const SinkRequest& request, const std::string& folder, std::size_t number) {
  return ::access((folder + "/" + part_name(request, number)).c_str(), F_OK) == 0;
}

void Part::write(std::string rows) {
  if (!rows.empty()) state_->outlet->write(state_->frame.around(std::move(rows)), state_->never);
}

void Part::finish() {
  state_->outlet->write(state_->frame.ending(), state_->never);
  state_->outlet->finish(state_->never);
  state_->outlet->commit();
}

}  // namespace cleave::io
