#include "api/library_errors.hpp"

#include <array>
#include <string_view>
#include <utility>

namespace cleave::api {

std::string with_option_names(std::string message) {
  using Spellings = std::pair<std::string_view, std::string_view>;
  static constexpr std::array<Spellings, 13> names{
      {{"`clock=`, or drop such rows with `bad=skip`", "JobOptions::clocks"},
       {"`late=skip`", "JobOptions::skip_late_rows"},
       {"`--upgrade=drop`", "JobOptions::Upgrade::Drop"},
       {"add `--upgrade`", "set JobOptions::upgrade"},
       {"`--upgrade`", "JobOptions::upgrade"},
       {"add `--resume`", "set JobOptions::resume"},
       {"`--resume`", "JobOptions::resume"},
       {"with --resume", "with JobOptions::resume"},
       {"pass --skip-failures", "set JobOptions::skip_failures"},
       {"--memory", "JobOptions::memory"},
       {"--spill", "JobOptions::spill"},
       {"--listen", "JobOptions::listen"},
       {"--worker-binary", "JobOptions::worker_binary"}}};
  for (const auto& [option, member] : names) {
    if (const std::size_t at = message.rfind(option); at != std::string::npos)
      message.replace(at, option.size(), member);
  }
  return message;
}

}  // namespace cleave::api
