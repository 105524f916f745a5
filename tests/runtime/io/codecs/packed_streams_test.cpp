#include "runtime/io/codecs/packed_streams.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <utility>

#include "planner/ir/error.hpp"

namespace cleave::io {
namespace {

using namespace std::string_literals;

class TrickleStream final : public ByteStream {
 public:
  TrickleStream(std::string bytes, std::size_t step) : bytes_(std::move(bytes)), step_(step) {}

  std::optional<std::size_t> read(std::span<char> to, Deadline /*deadline*/) override {
    const std::size_t got = bytes_.copy(to.data(), std::min(to.size(), step_), at_);
    at_ += got;
    return got;
  }

 private:
  std::string bytes_;
  std::size_t step_;
  std::size_t at_ = 0;
};

class KeepingOutlet final : public Outlet {
 public:
  explicit KeepingOutlet(std::string& bytes) : bytes_(bytes) {}
  void write(std::string_view bytes, const Event& /*stop*/) override { bytes_ += bytes; }
  void finish(const Event& /*stop*/) override {}

 private:
  std::string& bytes_;
};

/// The text, and then any error.
std::string unpacked(const Codec& codec, const std::string& bytes, std::size_t step = SIZE_MAX,
                     std::size_t room = 4096) {
  const auto stream = read_packed(codec, std::make_unique<TrickleStream>(bytes, step), "f");
  std::string text;
  std::string piece(room, '\0');
  try {
    while (const std::size_t got = stream->read(piece, {}).value()) text.append(piece, 0, got);
  } catch (const RunError& error) {
    text += error.what();
  }
  return text;
}

std::string numbered_lines(std::size_t bytes) {
  std::mt19937 random(1);
  std::string text;
  while (text.size() < bytes) text += std::to_string(random() % 5000) + "\n";
  return text;
}

class Codecs : public testing::TestWithParam<const Codec*> {
 protected:
  const Codec& codec = *GetParam();
  const std::string path = "f" + std::string(codec.extension);
  const Event never;
};

TEST_P(Codecs, MembersFollowOneAnotherHoweverTheyArrive) {
  const std::string text = numbered_lines(70'000);
  const std::string bytes =
      pack_member(codec, "a\n") + pack_member(codec, "") + std::string(8, '\0') + pack_member(codec, text);
  for (const std::size_t step : {1, 7, 1 << 20}) {
    for (const std::size_t room : {5, 1 << 20}) EXPECT_TRUE(unpacked(codec, bytes, step, room) == "a\n" + text) << step;
  }
}

TEST_P(Codecs, EveryCutIsAnError) {
  const std::string bytes = pack_member(codec, numbered_lines(300));
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT(unpacked(codec, bytes.substr(0, size)),
                testing::EndsWith("f: error: the " + std::string(codec.name) + " data is cut short"));
  }
}

TEST_P(Codecs, NoChangedByteChangesTheTextUnnoticed) {
  const std::string text = numbered_lines(300);
  const std::string bytes = pack_member(codec, text);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] ^= 0x10;
    EXPECT_THAT(unpacked(codec, damaged), testing::AnyOf(testing::Eq(text), testing::HasSubstr("f: error: "))) << at;
  }
  EXPECT_THAT(unpacked(codec, bytes + "some other text, long enough"),
              testing::StartsWith(text + "f: error: this is not "));
}

TEST_P(Codecs, TheBytesDoNotDependOnTheWrites) {
  const std::string text = numbered_lines(600'000);
  const auto packed = [&](std::size_t step) {
    std::string bytes;
    const auto outlet = pack_as_named(path, std::make_unique<KeepingOutlet>(bytes), false);
    for (std::size_t at = 0; at < text.size(); at += step)
      outlet->write(std::string_view(text).substr(at, step), never);
    outlet->finish(never);
    return bytes;
  };
  const std::string bytes = packed(text.size());
  EXPECT_TRUE(bytes == packed(999));
  EXPECT_TRUE(unpacked(codec, bytes) == text);
}

TEST_P(Codecs, AGrowingFileIsReadableAfterEachWrite) {
  std::string bytes;
  std::string text;
  const auto outlet = pack_as_named(path, std::make_unique<KeepingOutlet>(bytes), true);
  for (const std::string& rows : {"a\n"s, ""s, numbered_lines(5000), "b\n"s}) {
    outlet->write(rows, never);
    EXPECT_THAT(unpacked(codec, bytes), testing::StartsWith(text += rows));
  }
  outlet->finish(never);
  EXPECT_EQ(unpacked(codec, bytes), text);
}

INSTANTIATE_TEST_SUITE_P(Each, Codecs, testing::Values(&gzip_codec, &zstd_codec, &bzip2_codec, &xz_codec),
                         [](const auto& tried) { return std::string(tried.param->name); });

TEST(PackedStreams, AGzipHeaderMayHaveFieldsAndArriveInPieces) {
  const std::string member = pack_member(gzip_codec, "a\n");
  const std::string bytes = "\x1f\x8b\x08\x1c\0\0\0\0\0\x03\x03\0xyzname\0comment\0"s + member.substr(10);
  for (std::size_t step = 1; step < 30; ++step) EXPECT_EQ(unpacked(gzip_codec, bytes + bytes, step), "a\na\n") << step;
}

TEST(PackedStreams, AHugeWindowIsRefused) {
  EXPECT_EQ(unpacked(zstd_codec, "\x28\xb5\x2f\xfd\0\xa0\x09\0\0a"s),
            "f: error: this zstd data needs a window of more than 128 MiB; pipe it through `zstd -dc --long=31`");
}

}  // namespace
}  // namespace cleave::io
