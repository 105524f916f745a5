#include "runtime/checkpoint/log.hpp"

#include "tests/runtime/checkpoint/support.hpp"

namespace cleave::checkpoint {
namespace {

/// Makes a segment say that it is in format 1.
void save_in_format1(const std::string& path, const Texts& records) {
  RecordWriter writer(path);
  for (const std::string& record : records) writer.append(record);
  const std::string front("CLEAVECK\1\0\0\0", 12);
  const std::uint64_t sum = checksum(front);
  io::write_at(open_private(path), path, front + std::string(reinterpret_cast<const char*>(&sum), 4), 0);
}

/// Each record, followed by its format, as a process that opens the log anew finds them.
Texts versioned_records() {
  Log log(".", "log", true);
  Texts records;
  for (std::uint64_t position = 0; position < log.end(); position = log.record_at(position).end()) {
    const Log::Record& record = log.record_at(position);
    records.push_back(fmt::format("{} {}", record.bytes, record.version));
  }
  return records;
}

TEST_F(CheckpointStoreTest, ALogAddsNothingToASegmentOfAnOlderFormat) {
  save_in_format1("log-0", {"one", "two"});
  Log(".", "log", true).append("three");
  EXPECT_EQ(versioned_records(), (Texts{"one 1", "two 1", "three 2"}));

  Log(".", "log", true).cut_back(5);
  EXPECT_EQ(versioned_records(), (Texts{"one 1", "tw 2"}));

  Log log(".", "log", true);
  log.cut_back(0);
  log.append("four");
  log.write_out();
  EXPECT_EQ(versioned_records(), Texts{"four 2"});
}

TEST_F(CheckpointStoreTest, ALogGoesOnAfterACrashAtTheStartOfItsFirstNewSegment) {
  for (const std::string torn : {"", "CLEAVE"}) {
    save_in_format1("log-0", {"one"});
    save("log-3", torn);
    Log(".", "log", true).append("two");
    EXPECT_EQ(versioned_records(), (Texts{"one 1", "two 2"}));
  }
}

}  // namespace
}  // namespace cleave::checkpoint
