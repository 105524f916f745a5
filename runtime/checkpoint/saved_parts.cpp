#include "runtime/checkpoint/saved_parts.hpp"

#include <fmt/format.h>

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "planner/plan/stored_names.hpp"
#include "runtime/checkpoint/store_folder.hpp"
#include "runtime/checkpoint/stored.hpp"
#include "runtime/worker/checkpoints/restore_filter.hpp"
#include "runtime/worker/checkpoints/state_file.hpp"

namespace cleave::checkpoint {

void SavedParts::visit_parts(const std::function<void(const worker::PartHeading&, worker::RestoredPart)>& visit) const
    try {
  const std::string name = Folder::data_name(head_.number);
  const auto show = [&](worker::RestoredPart part) {
    decode_in(files_.place_of(name), [&] {
      std::string_view bytes = part.bytes;
      const auto heading = transport::decode_tagged_front<worker::PartHeading>(bytes);
      const worker::Label& label = heading.label;
      if (label.stage >= plan_.stages.size() ||
          (label.holder != worker::Holder::Launcher && label.port >= plan_.stages[label.stage].inputs.size())) {
        refuse_record(files_.place_of(name));
      }
      visit(heading, std::move(part));
    });
  };
  DataFileReader own(files_, name);
  while (std::optional<std::string> part = own.next_part(plan_)) show({std::move(*part)});
  worker::ShareReader shared(files_, head_.chains, {});
  while (std::optional<worker::RestoredPart> part = shared.next()) show(std::move(*part));
} catch (const worker::UnreadableState& damage) {
  throw Damaged(damage.place, damage.cause);
}

void SavedParts::visit_headings(const std::function<void(const worker::PartHeading&, std::size_t)>& visit) const {
  visit_parts(
      [&](const worker::PartHeading& heading, worker::RestoredPart part) { visit(heading, part.bytes.size()); });
}

void SavedParts::visit_rows(const std::function<void(const worker::Label&, columns::Batch)>& visit) const {
  worker::RestoreFilter filter(plan_, {});
  visit_parts([&](const worker::PartHeading& heading, worker::RestoredPart part) {
    columns::Batch batch = filter.rows_of(heading.label, std::move(part));
    if (batch.rows != 0) visit(heading.label, std::move(batch));
  });
}

std::optional<Head> read_newest_whole(const io::FileStore& files, const JobFile& job, const Manifest& candidates,
                                      bool committed, const std::function<void(const Head&)>& read) {
  std::vector<Damaged> damages;
  for (const std::uint64_t number : candidates) {
    const std::string name = Folder::data_name(number);
    try {
      DataFileReader reader(files, name);
      reader.skip_parts();
      const Head& head = reader.head();
      if (head.upgraded && head.job != job.checksum) continue;
      const std::size_t outputs = job.outline.outputs.size();
      const auto fits = [&](std::size_t sinks) { return head.fits(job.outline.inputs.size(), sinks); };
      if (head.number != number || head.job != job.checksum || !(fits(outputs) || fits(outputs + 1))) {
        throw Damaged(files.place_of(name), "the file belongs to another checkpoint");
      }
      read(head);
      for (const Damaged& damage : damages) warn(fmt::format("{}; going back to checkpoint {}", damage.reason, number));
      return head;
    } catch (const Damaged& damage) {
      damages.push_back(damage);
    }
  }
  if (!committed) return {};
  throw damages.empty() ? Damaged(job.name, "no checkpoint is of this job") : Damaged(damages.front());
}

}  // namespace cleave::checkpoint
