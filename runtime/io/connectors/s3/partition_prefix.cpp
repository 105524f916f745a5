#include "runtime/io/connectors/s3/partition_prefix.hpp"

#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "runtime/io/connectors/s3/objects.hpp"
#include "runtime/io/connectors/s3/upload_outlet.hpp"

namespace cleave::io::s3 {
namespace {

class PartitionPrefix final : public PartitionStore {
 public:
  PartitionPrefix(PathPattern pattern, bool resumable)
      : pattern_(std::move(pattern)), prefix_(Location::parse(pattern_.folder())), resumable_(resumable) {
    // A bucket that cannot be listed stops the job before it has done its work.
    std::ignore = list_fitting();
  }

  [[nodiscard]] std::size_t writers() const override { return 8; }

  [[nodiscard]] std::shared_ptr<Outlet> open(const std::string& path) override {
    const std::shared_ptr<Outlet> upload = open_upload_outlet(object_at(path), resumable_);
    const std::lock_guard lock(mutex_);
    paths_.insert(path);
    return uploads_.emplace_back(upload);
  }

  void finish() override {
    stale_ = list_fitting();
    std::erase_if(stale_, [&](const std::string& path) { return paths_.contains(path); });
    if (!stale_.empty() && pattern_.is_labelled() && pattern_.others() == Others::Refuse) {
      refuse_other_partition(object_at(stale_.front()).text());
    }
  }

  void commit() override {
    publish();
    if (stale_.empty() || pattern_.others() == Others::Keep) return;
    if (pattern_.is_labelled()) {
      remove(stale_);
    } else {
      warn_of_unreplaced(object_at(stale_.front()).text());
    }
  }

  void publish() override {
    for_each_partition(uploads_.size(), writers(), [&](std::size_t index) { uploads_[index]->commit(); });
    uploads_.clear();
    paths_.clear();
  }

  [[nodiscard]] std::vector<std::string> earlier_files() override {
    return pattern_.is_labelled() ? list_fitting() : std::vector<std::string>();
  }

  void remove(const std::vector<std::string>& paths) override {
    for_each_partition(paths.size(), writers(), [&](std::size_t index) { delete_object(object_at(paths[index])); });
  }

 private:
  [[nodiscard]] Location object_at(const std::string& path) const { return {prefix_.bucket, prefix_.key + path}; }

  [[nodiscard]] std::vector<std::string> list_fitting() const {
    const std::string& below = pattern_.below();
    std::vector<std::string> paths;
    for (const Listed& object : list_objects(object_at(below.substr(0, below.find('{'))), pattern_.depth() == 1)) {
      if (!object.key.starts_with(prefix_.key)) continue;
      std::string path = object.key.substr(prefix_.key.size());
      if (pattern_.fits(path)) paths.push_back(std::move(path));
    }
    return paths;
  }

  PathPattern pattern_;
  Location prefix_;
  bool resumable_;
  std::mutex mutex_;
  std::set<std::string> paths_;
  std::vector<std::string> stale_;  ///< They fit the pattern, and this run does not replace them.
  std::vector<std::shared_ptr<Outlet>> uploads_;
};

}  // namespace

std::unique_ptr<PartitionStore> open_partition_prefix(const PathPattern& pattern, bool resumable) {
  return std::make_unique<PartitionPrefix>(pattern, resumable);
}

}  // namespace cleave::io::s3
