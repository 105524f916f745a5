#pragma once

#include <string>
#include <vector>

namespace cleave::checkpoint {

/// Throws a ProgramError if one of the addresses is, or may become, a file of a checkpoint folder: of this one, unless
/// it is empty, or of any other on a disk. Files with other names may be written there.
void protect_checkpoints(const std::string& folder, const std::vector<std::string>& written);

}  // namespace cleave::checkpoint
