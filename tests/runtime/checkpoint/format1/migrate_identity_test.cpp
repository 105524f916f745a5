#include "runtime/checkpoint/format1/migrate.hpp"
#include "tests/runtime/checkpoint/support.hpp"
#include "transport/tagged.hpp"
#include "transport/wire.hpp"

namespace cleave::checkpoint {
namespace {

std::string format1_identity(const std::vector<std::pair<std::string, std::string>>& sentences) {
  std::string record = transport::encode(std::uint64_t{sentences.size()});
  for (const auto& [subject, value] : sentences) record += transport::encode(subject) + transport::encode(value);
  return record;
}

TEST_F(CheckpointStoreTest, EachSentenceOfFormat1BecomesTheFactThatIsRecordedToday) {
  save("in2.csv", "n\n");
  save("twice.so", "code");
  plan.externs = {{.name = "twice", .library = "./twice.so"}, {.name = "cbrt", .library = "libm.so.6"}};
  plan.inputs.push_back({"more", plan.inputs[0].fields});
  plan.inputs.push_back({"one", plan.inputs[0].fields});
  bindings = {{"in*.csv?bad=skip", "tcp://127.0.0.1:1?format=csv", "in.csv"}, {"-"}, "rejects"};
  const auto hashed = [](std::string_view bytes) {
    return fmt::format("{} bytes with hash {:016x}", bytes.size(), checksum(bytes));
  };
  const Identity migrated = format1::migrate_identity(format1_identity({
      {"the program", hashed("the text")},
      {"the choice of settings", "`--set N=`a file` --unsorted`"},
      {"`--rejects`", "a file"},
      {"the number of members of `main`", "1"},
      {"the library of `twice`", hashed("code")},
      {"the library of `cbrt`", "libm.so.6"},
      {"input `rows`", "2 files"},
      {"the format of file 1 of input `rows`", "csv?bad=skip"},
      {"the data of file 1 of input `rows`", hashed("n\n1\n2\n")},
      {"the format of file 2 of input `rows`", "csv?bad=skip"},
      {"the data of file 2 of input `rows`", hashed("n\n")},
      {"input `more`", "a socket"},
      {"the format of input `more`", "csv"},
      {"input `one`", "1 file"},
      {"the format of input `one`", "csv"},
      {"the data of input `one`", hashed("n\n1\n2\n")},
      {"output `totals`", "a stream"},
      {"the format of output `totals`", "csv"},
  }));
  Identity today = identify(plan, bindings, {.folder = "", .settings = {"--set N=`a file`", "--unsorted"}});
  EXPECT_EQ(difference(migrated, today), std::nullopt);
  std::erase_if(today, [](const Fact& fact) { return fact.key.subject == Subject::Failures; });
  EXPECT_EQ(transport::encode_tagged(migrated), transport::encode_tagged(today));
  EXPECT_THROW(format1::migrate_identity(format1_identity({{"the weather", "fine"}})), transport::NetworkError);
}

}  // namespace
}  // namespace cleave::checkpoint
