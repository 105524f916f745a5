#pragma once

// A checkpoint's parts: batches, each with a label that says whose rows they are. They are a stored format.

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "runtime/spill/budget.hpp"
#include "runtime/spill/piece.hpp"
#include "runtime/state/row_log.hpp"
#include "runtime/worker/messages.hpp"

namespace cleave::worker {

enum class Holder : std::uint8_t {
  Queue,           ///< Rows that the stage has yet to take from that port.
  KeyedState,      ///< From `Saver::keyed_state`.
  ErasedKeys,      ///< From `Saver::erased_keys`.
  BroadcastState,  ///< From `Saver::broadcast_state`.
  Launcher,        ///< What the launcher holds for the stage: text for its sink, or rows that its source dropped.
};

constexpr std::string_view stored_name(Holder value) {
  switch (value) {
    case Holder::Queue: return "queue";
    case Holder::KeyedState: return "keyed_state";
    case Holder::ErasedKeys: return "erased_keys";
    case Holder::BroadcastState: return "broadcast_state";
    case Holder::Launcher: return "launcher";
  }
  return {};
}

struct Label {
  Holder holder = Holder::Queue;
  plan::StageId stage = 0;
  std::size_t port = 0;
  std::uint8_t kind = 0;  ///< Tells apart the tables in which one operator saves a port's state.
  std::size_t member = 0;
  std::uint32_t version = 1;  ///< Of the layout of the operator's state. Each operator counts its own.
  // The program's own names. Unlike a stage's number, they stay the same from one plan to another.
  std::string stream{};              ///< `Stage::stream`.
  std::string step{};                ///< `Stage::title`.
  std::vector<std::string> names{};  ///< Of the columns.
  void serialize(auto& archive) {
    archive(tagged("holder", holder), tagged("stage", stage), tagged("port", port), tagged("kind", kind),
            tagged("member", member), tagged("version", version), tagged("stream", stream), tagged("step", step),
            tagged("names", names));
  }
};

/// What stands before a part's batch.
struct PartHeading {
  Label label{};
  std::vector<columns::Type> types{};
  std::uint64_t rows = 0;
  bool uncombined = false;
  void serialize(auto& archive) {
    archive(tagged("label", label), tagged("types", types), tagged("rows", rows), tagged("uncombined", uncombined));
  }
};

std::string encode_heading(const PartHeading& heading);
std::string pack(const Label& label, const columns::Batch& batch);
/// These two throw a NetworkError if the bytes are not a part.
Label label_of(std::string_view part);
columns::Batch unpack(std::string part);

/// What one shard saves for a checkpoint: copies of the rows that its earlier segments lack, and which of those it
/// keeps.
class Snapshot final : public state::Segments {
 public:
  using PortId = std::pair<plan::StageId, std::size_t>;

  /// What each snapshot of a shard leaves for the next.
  struct History {
    state::SegmentId last = 0;
    std::set<state::SegmentId> kept{};
    std::map<PortId, state::BatchLog> queues{};
  };

  /// A part that waits to be filed, in memory or else in the spill file.
  struct Part {
    std::string bytes{};
    std::shared_ptr<const spill::Extent> spilled{};

    std::string take();
  };

  struct Contents {
    struct Kept {
      std::vector<state::SegmentId> segments;
      std::optional<std::size_t> keys{};
    };
    std::map<state::SegmentId, std::vector<Part>> segments{};  ///< The parts of each new one that has any.
    std::vector<Kept> chains{};
    std::vector<std::string> broadcast{};  ///< Parts that every shard needs, which the launcher keeps.
  };

  /// A *survey*, which saves nothing, and only finds the `copies` and `leads`.
  Snapshot(const plan::Plan& plan, std::size_t member) : plan_(plan), member_(member) {}
  /// Saves a replicated input only for the stages in `copies`, since other shards save the rest.
  Snapshot(const plan::Plan& plan, std::size_t member, std::vector<plan::StageId> copies, History& history,
           spill::Budget& budget)
      : plan_(plan),
        member_(member),
        chosen_(std::move(copies)),
        history_(&history),
        store_(&budget.store()),
        room_(std::max(budget.room(), budget.bytes() / 8)) {}

  /// An operator's state has a `version` and the `names` of its columns. Queued rows get their port's names. They must
  /// own their memory, by which they are known again if they are still there at the next checkpoint.
  void add(Holder holder, plan::StageId stage, std::size_t port, std::uint8_t kind, const columns::Batch& batch,
           std::uint32_t version = 1, std::vector<std::string> names = {});
  /// Queued rows that have been spilled.
  void add_queued(plan::StageId stage, std::size_t port, std::span<const spill::Piece> pieces, spill::PieceLog& log);

  [[nodiscard]] bool is_survey() const { return history_ == nullptr; }
  [[nodiscard]] bool saves(plan::StageId stage, std::size_t port) const;
  /// The same, and counts so many rows as if they were added.
  bool takes(plan::StageId stage, std::size_t port, std::size_t rows);
  [[nodiscard]] std::vector<message::Copy> copies() const;
  /// Only those that keep many rows waiting.
  [[nodiscard]] std::vector<message::Lead> leads() const;
  Contents finish();

  [[nodiscard]] bool holds(state::SegmentId segment) const override { return history_->kept.contains(segment); }
  state::SegmentId open() override;
  [[nodiscard]] std::size_t bytes() const override { return open_bytes_; }
  void close() override { open_.reset(); }
  void keep(std::span<const state::SegmentId> chain, std::optional<std::size_t> keys) override;

 private:
  struct Waiting {
    std::size_t bytes = 0;
    std::string frontier{};
  };

  Part set_aside(std::string bytes);
  void close_loose();
  void note_waiting(plan::StageId stage, std::size_t port, const columns::Batch& batch);
  [[nodiscard]] bool is_copy(plan::StageId stage, std::size_t port) const;

  const plan::Plan& plan_;
  std::size_t member_;
  std::vector<plan::StageId> chosen_;
  History* history_ = nullptr;
  spill::Store* store_ = nullptr;
  std::size_t room_ = 0;  ///< For more parts in memory.
  std::map<plan::StageId, std::uint64_t> copied_rows_;
  std::map<plan::StageId, Waiting> waiting_;  ///< By origin.

  Contents contents_;
  std::optional<state::SegmentId> open_;
  std::size_t open_bytes_ = 0;
  std::map<PortId, std::vector<columns::Batch>> queued_;
  std::vector<Part> loose_;  ///< State that was saved outside any segment.
  std::size_t loose_bytes_ = 0;
};

}  // namespace cleave::worker
