#pragma once

#include <memory>
#include <string>

#include "runtime/io/connector.hpp"

namespace cleave::io {

/// As for Storage::open.
OpenFile open_input_file(const Address& address, const std::string& path, const Event& end, const Event& stop);

/// As for Storage::find.
std::optional<WholeFile> find_input_file(const std::string& path);

/// As for Storage::open_found.
OpenFile open_found_file(const Address& address, const WholeFile& file, const Event& stop);

/// As for Storage::prove.
std::optional<std::string> prove_input_file(const std::string& path, const std::string& version);

/// As for Storage::open_range.
std::unique_ptr<StoredFile> open_input_range(const Split& split);

}  // namespace cleave::io
