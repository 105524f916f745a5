#include "api/library_errors.hpp"

#include <array>
#include <string_view>
#include <utility>

#include "runtime/io/connectors/library/channels.hpp"

namespace cleave::api {

std::string with_option_names(std::string message) {
  using Spellings = std::pair<std::string_view, std::string_view>;
  static constexpr std::array<Spellings, 14> names{
      {{"`clock=`, or drop such rows with `bad=skip`", "JobOptions::clocks"},
       {"`late=skip`", "JobOptions::skip_late_rows"},
       {"`--upgrade=drop`", "JobOptions::Upgrade::Drop"},
       {"add `--upgrade`", "set JobOptions::upgrade"},
       {"`--upgrade`", "JobOptions::upgrade"},
       {"add `--resume`", "set JobOptions::resume"},
       {"`--resume`", "JobOptions::resume"},
       {"with --resume", "with JobOptions::resume"},
       {"pass --skip-failures", "set JobOptions::skip_failures"},
       {"--rejects FILE", "RunOptions::rejects"},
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

std::string in_library_terms(std::string message, const ir::Graph& graph) {
  message = with_option_names(std::move(message));
  for (const ir::Input& input : graph.inputs) {
    const std::string place = io::channel_name(input.name) + ":";
    const std::size_t at = message.find(place);
    if (at == std::string::npos) continue;
    const bool has_line = message[at + place.size()] != ' ';
    message.replace(at, place.size(), input.name + (has_line ? ", row " : ":"));
    constexpr std::string_view option = "`bad=skip`";
    if (message.ends_with(option)) message.replace(message.rfind(option), option.size(), "RunOptions::skip_bad_rows");
  }
  return message;
}

}  // namespace cleave::api
