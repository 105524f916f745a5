#include <sys/fsuid.h>

#include <algorithm>

#include "runtime/io/bindings.hpp"
#include "runtime/io/codecs/packed_streams.hpp"
#include "runtime/io/connectors/file/glob.hpp"
#include "tests/runtime/io/support.hpp"

namespace cleave::io {
namespace {

class Glob : public InFolder {
 protected:
  using Names = std::vector<std::string>;

  static void touch(const Names& paths) {
    for (const std::string& path : paths) {
      std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
      save(path, "n\n1\n");
    }
  }

  const Fields fields = {{"n", {Scalar::I64}}};
};

TEST_F(Glob, TwoStarsReachEveryDepthOnce) {
  const Names all = {"q [1]/1.csv", "q [1]/a/2.csv", "q [1]/a/b/3.csv"};
  touch(all);
  touch({"q 1/4.csv", "q [1]/.hidden/5.csv", "q [1]/a/.6.csv"});
  std::filesystem::create_directory_symlink("..", "q [1]/a/up");
  for (const char* pattern : {"q [1]/**/*.csv", "q [1]/**/**/*.csv", "q [1]/**"}) EXPECT_EQ(files_at(pattern), all);
  EXPECT_EQ(files_at("q [1]/*/2.csv"), Names{all[1]});
  EXPECT_EQ(files_at("q [12]/*"), Names{"q 1/4.csv"});
  EXPECT_EQ(files_at(std::filesystem::absolute("q [1]/?.csv")), Names{std::filesystem::absolute(all[0])});
}

TEST_F(Glob, AFolderThatCannotBeReadIsAnError) {
  using std::filesystem::perms;
  touch({"a/1.csv", "b/1.csv"});
  std::filesystem::permissions(".", perms::all);
  std::filesystem::permissions("a", perms::all);
  std::filesystem::permissions("b", perms::none);
  // Root may read anything, unless it takes on another user for this thread's files.
  const int user = ::setfsuid(65534);
  for (const char* pattern : {"*/*.csv", "*/1.csv", "**/*.csv"}) {
    std::string message;
    try {
      files_at(pattern);
    } catch (const RunError& error) {
      message = error.what();
    }
    EXPECT_EQ(message, "b/: error: cannot look for files in this folder: Permission denied");
  }
  ::setfsuid(user);
  std::filesystem::permissions("b", perms::all);
}

TEST_F(Glob, NumbersInNamesCount) {
  for (const Names& order : {Names{"d.csv", "d02.csv", "d2.csv", "d9.csv", "d10.csv", "e1.csv"},
                             Names{"2024-9-30", "2024-10-1"}, Names{"099.log", "09a.log", "0a0.log"}}) {
    Names files = order;
    std::ranges::sort(files);
    EXPECT_EQ(in_number_order(files), order);
  }
}

TEST_F(Glob, ACursorKeepsTheOrderThatItWasMadeIn) {
  for (const std::string day : {"1", "2", "10"}) save("d" + day, "n\n" + day + "\n");
  EXPECT_EQ(collect(*open_source("d*", fields, {}, wake), fields), "2 1\n2 2\n2 10\n");
  const Mark second = marks.at(1);
  EXPECT_EQ(collect(*open_source("d*", fields, {}, wake, second.cursor), fields, second), "2 10\n");
  EXPECT_EQ(collect(*open_source("d*", fields, {}, wake, Cursor::numbered(1, 0)), fields), "2 10\n2 2\n");
}

TEST_F(Glob, AJobsOutputIsNotItsInput) {
  touch({"day.csv", "done.csv", "parts/part-00000.csv"});
  const auto refusal = [](const Bindings& bindings) -> std::string {
    try {
      protect_inputs(bindings);
      return "none";
    } catch (const ProgramError& error) {
      return without_hint(error.what());
    }
  };
  const std::string cause = ": error: this is an output of the job, but its input ";
  EXPECT_EQ(refusal({{"d*.csv"}, {"./done.csv"}}), "done.csv" + cause + "d*.csv matches it too");
  EXPECT_EQ(refusal({{"d*.csv"}, {"o.csv"}, "done.csv"}), "done.csv" + cause + "d*.csv matches it too");
  EXPECT_EQ(refusal({{"**/*.csv"}, {"parts/"}}), "parts/part-00000.csv" + cause + "**/*.csv matches it too");
  EXPECT_EQ(refusal({{"da*.csv"}, {"done.csv"}}), "none");
}

TEST_F(Glob, GzipMayBePaddedWithZeros) {
  const std::string zeros(100'000, '\0');
  save("f.gz", pack_member(gzip_codec, "n\n1\n") + zeros + pack_member(gzip_codec, "2\n") + zeros);
  EXPECT_EQ(collect(*open_source("f.gz", fields, {}, wake), fields), "2 1\n3 2\n");
}

}  // namespace
}  // namespace cleave::io
