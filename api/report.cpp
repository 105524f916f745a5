#include "api/report.hpp"

#include <nlohmann/json.hpp>

namespace cleave::api {
namespace {

using Json = nlohmann::ordered_json;

std::string as_json(const Report& report) {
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

}  // namespace

ReportFile::ReportFile(const std::string& path) : sink_(io::open_plain_sink(path, bell_.wake())) {}

void ReportFile::write(const Report& report) {
  bell_.write(*sink_, as_json(report));
  bell_.drain(*sink_);
}

void ReportFile::commit() {
  if (sink_->drained()) sink_->commit();
}

}  // namespace cleave::api
