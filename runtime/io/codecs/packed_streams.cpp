#include "runtime/io/codecs/packed_streams.hpp"

#include <fmt/format.h>

#include <utility>

#include "planner/ir/error.hpp"

namespace cleave::io {
namespace {

class PackedStream final : public ByteStream {
 public:
  PackedStream(const Codec& codec, std::unique_ptr<ByteStream> packed, std::string name)
      : codec_(codec), unpacker_(codec.unpacker()), packed_(std::move(packed)), name_(std::move(name)) {}

  std::optional<std::size_t> read(std::span<char> to, Deadline deadline) override {
    flow_.out = to;
    while (true) {
      // Tapes and split devices pad a file with zeros.
      while (between_members_ && !flow_.in.empty() && flow_.in.front() == 0) flow_.in = flow_.in.subspan(1);
      if (fault_.empty() && (!flow_.in.empty() || may_hold_text_)) step();
      if (flow_.out.size() != to.size()) return to.size() - flow_.out.size();
      if (!fault_.empty()) throw RunError(fmt::format("{}: error: {}", name_, fault_));
      if (!flow_.in.empty()) continue;
      const std::optional<std::size_t> got = packed_->read(input_, deadline);
      if (got == 0 && !between_members_) {
        throw RunError(fmt::format("{}: error: the {} data is cut short", name_, codec_.name));
      }
      if (got.value_or(0) == 0) return got;
      flow_.in = std::span(input_).first(*got);
    }
  }

 private:
  void step() try {
    between_members_ = unpacker_->step(flow_);
    may_hold_text_ = !between_members_ && flow_.out.empty();
  } catch (const UnpackError& error) {
    fault_ = error.what();
  }

  static constexpr std::size_t input_bytes = std::size_t{64} << 10;

  const Codec& codec_;
  std::unique_ptr<Unpacker> unpacker_;
  std::unique_ptr<ByteStream> packed_;
  std::string name_;
  std::string input_ = std::string(input_bytes, '\0');
  Flow flow_;
  bool between_members_ = false;
  bool may_hold_text_ = false;  ///< The last step ran out of room.
  std::string fault_;           ///< It is thrown once the text before it has been given.
};

constexpr std::size_t packed_piece_bytes = std::size_t{256} << 10;

/// Gives `take` the packed bytes, piece by piece.
void pack_text(Packer& packer, std::string& text, Flush flush, std::string& room, const auto& take) {
  room.resize(packed_piece_bytes);
  Flow flow{text, {}};
  for (bool done = false; !done;) {
    flow.out = room;
    done = packer.step(flow, flush);
    take(std::string_view(room.data(), room.size() - flow.out.size()));
  }
  text.clear();
}

class PackingOutlet final : public Outlet {
 public:
  PackingOutlet(const Codec& codec, std::unique_ptr<Outlet> packed, bool grows)
      : packer_(codec.packer()), packed_(std::move(packed)), grows_(grows) {}

  void write(std::string_view bytes, const Event& stop) override {
    // Pieces of a fixed size make the packed bytes independent of how the rows arrived.
    while (!bytes.empty()) {
      const std::string_view part = bytes.substr(0, packed_piece_bytes - input_.size());
      input_ += part;
      bytes.remove_prefix(part.size());
      if (input_.size() == packed_piece_bytes) pack(Flush::None, stop);
    }
    if (grows_) pack(Flush::Readable, stop);
  }

  void finish(const Event& stop) override {
    pack(Flush::End, stop);
    packed_->finish(stop);
  }

  void commit() override { packed_->commit(); }

 private:
  void pack(Flush flush, const Event& stop) {
    pack_text(*packer_, input_, flush, room_, [&](std::string_view bytes) { packed_->write(bytes, stop); });
  }

  std::unique_ptr<Packer> packer_;
  std::unique_ptr<Outlet> packed_;
  bool grows_;
  std::string input_;
  std::string room_;
};

}  // namespace

std::unique_ptr<ByteStream> read_packed(const Codec& codec, std::unique_ptr<ByteStream> packed, std::string name) {
  return std::make_unique<PackedStream>(codec, std::move(packed), std::move(name));
}

std::unique_ptr<Outlet> pack_as_named(std::string_view path, std::unique_ptr<Outlet> outlet, bool grows) {
  const Codec* const codec = codec_of(path);
  if (codec == nullptr) return outlet;
  return std::make_unique<PackingOutlet>(*codec, std::move(outlet), grows);
}

std::string pack_member(const Codec& codec, std::string text) {
  std::string member;
  std::string room;
  pack_text(*codec.packer(), text, Flush::End, room, [&](std::string_view bytes) { member += bytes; });
  return member;
}

}  // namespace cleave::io
