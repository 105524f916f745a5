#include "runtime/checkpoint/upgrade/rewriting.hpp"

#include <map>
#include <utility>

#include "runtime/worker/checkpoints/filing.hpp"

namespace cleave::checkpoint::upgrade {
namespace {

constexpr std::size_t most_held_bytes = std::size_t{64} << 20;

/// Gives each member one chain, whose rows all count.
class ChainWriter {
 public:
  ChainWriter(const plan::Plan& plan, const io::FileStore& files) : plan_(plan), files_(files) {}

  void add(const worker::Label& label, std::string part) {
    const plan::Stage& source = plan_.stages[plan_.stages[label.stage].inputs.at(label.port).stage];
    held_bytes_ += part.size();
    members_[{source.location, label.member}].parts.push_back(std::move(part));
    if (held_bytes_ >= most_held_bytes) flush();
  }

  std::vector<worker::Chain> finish() {
    flush();
    std::vector<worker::Chain> chains;
    chains.reserve(members_.size());
    for (auto& [place, member] : members_) chains.push_back({place.first, place.second, {}, std::move(member.files)});
    return chains;
  }

  void discard() const { files_.remove(written_); }

 private:
  struct Member {
    std::vector<std::string> parts;
    std::vector<worker::StateFile> files;
  };

  void flush() {
    for (auto& [place, member] : members_) {
      if (member.parts.empty()) continue;
      const std::string& name = written_.emplace_back(worker::state_file_name(attempt_, 0, written_.size()));
      worker::EncodedFile file =
          worker::encode_state_file(name, worker::file_parts(plan_, {}, std::exchange(member.parts, {})));
      files_.put(name, file.bytes);
      member.files.push_back(std::move(file.listing));
    }
    held_bytes_ = 0;
  }

  const plan::Plan& plan_;
  const io::FileStore& files_;
  std::string attempt_ = worker::new_attempt_name();
  std::map<std::pair<std::size_t, std::size_t>, Member> members_;  ///< By location and member.
  std::size_t held_bytes_ = 0;
  std::vector<std::string> written_;
};

}  // namespace

RewrittenState rewrite_state(const SavedParts& saved, const Takeover& takeover, const plan::Plan& plan,
                             const io::FileStore& files) {
  RewrittenState state;
  ChainWriter writer(plan, files);
  try {
    saved.visit_rows([&](const worker::Label& old, columns::Batch batch) {
      const Conversion* const conversion = takeover.conversion_of(Takeover::id_of(old, batch.uncombined));
      if (conversion == nullptr) return;
      worker::Label label = conversion->label();
      const bool is_own = label.holder == worker::Holder::Launcher || label.holder == worker::Holder::BroadcastState;
      for (const auto& [member, rows] : conversion->apply(std::move(batch), old.member)) {
        label.member = member;
        is_own ? state.own_parts.push_back(worker::pack(label, rows)) : writer.add(label, worker::pack(label, rows));
      }
    });
    state.chains = writer.finish();
  } catch (const RunError&) {
    writer.discard();
    throw;
  }
  return state;
}

}  // namespace cleave::checkpoint::upgrade
