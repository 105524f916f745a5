#include "runtime/io/connectors/file/partition_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "planner/ir/error.hpp"
#include "runtime/io/connectors/file/hidden_folder.hpp"
#include "runtime/io/connectors/file/outlets.hpp"

namespace cleave::io {
namespace {

namespace fs = std::filesystem;

/// A file whose path does not show it to be a partition has its pattern in this extended attribute.
constexpr const char* pattern_attribute = "user.cleave.pattern";

class PartitionFile final : public Outlet {
 public:
  PartitionFile(std::string name, Descriptor file) : name_(std::move(name)), file_(std::move(file)) {}

  void write(std::string_view bytes, const Event& /*stop*/) override {
    write_at(file_, name_, bytes, size_);
    size_ += bytes.size();
  }

  bool rewrite_start(std::string_view bytes) override {
    write_at(file_, name_, bytes, 0);
    return true;
  }

  /// Only starts the writing to disk. To wait for each file in turn would take a commit of the journal for each.
  void finish(const Event& /*stop*/) override { ::sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE); }

 private:
  std::string name_;
  Descriptor file_;
  std::uint64_t size_ = 0;
};

/// The highest of the folders down to this one that does not exist, or else this one.
fs::path first_missing(fs::path folder) {
  for (std::error_code ignored; folder.has_relative_path() && !fs::exists(folder.parent_path(), ignored);) {
    folder = folder.parent_path();
  }
  return folder;
}

std::vector<fs::directory_entry> entries_in(const fs::path& folder) {
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

/// The files gather in a hidden folder. That takes the place of the pattern's folder if this holds nothing but an
/// earlier run's files. Otherwise they move in among the rest.
class PartitionFolder final : public PartitionStore {
 public:
  PartitionFolder(const SinkRequest& request, PathPattern pattern)
      : name_(target_of(request)),
        pattern_(std::move(pattern)),
        root_(partition_root(Address(request.address), pattern_)),
        top_(pattern_.period() ? made_root() : first_missing(root_)),
        // A shell whose folder is replaced is left in a deleted one.
        hidden_(name_, top_, top_ == resolve_folder(Address(request.address), ".")),
        staged_(top_ == root_ ? hidden_.path() : hidden_.path() / root_.lexically_relative(top_)) {
    if (std::error_code error; !fs::create_directories(staged_, error) && error) fail(error);
  }

  [[nodiscard]] std::size_t writers() const override {
    return std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
  }

  [[nodiscard]] Temporary open_spill() const override {
    const fs::path path = hidden_.path() / ".rows";
    Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!file || ::unlink(path.c_str()) != 0) fail_system(name_, "write");
    return {name_, std::move(file)};
  }

  [[nodiscard]] std::shared_ptr<Outlet> open(const std::string& path) override {
    std::string name = pattern_.folder() + path;
    for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
      make_folder(path.substr(0, slash));
    }
    // A name that is taken is that of another value, on a file system that ignores case.
    Descriptor file(::open((staged_ / path).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
    if (!file) fail_system(name, "write");
    if (!pattern_.is_labelled()) {
      ::fsetxattr(file.get(), pattern_attribute, pattern_.below().data(), pattern_.below().size(), 0);
    }
    copy_permissions(root_ / path, file);
    const std::lock_guard lock(mutex_);
    made_.insert(path);
    return std::make_shared<PartitionFile>(std::move(name), std::move(file));
  }

  void finish() override try {
    if (pattern_.others() == Others::Refuse) {
      const Old old = survey_root();
      if (!old.stale.empty()) refuse_other_partition(pattern_.folder() + std::ranges::min(old.stale));
    }
    sync_staged();
  } catch (const fs::filesystem_error& failure) {
    fail(failure.code());
  }

  void commit() override try {
    const Old old = survey_root();
    const bool removes = pattern_.others() == Others::Remove;
    if (!old.has_others && (removes || old.stale.empty()) && top_ == root_ && !hidden_.is_inside()) {
      hidden_.replace_target();
    } else {
      Moves moves;
      plan_moves(hidden_.path(), top_, moves);
      for (const auto& [from, to] : moves) fs::rename(from, to);
      if (removes) {
        for (const std::string& path : old.stale) remove_stale(path);
      }
      if (!old.doubtful.empty() && pattern_.others() != Others::Keep) {
        warn_of_unreplaced(pattern_.folder() + std::ranges::min(old.doubtful));
      }
      sync_to_disk(root_);
    }
    if (!hidden_.is_inside()) sync_to_disk(top_.parent_path());
  } catch (const fs::filesystem_error& failure) {
    fail(failure.code());
  }

  void publish() override try {
    sync_staged();
    Moves moves;
    plan_moves(staged_, root_, moves);
    std::set<fs::path> changed;
    for (const auto& [from, to] : moves) {
      fs::rename(from, to);
      changed.insert(to.parent_path());
    }
    for (const fs::path& folder : changed) sync_to_disk(folder);
    for (const fs::directory_entry& emptied : entries_in(staged_)) fs::remove_all(emptied);
    made_.clear();
  } catch (const fs::filesystem_error& failure) {
    fail(failure.code());
  }

  [[nodiscard]] std::vector<std::string> earlier_files() override try {
    return survey_root().stale;
  } catch (const fs::filesystem_error& failure) {
    fail(failure.code());
  }

  void remove(const std::vector<std::string>& paths) override try {
    for (const std::string& path : paths) remove_stale(path);
  } catch (const fs::filesystem_error& failure) {
    fail(failure.code());
  }

 private:
  /// What the folder holds before the commit.
  struct Old {
    std::vector<std::string> stale;     ///< From an earlier run, and not written by this one.
    std::vector<std::string> doubtful;  ///< The same, but they only fit the pattern.
    bool has_others = false;
  };

  using Moves = std::vector<std::pair<fs::path, fs::path>>;

  [[noreturn]] void fail(const std::error_code& error) const {
    throw RunError(fmt::format("{}: error: cannot write: {}", name_, error.message()));
  }

  /// The files of a live job move in among the others, so their folder must be there.
  [[nodiscard]] fs::path made_root() const {
    const fs::path top = first_missing(root_);
    std::error_code error;
    const bool is_new = fs::create_directories(root_, error);
    if (error) fail(error);
    for (fs::path made = root_; is_new && made != top.parent_path(); made = made.parent_path()) {
      sync_to_disk(made.parent_path());
    }
    return root_;
  }

  void sync_staged() const {
    const std::vector<std::string> paths(made_.begin(), made_.end());
    for_each_partition(paths.size(), writers(), [&](std::size_t index) { sync_to_disk(staged_ / paths[index]); });
  }

  void make_folder(const std::string& path) {
    const std::lock_guard lock(mutex_);
    if (!made_.insert(path).second) return;
    if (::mkdir((staged_ / path).c_str(), ACCESSPERMS) != 0) fail_system(pattern_.folder() + path, "write");
    if (std::error_code ignored; fs::is_directory(root_ / path, ignored)) {
      copy_permissions(root_ / path, open_to_change(staged_ / path));
    }
  }

  [[nodiscard]] Old survey_root() const {
    Old old;
    if (fs::is_directory(root_)) survey("", 0, old);
    return old;
  }

  /// Follows no link, and enters only the folders that fit.
  void survey(const std::string& folder, std::size_t level, Old& old) const {
    const bool is_last = level + 1 == pattern_.depth();
    const std::vector<fs::directory_entry> entries = entries_in(root_ / folder);
    old.has_others = old.has_others || (entries.empty() && level != 0);
    for (const fs::directory_entry& entry : entries) {
      const std::string name = entry.path().filename();
      const std::string path = folder + name;
      if (!pattern_.fits(level, name) ||
          entry.symlink_status().type() != (is_last ? fs::file_type::regular : fs::file_type::directory)) {
        old.has_others = true;
      } else if (!is_last) {
        survey(path + '/', level + 1, old);
      } else if (!made_.contains(path)) {
        const bool is_own = is_own_partition(pattern_, entry.path());
        (is_own ? old.stale : old.doubtful).push_back(path);
        old.has_others = old.has_others || !is_own;
      }
    }
  }

  /// As few as will do. Throws before any is made if something is in the way.
  static void plan_moves(const fs::path& from, const fs::path& to, Moves& moves) {
    const fs::file_status there = fs::symlink_status(to);
    const bool is_folder = fs::is_directory(from);
    if (is_folder && fs::is_directory(there)) {
      for (const fs::directory_entry& entry : entries_in(from)) plan_moves(entry, to / entry.path().filename(), moves);
      return;
    }
    if (fs::exists(there) && (is_folder || !fs::is_regular_file(there))) {
      throw RunError(fmt::format("{}: error: the output needs a plain {} of this name; move what is there away",
                                 to.native(), is_folder ? "folder" : "file"));
    }
    if (::access(to.parent_path().c_str(), W_OK) != 0) fail_system(to.native(), "write");
    moves.emplace_back(from, to);
  }

  /// With the folders that this leaves empty.
  void remove_stale(const fs::path& path) const {
    fs::remove(root_ / path);
    fs::path folder = path.parent_path();
    while (!folder.empty() && ::rmdir((root_ / folder).c_str()) == 0) folder = folder.parent_path();
  }

  std::string name_;
  PathPattern pattern_;
  fs::path root_;
  fs::path top_;  ///< The root, or the folder above it that the run makes.
  HiddenFolder hidden_;
  fs::path staged_;  ///< What becomes the root.
  std::mutex mutex_;
  std::set<std::string> made_;  ///< Files and folders below it.
};

}  // namespace

fs::path partition_root(const Address& address, const PathPattern& pattern) {
  fs::path root = resolve_folder(address, pattern.folder().empty() ? "." : pattern.folder());
  if (std::error_code ignored; fs::exists(root, ignored) && !fs::is_directory(root, ignored)) {
    address.refuse(fmt::format("{} is not a folder", root.native()));
  }
  return root;
}

bool is_own_partition(const PathPattern& pattern, const fs::path& file) {
  if (pattern.is_labelled()) return true;
  std::string mark(pattern.below().size(), '\0');
  return ::lgetxattr(file.c_str(), pattern_attribute, mark.data(), mark.size()) > 0 && mark == pattern.below();
}

std::unique_ptr<PartitionStore> open_partition_folder(const SinkRequest& request, const PathPattern& pattern) {
  return std::make_unique<PartitionFolder>(request, pattern);
}

}  // namespace cleave::io
