#include "runtime/checkpoint/inputs/input_hashes.hpp"
#include "runtime/io/connectors/file/glob.hpp"
#include "tests/runtime/io/support.hpp"

namespace cleave::checkpoint {
namespace {

using GlobHashes = io::InFolder;

TEST_F(GlobHashes, FollowTheOrderOfTheCursor) {
  const std::pair<std::uint64_t, std::string> cases[] = {{1, "d10"}, {io::cursor_by_number + 1, "d2"}};
  for (const auto& [second_file, second_name] : cases) {
    for (const std::string changed : {"d2", "d10"}) {
      for (const char* name : {"d1", "d2", "d10"}) save(name, "n\n1\n");
      const std::vector<Prefix> read = InputHashes("d*").advance_to(io::Cursor::numbered(second_file, 4), {});
      save(changed, "n\n2\n");
      EXPECT_EQ(InputHashes("d*").find_changed(read).value_or(""), changed == second_name ? changed : "");
    }
  }
}

}  // namespace
}  // namespace cleave::checkpoint
