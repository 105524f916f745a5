#include <gmock/gmock.h>

#include <set>

#include "runtime/io/connector.hpp"

namespace cleave::io {
namespace {

TEST(Formats, NamesExtensionsAndSchemesAreUnique) {
  std::set<std::string_view> names;
  std::set<std::string_view> extensions;
  for (const Format* const format : all_formats()) {
    for (const std::string_view name : format->info().names) EXPECT_TRUE(names.insert(name).second) << name;
    for (const std::string_view name : format->info().extensions) EXPECT_TRUE(extensions.insert(name).second) << name;
  }
  EXPECT_THAT(names, testing::IsSupersetOf({"csv", "tsv", "jsonl", "json", "lines", "npy", "columns"}));
  std::set<std::string_view> schemes;
  for (const Connector* const connector : all_connectors())
    EXPECT_TRUE(schemes.insert(connector->info().scheme).second);
  EXPECT_THAT(schemes, testing::IsSupersetOf({"", "tcp://", "zmq+tcp://"}));
}

TEST(Formats, ARefusalNamesItsCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"f?format=columns", "no format is named `columns`; there are csv, tsv, jsonl, json, lines"},
      {"f.jsonl?sep=;", "the option `sep` is for the format csv only"},
      {"f.npy?null=NA", "the option `null` is for text formats only"},
      {"f.json?comment=#", "a JSON array has no comments"},
      {"f?seq=1",
       "no option is named `seq` here; there are format, encoding, bad, comment, null, time, zone, live, late, skip, "
       "file, idle, clock, stamp, client, header, sep, quote, escape, decimal, blank"},
      {"tcp://127.0.0.1:1?format=npy", "a socket carries no npy file"},
      {"library://0", "only the C++ library makes such addresses"}};
  for (const auto& refusal : cases) {
    EXPECT_THAT([&] { open_source(refusal.first, {{"x", {ir::Scalar::F64}}}, {}, {}); },
                testing::ThrowsMessage<ProgramError>(testing::HasSubstr(refusal.second)));
  }
}

}  // namespace
}  // namespace cleave::io
