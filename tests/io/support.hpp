#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <semaphore>
#include <sstream>

#include "planner/graph/error.hpp"
#include "runtime/io/sink.hpp"

namespace cleave::io {

using Fields = std::vector<graph::Field>;
using graph::Scalar;

/// Runs each test in an empty folder.
class InFolder : public testing::Test {
 protected:
  InFolder() {
    ensure(::mkdtemp(folder_.data()) != nullptr, "a test can make a folder");
    std::filesystem::current_path(folder_);
  }
  ~InFolder() override {
    std::filesystem::current_path(before_);
    std::filesystem::remove_all(folder_);
  }

  static void save(const std::string& path, const std::string& text) { std::ofstream(path) << text; }
  static std::string contents(const std::string& path) {
    return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  }

  /// A missing wake fails the test instead of hanging it.
  void await() { ensure(woken_.try_acquire_for(std::chrono::seconds(60)), "whoever waits is woken"); }

  void finish(Sink& sink) {
    sink.close();
    while (!sink.drained()) await();
    sink.commit();
  }

  const Wake wake = [this] { woken_.release(); };

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
  std::string folder_ = std::filesystem::temp_directory_path() / "cleave-test-XXXXXX";
  std::counting_semaphore<> woken_{0};
};

}  // namespace cleave::io
