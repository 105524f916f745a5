#include "runtime/io/parser.hpp"
#include "tests/runtime/io/live.hpp"

namespace cleave::io {
namespace {

class JointParsing : public Live {
 protected:
  /// A split from a client for each text.
  std::vector<Split> requests(const std::string& options, const std::vector<std::string>& texts) {
    const auto source = open_source(tcp + "?client=b&bad=skip" + options, fields, {}, wake);
    std::vector<Split> splits;
    for (const std::string& text : texts) {
      const Descriptor sender = client(text);
      Split split = next(*source);
      while (!split.has_rows()) split = next(*source);
      splits.push_back(std::move(split));
    }
    return splits;
  }
};

TEST_F(JointParsing, EachRowHasItsOwnClient) {
  const std::vector<Split> splits = requests("&header=no", {"x\ny\n", "z\n", "u\nv\nw\n"});
  ASSERT_EQ(Parser::count_joinable(splits), 3U);
  const Parser::Joint joint = Parser(fields).parse_jointly(splits, 100).value();
  EXPECT_EQ(joint.lines, (std::vector<std::int64_t>{2, 1, 3}));
  const columns::Batch& batch = joint.parsed.batches.at(0);
  const std::vector<std::size_t> owners{0, 0, 1, 2, 2, 2};
  ASSERT_EQ(batch.rows, owners.size());
  for (std::size_t row = 0; row < batch.rows; ++row) {
    EXPECT_EQ(batch.columns[1].as<std::int64_t>()[row], static_cast<std::int64_t>(splits[owners[row]].arrival.sender));
  }
  EXPECT_LT(splits[0].arrival.sender, splits[1].arrival.sender);
}

TEST_F(JointParsing, NoRecordHasTheTextOfTwoClients) {
  EXPECT_FALSE(Parser(fields).parse_jointly(requests("&format=jsonl", {"{\"a\":\n", "\"x\"}\n"}), 0));
  EXPECT_FALSE(Parser(fields).parse_jointly(requests("&header=no", {"\"x\ny\"\n", "z\n"}), 0));
}

TEST_F(JointParsing, ClientsWithOtherHeadersStayApart) {
  EXPECT_EQ(Parser::count_joinable(requests("", {"a\nx\n", "a\ny\n", "c,a\n1,z\n"})), 2U);
}

}  // namespace
}  // namespace cleave::io
