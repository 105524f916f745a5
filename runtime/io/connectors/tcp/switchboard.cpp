#include "runtime/io/connectors/tcp/switchboard.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/io/replies.hpp"
#include "runtime/io/text/lines.hpp"

namespace cleave::io {
namespace {

/// A port belongs to the whole process, and so does this.
struct OpenSwitchboards {
  std::mutex mutex;
  std::map<std::string, std::weak_ptr<Switchboard>> by_target;
};

OpenSwitchboards& open_switchboards() {
  // Never freed, since a job may outlast `main`.
  static auto* const all = new OpenSwitchboards;
  return *all;
}

}  // namespace

std::shared_ptr<Switchboard> Switchboard::open(const std::string& target, bool direct) {
  OpenSwitchboards& all = open_switchboards();
  const std::lock_guard lock(all.mutex);
  std::erase_if(all.by_target, [](const auto& entry) { return entry.second.expired(); });
  auto made = std::make_shared<Switchboard>(direct);
  if (!all.by_target.emplace(target, made).second) {
    throw RunError(target + ": error: the port is in use; choose another, or stop the job that listens there");
  }
  return made;
}

std::shared_ptr<Switchboard> Switchboard::find(const std::string& target) {
  OpenSwitchboards& all = open_switchboards();
  const std::lock_guard lock(all.mutex);
  const auto found = all.by_target.find(target);
  return found == all.by_target.end() ? nullptr : found->second.lock();
}

Recipient* Switchboard::recipient_of(std::int64_t client) {
  const auto found = recipients_.find(client);
  return found == recipients_.end() ? nullptr : &found->second;
}

void Switchboard::settle(Recipient& recipient) {
  const bool is_done = direct_ && recipient.read_until() && recipient.is_answered() && !recipient.has_unsent();
  if (recipient.is_gone() || (is_done && recipient.connection().has_ended)) return remove(recipient);
  recipient.pace(followed_);
}

void Switchboard::remove(Recipient& recipient) {
  dropped_ += recipient.lost_replies();
  const std::int64_t client = recipient.connection().number;
  recipients_.erase(client);
}

void Switchboard::join(const std::shared_ptr<Connection>& connection) {
  const std::lock_guard lock(mutex_);
  if (!deadline_) recipients_.try_emplace(connection->number, connection, writer_);
}

void Switchboard::pace(const Connection& connection) {
  if (!direct_ || connection.accepted_line - connection.passed_line <= Recipient::window_lines) return;
  const std::lock_guard lock(mutex_);
  if (Recipient* const recipient = recipient_of(connection.number)) settle(*recipient);
}

void Switchboard::leave(const Connection& connection, bool failed) {
  const std::lock_guard lock(mutex_);
  Recipient* const recipient = recipient_of(connection.number);
  if (recipient == nullptr) return;
  recipient->stop_reading();
  if (failed) recipient->note_failure();
  settle(*recipient);
}

bool Switchboard::make_room() {
  const std::lock_guard lock(mutex_);
  if (direct_ || recipients_.empty()) return recipients_.empty();
  Recipient* oldest = nullptr;
  // The replies to its own last requests are most likely out by then.
  auto since = Recipient::Clock::now() - std::chrono::seconds(1);
  for (auto& [client, recipient] : recipients_) {
    if (recipient.has_unsent() || recipient.read_until().value_or(since) >= since) continue;
    oldest = &recipient;
    since = recipient.read_until().value();
  }
  if (oldest != nullptr) remove(*oldest);
  return oldest != nullptr;
}

void Switchboard::follow_from(std::int64_t split) {
  const std::lock_guard lock(mutex_);
  followed_ = true;
  // Their requests are dealt again, and perhaps in other splits.
  for (std::deque<Dealt>* const list : {&unpassed_, &unanswered_}) {
    std::erase_if(*list, [&](const Dealt& dealt) { return dealt.split >= split; });
  }
}

void Switchboard::note_dealt(std::int64_t split, std::span<const Split> sections) {
  const std::lock_guard lock(mutex_);
  for (const Split& section : sections) {
    if (!section.has_rows()) continue;
    const auto client = static_cast<std::int64_t>(section.arrival.sender);
    unpassed_.push_back({split, client, section.first_line.value() + count_line_breaks(section.bytes)});
  }
}

void Switchboard::note_passed(std::int64_t split) {
  const std::lock_guard lock(mutex_);
  for (; !unpassed_.empty() && unpassed_.front().split < split; unpassed_.pop_front()) {
    const Dealt& dealt = unpassed_.front();
    Recipient* const recipient = recipient_of(dealt.client);
    if (recipient == nullptr) continue;
    unanswered_.push_back(dealt);
    if (dealt.line > recipient->connection().passed_line) recipient->connection().passed_line = dealt.line;
    settle(*recipient);
  }
}

void Switchboard::note_answered(std::int64_t split) {
  const std::lock_guard lock(mutex_);
  for (; !unanswered_.empty() && unanswered_.front().split < split; unanswered_.pop_front()) {
    Recipient* const recipient = recipient_of(unanswered_.front().client);
    if (recipient == nullptr) continue;
    recipient->note_answered(unanswered_.front().line);
    settle(*recipient);
  }
}

void Switchboard::send(std::string_view header, std::string_view replies) {
  const std::lock_guard lock(mutex_);
  written_.clear();
  std::int64_t client = no_client;
  Recipient* recipient = nullptr;
  while (const std::optional<Reply> reply = take_reply(replies)) {
    if (std::exchange(client, reply->client) != reply->client) recipient = recipient_of(client);
    if (recipient == nullptr || recipient->is_gone()) {
      ++dropped_;
    } else if (recipient->add(header, reply->row)) {
      written_.push_back(recipient);
    }
  }
  ensure(replies.empty(), "a sink is given whole replies");
  for (Recipient* const one : written_) {
    one->send();
    settle(*one);
  }
}

void Switchboard::close(std::chrono::milliseconds longest) {
  const std::lock_guard lock(mutex_);
  const auto deadline = Recipient::Clock::now() + longest;
  deadline_ = std::min(deadline_.value_or(deadline), deadline);
  writer_.interrupt();
}

void Switchboard::tend() {
  constexpr std::chrono::milliseconds glance(5);
  for (std::optional<std::chrono::milliseconds> longest;;) {
    const std::span<const epoll_event> ready = writer_.wait(longest);
    const std::lock_guard lock(mutex_);
    for (const epoll_event& event : ready) {
      Recipient* const recipient = recipient_of(Poller::key_of(event));
      if (recipient == nullptr) continue;
      if ((event.events & (EPOLLERR | EPOLLHUP)) != 0) recipient->note_failure();
      recipient->send();
      settle(*recipient);
    }
    if (!deadline_) continue;
    if (!see_off()) return;
    longest = glance;
  }
}

bool Switchboard::see_off() {
  const bool is_late = Recipient::Clock::now() >= deadline_.value();
  for (auto next = recipients_.begin(); next != recipients_.end();) {
    Recipient& recipient = (next++)->second;
    if (recipient.see_off() || is_late) remove(recipient);
  }
  return !recipients_.empty();
}

}  // namespace cleave::io
