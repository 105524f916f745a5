#pragma once

#include <stdexcept>
#include <string>

namespace cleave::io::parquet {

/// Why a part of a file cannot be read. Whoever knows the file and the column makes a RunError of it.
class Unreadable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// For bytes that break the format's rules, or the file's own metadata.
[[noreturn]] inline void fail_damaged(const std::string& cause) {
  throw Unreadable("the file is damaged: " + cause + "; write or copy it again");
}

/// Gives what `read` does, and puts the column's name before any cause that it throws.
decltype(auto) in_column(const std::string& path, auto read) try { return read(); } catch (const Unreadable& error) {
  throw Unreadable("column `" + path + "`: " + error.what());
}

}  // namespace cleave::io::parquet
