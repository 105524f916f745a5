#include <gmock/gmock.h>

#include <array>
#include <random>

#include "runtime/checkpoint/inputs/journal_entry.hpp"
#include "runtime/worker/checkpoints/snapshot.hpp"
#include "tests/fuzz/target.hpp"
#include "transport/wire.hpp"

namespace cleave::fuzz {
namespace {

using namespace std::string_literals;

const std::array all_targets{programs(), csv(),         json(),   npy(),   parquet(),  answers(), frames(),
                             routes(),   checkpoints(), faults(), texts(), messages(), arrow()};

TEST(Seeds, AreAccepted) {
  for (const Target& target : all_targets) {
    const std::vector<std::string> seeds = target.seeds();
    EXPECT_GT(seeds.size(), 5);
    for (const std::string& seed : seeds) {
      EXPECT_THAT(target.run(seed), testing::Not(testing::HasSubstr("error: "))) << testing::PrintToString(seed);
    }
  }
}

TEST(Seeds, WithAByteChangedAreReadOrRefused) {
  std::mt19937 random(1);
  for (const Target& target : all_targets) {
    for (std::string seed : target.seeds()) {
      seed[random() % seed.size()] = static_cast<char>(random());
      EXPECT_NO_THROW(target.run(seed)) << testing::PrintToString(seed);
    }
  }
}

template <class... Value>
std::string bytes_of(const Value&... values) {
  return (transport::encode(values) + ...);
}

std::string parcel_frame(plan::StageId stage, worker::message::SlicePlace place, const std::string& slices) {
  return bytes_of(worker::Envelope(worker::message::Rows{.stage = stage, .slices = {place}})) + slices;
}

std::string rows_frame(plan::StageId stage, std::uint64_t rows, const std::string& buffers) {
  return parcel_frame(stage, {.rows = rows, .end = buffers.size()}, buffers);
}

std::string stored_part(const columns::Type& type, std::uint64_t rows, const std::string& buffers) {
  return bytes_of(Stored::Part) + worker::encode_heading({.types = {type}, .rows = rows}) + buffers;
}

/// One of format 1 and of this kind, up to where its failure's text starts.
std::string stored_entry(char kind) {
  return bytes_of(Stored::Format1Entry, true, kind, std::uint64_t{0}, std::uint32_t{0});
}

struct Finding {
  Target target;
  std::string input;
  std::string outcome;
};

TEST(Findings, HaveTheRightOutcome) {
  using ir::Scalar;
  constexpr std::uint64_t max_rows = 1 << 26;
  constexpr std::int64_t huge = std::int64_t{1} << 60;
  const std::string too_short = "error: a batch is shorter than its rows need";
  const std::string no_form = "error: a batch has a column of no known form";
  const std::string no_type = "error: a part of a checkpoint has a column of no known type";
  const std::string no_entry = "./journal: error: a record is not in the checkpoint's format";
  const auto split_entry = [&](char kind, const std::string& layout) {
    return stored_entry(kind) + bytes_of(""s, "name"s, layout, ""s, ""s, huge, huge, true, false);
  };
  const std::vector<Finding> findings{
      {arrow(), "\0\0u\n\2\0\0"s + bytes_of(0, 1 << 30, 1) + "a",
       "error: refused with frame: error: its Arrow arrays are not valid: its offsets go backwards"},
      {frames(), rows_frame(4, 1, ""), "error: rows for a stage that takes none from other processes"},
      {frames(), rows_frame(1, max_rows, "\0\0"s), "error: a batch has too many rows"},
      {frames(), parcel_frame(1, {.rows = 1, .end = 3}, "ab"), "error: a slice is not within its parcel"},
      {frames(), parcel_frame(1, {.rows = 1, .begin = 3, .end = 2}, "ab"), "error: a slice is not within its parcel"},
      {frames(), parcel_frame(1, {.rows = 1, .end = 1}, "ab"), "error: a message is longer than its contents"},
      {frames(), rows_frame(1, 1, "\3"), no_form},
      {frames(), rows_frame(1, 1, "\0\3"s), no_form},
      {checkpoints(), stored_part({Scalar::F64, {0}}, max_rows, "\0"s), too_short},
      {checkpoints(), stored_part({Scalar::I32, {huge}}, 4, "\0"s), too_short},
      {checkpoints(), stored_part({Scalar::F64, {huge, 2}}, 1, "\0"s), no_type},
      {checkpoints(), stored_part({Scalar::F64, {-1, -1}}, 1, std::string(9, '\0')), no_type},
      {checkpoints(), stored_part({Scalar::Str, {1}}, 1, std::string(17, '\0')), no_type},
      {checkpoints(), stored_part({Scalar{200}}, 1, std::string(9, '\0')),
       "error: a record is not in the checkpoint's format"},
      {checkpoints(), stored_entry(0), no_entry},
      {checkpoints(), stored_entry(0) + bytes_of(huge), no_entry},
      {checkpoints(), split_entry(3, ""), no_entry},
      {checkpoints(), split_entry(0, "\1\1\0\0"s + bytes_of(huge)), no_entry},
      {checkpoints(), bytes_of(Stored::Entry) + checkpoint::encode_entry({.failure = "cut"}).substr(0, 9), no_entry},
      {checkpoints(), bytes_of(Stored::Entry) + checkpoint::encode_entry({.split = {.layout = "\1\2\0\0"s}}),
       "error: the journal of this input is damaged; remove the checkpoint folder to start over"},
  };
  for (const Finding& finding : findings) {
    EXPECT_EQ(finding.target.run(finding.input), finding.outcome) << testing::PrintToString(finding.input);
  }
}

TEST(Findings, AnyNumberOfEmptyTextsTravels) {
  for (const std::size_t rows : {1 << 16, (1 << 16) + 1}) {
    const columns::Column texts = columns::Column::make({ir::Scalar::Str}, rows);
    std::uninitialized_fill_n(texts.as<columns::Text>(), rows, columns::Text());
    const columns::Batch batch = worker::unpack(worker::pack({}, {rows, {texts}}));
    ASSERT_EQ(batch.rows, rows);
    EXPECT_EQ(std::memcmp(batch.columns[0].cells.get(), texts.cells.get(), rows * sizeof(columns::Text)), 0);
  }
}

}  // namespace
}  // namespace cleave::fuzz
