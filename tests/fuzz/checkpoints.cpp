#include "runtime/checkpoint/format1/migrate.hpp"
#include "runtime/checkpoint/inputs/journal.hpp"
#include "runtime/checkpoint/log.hpp"
#include "runtime/checkpoint/metadata.hpp"
#include "runtime/checkpoint/store.hpp"
#include "runtime/checkpoint/store_folder.hpp"
#include "runtime/io/formats/csv/layout.hpp"
#include "runtime/io/layout.hpp"
#include "runtime/worker/checkpoints/snapshot.hpp"
#include "runtime/worker/checkpoints/state_file.hpp"
#include "tests/fuzz/batches.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/runtime/io/workbench.hpp"
#include "transport/tagged.hpp"

namespace cleave::fuzz {
namespace {

using Records = std::vector<std::string>;

const io::Fields stored_fields{{"n", {}}};

Records records_of(checkpoint::RecordReader reader) {
  Records records;
  while (auto record = reader.next()) records.push_back(std::move(*record));
  return records;
}

void write_records(const std::string& path, const Records& records) {
  checkpoint::RecordWriter writer(path);
  for (const std::string& record : records) writer.append(record);
}

std::string resume_journal(std::string_view entry) {
  const io::Workbench bench;
  write_records("journal-0", {std::string(entry)});
  checkpoint::Journal journal(".", "journal", "/dev/null?format=csv&live=yes", stored_fields, {}, true);
  const std::optional<io::Split> split = journal.read_from({}, bench.wake)->next();
  return split
             ? std::to_string(io::decode_layout(split->layout).as<io::CsvLayout>().cells) + " cells in " + split->bytes
             : "no block";
}

checkpoint::CheckpointStore open_checkpoint_store(bool resume) {
  plan::Plan plan;
  plan.inputs = {{"rows", stored_fields}};
  plan.outputs = {{"totals", stored_fields}};
  plan.stages = {{plan::Read{}, {}, stored_fields}, {plan::Exchange{.key = {0}}, {{0, {0}, {"n"}}}, stored_fields}};
  return {{"state", resume}, plan, {{"in.csv"}, {"out.csv"}}};
}

worker::EncodedFile sample_state_file() {
  return worker::encode_state_file(worker::state_file_name("0123456789abcdef", 0, 1), {{{0, 9}, "low"}, {{}, "all"}});
}

std::string read_share(const io::FileStore& store, std::vector<worker::Chain> chains) {
  std::string found;
  worker::ShareReader reader(store, std::move(chains), {1, 2});
  while (const auto part = reader.next()) found += ", " + part->bytes;
  return found;
}

std::string read_state_file(std::string_view bytes) {
  const io::Workbench bench;
  const std::size_t index_bytes = take_choice(bytes, 256);
  io::Workbench::save("file", std::string(bytes));
  const worker::StateFile listing{"file", bytes.size(), index_bytes,
                                  checkpoint::checksum(bytes.substr(0, index_bytes))};
  return "parts" + read_share(*io::open_file_store("."), {{.files = {listing}}});
}

/// The files of a job that died after one checkpoint, by path.
std::map<std::string, std::string> make_folder() {
  io::Workbench bench;
  io::Workbench::save("in.csv", "n\n1\n2\n");
  {
    checkpoint::CheckpointStore checkpoint_store = open_checkpoint_store(false);
    const checkpoint::CheckpointStore::Attempt attempt = checkpoint_store.start_attempt(bench.wake);
    attempt.ends.sinks.front()->write("1\n");
    checkpoint_store.begin("marks", {io::Cursor::numbered(0, 4)});
    checkpoint_store.add("part");
    worker::EncodedFile file = sample_state_file();
    checkpoint_store.put(file.listing.name, std::move(file.bytes));
    checkpoint_store.seal({{.keys = 1, .files = {file.listing}}});
    while (!checkpoint_store.ready()) bench.await();
  }
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(".")) {
    if (entry.is_regular_file()) files[entry.path()] = io::Workbench::contents(entry.path());
  }
  return files;
}

/// The job's identity and plan, and the checkpoint's head, part and end.
constexpr char folder_records = 5;

std::string resume_folder(std::string_view flips) {
  static const std::map<std::string, std::string> files = make_folder();
  io::Workbench bench;
  std::filesystem::create_directory("state");
  for (const auto& [path, bytes] : files) io::Workbench::save(path, bytes);

  Records job = records_of(checkpoint::RecordReader("state/job.cleave"));
  Records saved = records_of(checkpoint::RecordReader("state/checkpoint-1.cleave"));
  const std::size_t chosen = take_choice(flips, folder_records);
  std::string& record = chosen < job.size() ? job[chosen] : saved.at(chosen - job.size());
  record.resize(std::max(record.size(), flips.size()));
  std::ranges::transform(flips, record, record.begin(), std::bit_xor<char>());
  if (chosen < job.size()) {
    // A checksum in the head ties it to the job file.
    auto head = transport::decode_tagged<checkpoint::Head>(saved[0]);
    head.job = checkpoint::checksum(job[1], checkpoint::checksum(job[0]));
    saved[0] = transport::encode_tagged(head);
  }
  write_records("state/job.cleave", job);
  write_records("state/checkpoint-1.cleave", saved);

  checkpoint::CheckpointStore checkpoint_store = open_checkpoint_store(true);
  const checkpoint::CheckpointStore::Attempt attempt = checkpoint_store.start_attempt(bench.wake);
  std::string found = attempt.metadata.value_or("no marks");
  while (const auto part = checkpoint_store.next_part()) found += ", " + *part;
  found += read_share(checkpoint_store.files(), checkpoint_store.chains());
  return found + ", " + bench.collect(*attempt.ends.sources.front(), stored_fields, {io::Cursor::numbered(0, 4), 3});
}

std::string read_format1_part(std::string_view bytes) {
  constexpr std::size_t stages = 100;
  static const plan::Plan plan{.stages = std::vector<plan::Stage>(stages)};
  return read_through(worker::unpack(checkpoint::format1::migrate_part(bytes, plan)));
}

std::string run_stored(std::string_view bytes) try {
  switch (static_cast<Stored>(take_choice(bytes, static_cast<std::size_t>(Stored::Folder) + 1))) {
    case Stored::Records: return std::to_string(records_of({"file", bytes}).size()) + " records";
    case Stored::Manifest: return checkpoint::render_manifest(checkpoint::parse_manifest("file", bytes));
    case Stored::Entry: return resume_journal(bytes);
    case Stored::Part: return read_through(worker::unpack(std::string(bytes)));
    case Stored::StateFile: return read_state_file(bytes);
    case Stored::Metadata:
      return std::to_string(transport::decode_tagged<checkpoint::CheckpointMetadata>(bytes).rows_read) + " rows";
    case Stored::Format1Identity: return std::to_string(checkpoint::format1::migrate_identity(bytes).size()) + " facts";
    case Stored::Format1Plan: return std::to_string(checkpoint::format1::migrate_plan(bytes).stages.size()) + " stages";
    case Stored::Format1Head: return std::to_string(checkpoint::format1::migrate_head(bytes).number);
    case Stored::Format1Part: return read_format1_part(bytes);
    case Stored::Format1Entry: return checkpoint::decode_entry("./journal", 1, bytes).split.bytes;
    case Stored::Folder: break;
  }
  return resume_folder(bytes);
} catch (const RunError& error) {
  return error.what();
} catch (const ProgramError& error) {
  return error.what();
} catch (const transport::NetworkError& error) {
  return std::string("error: ") + error.what();
}

std::vector<std::string> stored_seeds() {
  std::vector<std::string> seeds;
  const auto add = [&](Stored kind, const std::string& bytes) { seeds.push_back(static_cast<char>(kind) + bytes); };
  add(Stored::Manifest, checkpoint::render_manifest({20, 19}));
  add(Stored::Part, worker::pack({}, sample_batch()));
  const worker::EncodedFile file = sample_state_file();
  add(Stored::StateFile, static_cast<char>(file.listing.index_bytes) + file.bytes);
  for (char record = 0; record < folder_records; ++record) add(Stored::Folder, {record, '\0'});
  add(Stored::Metadata, transport::encode_tagged(checkpoint::CheckpointMetadata{
                            .inputs = {{.starts = {{"in.csv"}}, .cursor = io::Cursor{}}}, .loops = {{}}}));

  const std::filesystem::path sample = CLEAVE_SOURCE_DIR "/tests/runtime/checkpoint/samples/format1/live/state";
  const Records job = records_of(checkpoint::RecordReader(sample / "job.cleave"));
  const Records saved = records_of(checkpoint::RecordReader(sample / "checkpoint-20.cleave"));
  add(Stored::Format1Identity, job.at(0));
  add(Stored::Format1Plan, job.at(1));
  add(Stored::Format1Head, saved.at(0));
  add(Stored::Format1Part, saved.at(1).substr(0, saved.at(1).size() - 1));
  add(Stored::Format1Entry, records_of(checkpoint::RecordReader(sample / "journal-0-0")).at(0));

  io::Workbench bench;
  io::Workbench::save("in.csv", "n\n1\n2\n");
  checkpoint::Journal journal(".", "journal", "in.csv?live=yes", stored_fields, {}, false);
  bench.collect(*journal.read_from({}, bench.wake), stored_fields);
  add(Stored::Records, io::Workbench::contents("journal-0"));
  for (std::string& entry : records_of(checkpoint::RecordReader("journal-0"))) add(Stored::Entry, entry);
  return seeds;
}

}  // namespace

Target checkpoints() { return {run_stored, stored_seeds}; }

}  // namespace cleave::fuzz
