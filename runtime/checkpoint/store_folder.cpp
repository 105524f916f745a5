#include "runtime/checkpoint/store_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "runtime/checkpoint/records.hpp"
#include "runtime/worker/checkpoints/state_file.hpp"

namespace cleave::checkpoint {
namespace {

constexpr std::size_t manifest_byte_limit = 65536;
constexpr std::string_view data_prefix = "checkpoint-";
constexpr std::string_view journal_prefix = "journal-";

/// Nothing unless it is the name of a data file.
std::optional<std::uint64_t> number_of(const std::string& name) {
  if (!name.starts_with(data_prefix)) return {};
  std::uint64_t number = 0;
  std::from_chars(name.data() + data_prefix.size(), name.data() + name.size(), number);
  return name == Folder::data_name(number) ? std::optional(number) : std::nullopt;
}

std::string manifest_checksum(const Manifest& manifest) {
  return fmt::format("{:016x}", checksum(fmt::format("{}", fmt::join(manifest, " "))));
}

/// Whether it is the file `PREFIX0-PART` of a journal or an output, for any number.
bool is_file_of(std::string_view prefix, std::string_view name) {
  const auto skip = [&](std::string_view word) {
    if (!name.starts_with(word)) return false;
    name.remove_prefix(word.size());
    return true;
  };
  const auto skip_number = [&] {
    std::uint64_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    return skip(std::to_string(number));
  };
  if (!skip(prefix) || !skip_number() || !skip("-")) return false;
  if (skip("rows-") || skip("memo-")) return skip_number() && name.empty();
  if (skip("draft-")) return name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return (skip_number() || skip("delivered") || skip("openings") || skip("rotations") || skip("end")) && name.empty();
}

/// Whether it is one of the files that come and go while a job runs.
bool is_working_file(const std::string& name) {
  return name == Folder::last_run_name || number_of(name) || worker::is_state_file_name(name) ||
         worker::is_token_name(name) || is_file_of(journal_prefix, name) || is_file_of("output-", name);
}

}  // namespace

std::string render_manifest(const Manifest& manifest) {
  return fmt::format("{{\"format\": {}, \"checkpoints\": [{}], \"checksum\": \"{}\"}}\n", format_version,
                     fmt::join(manifest, ", "), manifest_checksum(manifest));
}

Manifest parse_manifest(const std::string& name, std::string_view text) try {
  const auto json = nlohmann::json::parse(text);
  const auto number = [&](const nlohmann::json& value) {
    if (!value.is_number_unsigned() || value == 0) throw Damaged(name, "the file is not a whole manifest");
    return value.get<std::uint64_t>();
  };
  refuse_newer_format(name, number(json.at("format")));
  Manifest manifest;
  std::ranges::transform(json.at("checkpoints"), std::back_inserter(manifest), number);
  if (manifest.empty() || json.at("checksum").get<std::string>() != manifest_checksum(manifest)) {
    throw Damaged(name, "the file does not match its checksum");
  }
  return manifest;
} catch (const nlohmann::json::exception&) {
  throw Damaged(name, "the file is not a whole manifest");
}

Folder::Folder(const std::string& place) : files_(io::open_file_store(place)), lock_(files_->lock()) {}

std::string Folder::data_name(std::uint64_t number) { return fmt::format("{}{}.cleave", data_prefix, number); }

std::string Folder::journal_name(std::size_t input) { return fmt::format("{}{}", journal_prefix, input); }

std::string Folder::output_name(std::size_t sink) { return fmt::format("output-{}", sink); }

bool Folder::is_own_name(const std::string& name) {
  return name == manifest_name || name.ends_with(".cleave") || is_working_file(name);
}

std::vector<std::uint64_t> Folder::data_files() const {
  std::vector<std::uint64_t> numbers;
  for (const io::FileStore::Entry& entry : files_->list()) {
    if (const std::optional<std::uint64_t> number = number_of(entry.name)) numbers.push_back(*number);
  }
  std::ranges::sort(numbers, std::greater());
  return numbers;
}

bool Folder::holds_journalled_input() const {
  return std::ranges::any_of(files_->list(), [](const io::FileStore::Entry& entry) {
    return is_file_of(journal_prefix, entry.name) && entry.bytes > file_header_bytes;
  });
}

std::optional<Manifest> Folder::read_manifest() const {
  const std::optional<std::string> text = files_->read(manifest_name, 0, manifest_byte_limit);
  if (!text) return {};
  return parse_manifest(files_->place_of(manifest_name), *text);
}

void Folder::remove_where(const std::function<bool(const std::string&)>& unwanted) const {
  std::vector<std::string> names;
  for (io::FileStore::Entry& entry : files_->list()) {
    if (unwanted(entry.name)) names.push_back(std::move(entry.name));
  }
  files_->remove(names);
}

void Folder::keep_only(const Manifest& manifest, const std::set<std::string>& state_files) const {
  if (!manifest.empty()) files_->replace(manifest_name, render_manifest(manifest));
  remove_checkpoints_but(manifest, state_files);
}

void Folder::remove_checkpoints_but(const Manifest& kept, const std::set<std::string>& state_files) const {
  remove_where([&](const std::string& name) {
    const std::optional<std::uint64_t> number = number_of(name);
    return number ? std::ranges::count(kept, *number) == 0
                  : worker::is_state_file_name(name) && !state_files.contains(name);
  });
}

void Folder::put_token(const std::string& attempt) const {
  remove_where(worker::is_token_name);
  files_->put(worker::token_name(attempt), frame_records({}));
}

void Folder::write_job(const std::vector<std::string>& records) const {
  files_->replace(job_name, frame_records(records));
  files_->remove({finished_name});
}

void Folder::mark_finished() const {
  files_->replace(finished_name, files_->read(job_name, 0, ~std::uint64_t{0}).value_or(""));
  files_->remove({job_name});
}

bool Folder::is_finished() const { return has(finished_name) && !has(job_name); }

void Folder::remove_output(std::size_t sink) const {
  const std::string prefix = output_name(sink) + "-";
  remove_where([&](const std::string& name) { return name.starts_with(prefix) && is_file_of("output-", name); });
}

void Folder::remove_journal(std::size_t input) const {
  const std::string prefix = journal_name(input) + "-";
  remove_where([&](const std::string& name) { return name.starts_with(prefix) && is_file_of(journal_prefix, name); });
}

void Folder::clear() const {
  // The job file comes first and goes last, so without it the others are not ours, whatever their names.
  const bool finished = is_finished();
  if (!finished && !has(job_name)) return;
  // It is of an earlier job, and must not speak for this one once the job file is gone.
  if (!finished) files_->remove({finished_name});
  files_->remove({manifest_name});
  remove_where(is_working_file);
  files_->remove({job_name});
}

}  // namespace cleave::checkpoint
