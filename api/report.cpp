#include "api/report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "planner/ir/wording.hpp"

namespace cleave::api {

std::string as_json(const Report& report) {
  using Json = nlohmann::ordered_json;
  Json workers = Json::array();
  for (const launch::WorkerFigures& worker : report.figures.workers) {
    workers.push_back({{"location", worker.location},
                       {"member", worker.member},
                       {"shard", worker.shard},
                       {"host", worker.host},
                       {"pid", worker.pid},
                       {"rows_in", worker.rows_in},
                       {"bytes_sent", worker.bytes_sent},
                       {"cpu_seconds", worker.cpu_seconds},
                       {"peak_rss_bytes", worker.peak_rss_bytes},
                       {"spilled_bytes", worker.spilled_bytes}});
  }
  Json checkpoint_bytes = Json::array();
  Json checkpoint_pauses = Json::array();
  for (const checkpoint::Cost& cost : report.figures.checkpoints) {
    checkpoint_bytes.push_back(cost.bytes);
    checkpoint_pauses.push_back(cost.pause_seconds);
  }
  const Json document{{"wall_seconds", report.wall_seconds},
                      {"compile_seconds", report.compile_seconds},
                      {"launcher_cpu_seconds", report.figures.launcher.cpu_seconds},
                      {"launcher_data_bytes", report.figures.launcher.data_bytes},
                      {"restarts", report.figures.restarts},
                      {"checkpoint_bytes", checkpoint_bytes},
                      {"checkpoint_pause_seconds", checkpoint_pauses},
                      {"late_rows", report.figures.dropped.late},
                      {"skipped_rows", report.figures.dropped.skipped},
                      {"dropped_replies", report.figures.dropped.replies},
                      {"failed_rows", report.figures.dropped.failed},
                      {"workers", workers}};
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

void warn_of_dropped(const io::Dropped& dropped, const std::string& rejects) {
  const auto mention = [&](std::uint64_t rows, std::string_view kind) {
    if (rows == 0) return;
    warn(fmt::format("skipped {}; {}", counted(rows, kind),
                     rejects.empty() ? "list them with --rejects FILE" : "see " + rejects));
  };
  mention(dropped.skipped, "bad row");
  mention(dropped.late, "late row");
  mention(dropped.failed, "failing row");
  if (const std::uint64_t replies = dropped.replies; replies != 0) {
    warn(fmt::format("dropped {} {} to clients that were not there", replies, replies == 1 ? "reply" : "replies"));
  }
}

ReportFile::ReportFile(const std::string& path) : sink_(io::open_plain_sink(path, bell_.wake())) {}

void ReportFile::write(const Report& report) {
  bell_.write(*sink_, as_json(report));
  bell_.drain(*sink_);
}

void ReportFile::commit() {
  if (sink_->drained()) sink_->commit();
}

}  // namespace cleave::api
