#include "runtime/io/connectors/kafka/client.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <tuple>
#include <utility>

#include "planner/ir/error.hpp"

namespace cleave::io::kafka {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using std::chrono::steady_clock;
using Settings = std::vector<std::pair<std::string, std::string>>;

/// `config=` may change these.
Settings usual_settings(Client::Role role) {
  Settings settings{{"client.id", "cleave"}, {"reconnect.backoff.max.ms", "2000"}};
  if (role == Client::Role::Producer) {
    // The hash of the Java client, so that a key goes to the partition in which others put it.
    settings.emplace_back("partitioner", "murmur2");
    return settings;
  }
  settings.emplace_back("topic.metadata.refresh.interval.ms", "10000");
  // A broker gets one fetch at a time, so one that waits for new messages holds up the partitions that have old ones.
  settings.emplace_back("fetch.wait.max.ms", role == Client::Role::Follower ? "20" : "1");
  settings.emplace_back("fetch.error.backoff.ms", "100");
  return settings;
}

/// What the job's promises rest on.
Settings fixed_settings(Client::Role role) {
  if (role == Client::Role::Producer) {
    return {
        {"enable.idempotence", "true"}, {"enable.gapless.guarantee", "true"}, {"delivery.report.only.error", "true"}};
  }
  Settings settings{{"auto.offset.reset", "error"},
                    {"enable.partition.eof", "true"},
                    {"enable.auto.commit", "false"},
                    {"auto.commit.enable", "false"},
                    {"enable.auto.offset.store", "false"},
                    {"queued.min.messages", std::to_string(Client::queued_messages)},
                    {"queued.max.messages.kbytes", std::to_string(Client::queued_bytes >> 10)}};
  if (role == Client::Role::Auditor) settings.emplace_back("isolation.level", "read_uncommitted");
  return settings;
}

/// A file that other programs use too may have these.
bool is_left_out(const Property& property) {
  static constexpr auto names =
      std::to_array<std::string_view>({"bootstrap.servers", "metadata.broker.list", "group.id", "transactional.id"});
  return std::ranges::count(names, property.name) != 0;
}

bool is_secret(const Property& property) {
  const auto has = [&](std::string_view word) { return property.name.find(word) != std::string::npos; };
  return !property.value.empty() && (has("password") || has("secret") || has(".pem") || has(".config"));
}

Owned<rd_kafka_topic_partition_list_t> new_list(std::size_t size) {
  return {rd().rd_kafka_topic_partition_list_new(static_cast<int>(size)), rd().rd_kafka_topic_partition_list_destroy};
}

Owned<rd_kafka_topic_partition_list_t> list_at(const std::string& topic, std::size_t partitions, std::int64_t time) {
  auto list = new_list(partitions);
  for (std::int32_t partition = 0; std::cmp_less(partition, partitions); ++partition) {
    rd().rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = time;
  }
  return list;
}

}  // namespace

bool is_passing(rd_kafka_resp_err_t error) {
  static constexpr std::array passing{RD_KAFKA_RESP_ERR__TRANSPORT,
                                      RD_KAFKA_RESP_ERR__TIMED_OUT,
                                      RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE,
                                      RD_KAFKA_RESP_ERR__RESOLVE,
                                      RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN,
                                      RD_KAFKA_RESP_ERR__AUTHENTICATION,
                                      RD_KAFKA_RESP_ERR__SSL,
                                      RD_KAFKA_RESP_ERR__WAIT_CACHE,
                                      RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE,
                                      RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION,
                                      RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT,
                                      RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE,
                                      RD_KAFKA_RESP_ERR_REPLICA_NOT_AVAILABLE,
                                      RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION,
                                      RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR,
                                      RD_KAFKA_RESP_ERR_FENCED_LEADER_EPOCH,
                                      RD_KAFKA_RESP_ERR_UNKNOWN_LEADER_EPOCH,
                                      RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE};
  return std::ranges::count(passing, error) != 0;
}

Client::Client(const Address& address, Role role)
    : address_(address),
      place_(address),
      properties_(properties_of(address)),
      topic_patience_(role == Role::Producer ? 1s : 0s) {
  Owned<rd_kafka_conf_t> conf(rd().rd_kafka_conf_new(), rd().rd_kafka_conf_destroy);
  configure(conf.get(), role);
  rd().rd_kafka_conf_set_opaque(conf.get(), this);
  rd().rd_kafka_conf_set_log_cb(conf.get(), [](const rd_kafka_t*, int, const char*, const char*) {});
  rd().rd_kafka_conf_set_error_cb(conf.get(), [](rd_kafka_t*, int error, const char* reason, void* self) {
    static_cast<Client*>(self)->note_error(static_cast<rd_kafka_resp_err_t>(error), reason);
  });
  rd().rd_kafka_conf_set_dr_msg_cb(conf.get(), [](rd_kafka_t*, const rd_kafka_message_t* message, void* self) {
    // A fatal error purges the messages behind the one that met it.
    const bool purged =
        message->err == RD_KAFKA_RESP_ERR__PURGE_QUEUE || message->err == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
    rd_kafka_resp_err_t& first = static_cast<Client*>(self)->undelivered_;
    if (!purged && first == RD_KAFKA_RESP_ERR_NO_ERROR) first = message->err;
  });
  std::array<char, 512> reason{};
  const rd_kafka_type_t type = role == Role::Producer ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER;
  handle_.reset(rd().rd_kafka_new(type, conf.get(), reason.data(), reason.size()));
  if (!handle_) fail(fmt::format("librdkafka does not take these settings: {}", concealed(reason.data())));
  std::ignore = conf.release();
  topic_.reset(rd().rd_kafka_topic_new(handle(), place_.name.c_str(), nullptr));
  if (!topic_)
    fail(fmt::format("librdkafka does not take these settings: {}", rd().rd_kafka_err2str(rd().rd_kafka_last_error())));
}

void Client::configure(rd_kafka_conf_t* conf, Role role) {
  const auto set = [conf](const std::string& name, const std::string& value) {
    std::array<char, 512> unshown{};
    return rd().rd_kafka_conf_set(conf, name.c_str(), value.c_str(), unshown.data(), unshown.size());
  };
  const auto set_own = [&](const Settings& settings) {
    for (const auto& [name, value] : settings) {
      if (set(name, value) != RD_KAFKA_CONF_OK) fail(fmt::format("this librdkafka does not take `{}`", name));
    }
  };
  set_own(usual_settings(role));
  for (const Property& property : properties_) {
    if (is_left_out(property)) continue;
    std::string value = property.value;
    if (property.contents) {
      const Descriptor& file = files_.emplace_back(::memfd_create("cleave-kafka", MFD_CLOEXEC));
      if (!file) fail_system(value, "copy");
      write_at(file, value, *property.contents, 0);
      value = fmt::format("/proc/self/fd/{}", file.get());
    }
    const rd_kafka_conf_res_t result = set(property.name, value);
    if (result == RD_KAFKA_CONF_OK) continue;
    // What is no name of a setting may be part of a secret.
    throw ProgramError(fmt::format("{}:{}: error: {}; `kcat -X list` lists librdkafka's settings",
                                   address_.option("config").value(), property.line,
                                   result == RD_KAFKA_CONF_UNKNOWN
                                       ? "no setting has this name"
                                       : "`" + property.name + "` does not take this value"));
  }
  set_own(fixed_settings(role));
  set_own({{"bootstrap.servers", place_.brokers}});
}

milliseconds Client::span(const char* setting) const {
  std::array<char, 32> text{};
  std::size_t size = text.size();
  rd().rd_kafka_conf_get(rd().rd_kafka_conf(handle()), setting, text.data(), &size);
  return milliseconds(std::strtoll(text.data(), nullptr, 10));
}

void Client::note_error(rd_kafka_resp_err_t error, const char* reason) {
  if (error == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
    if (!cut_off_since_) cut_off_since_ = steady_clock::now();
    return;
  }
  trouble_ = concealed(reason);
  if (error == RD_KAFKA_RESP_ERR__AUTHENTICATION) {
    // A broker that goes down in the middle of a login is reported with the same code.
    const bool dropped = trouble_.find(rd().rd_kafka_err2str(RD_KAFKA_RESP_ERR__TRANSPORT)) != std::string::npos;
    if (!dropped)
      refusal_ = fmt::format("the broker refuses the login: {}; check the `sasl.` settings in `config=`", trouble_);
  } else if (error == RD_KAFKA_RESP_ERR__FATAL) {
    std::array<char, 512> cause{};
    rd().rd_kafka_fatal_error(handle(), cause.data(), cause.size());
    refusal_ = fmt::format("librdkafka cannot go on: {}", concealed(cause.data()));
  }
}

void Client::check(milliseconds patience) {
  rd().rd_kafka_poll(handle(), static_cast<int>(patience.count()));
  if (undelivered_ != RD_KAFKA_RESP_ERR_NO_ERROR) fail_with(undelivered_);
  if (!refusal_.empty()) fail(refusal_);
}

std::string Client::concealed(std::string_view said) const {
  std::string text(said);
  for (const Property& property : properties_) {
    if (!is_secret(property)) continue;
    for (std::size_t at = text.find(property.value); at != std::string::npos; at = text.find(property.value, at + 3)) {
      text.replace(at, property.value.size(), "...");
    }
  }
  return text;
}

void Client::fail(std::string_view cause) const {
  throw RunError(fmt::format("{}: error: {}", address_.target(), cause));
}

void Client::fail_with(rd_kafka_resp_err_t error) const {
  switch (error) {
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
      fail(fmt::format("the brokers have no topic `{}`; create it, or check its name with `kcat -L`", place_.name));
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
      fail("the brokers deny access to the topic; grant it, or log in as another user with `config=`");
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
      fail(
          "the broker refuses a message as too large; raise the topic's `max.message.bytes`, or lower `batch.size` in "
          "`config=`");
    case RD_KAFKA_RESP_ERR__MSG_TIMED_OUT:
      fail(fmt::format("no broker took a row within `message.timeout.ms`: {}", trouble()));
    default: fail(rd().rd_kafka_err2str(error));
  }
}

template <class Attempt>
auto Client::insist(Attempt attempt) {
  // A name may stand for several addresses, each of which is tried in its turn.
  constexpr milliseconds refused_patience = 1500ms;
  constexpr milliseconds silent_patience = 15s;
  const steady_clock::time_point start = steady_clock::now();
  for (milliseconds patience = 250ms;; patience = is_cut_off() ? patience : std::min<milliseconds>(2 * patience, 4s)) {
    if (auto answer = attempt(patience)) return *std::move(answer);
    check(20ms);
    const steady_clock::time_point now = steady_clock::now();
    if (lacks_topic_ && now - start >= topic_patience_) fail_with(RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART);
    if (now - start < silent_patience && (!cut_off_since_ || now - std::max(start, *cut_off_since_) < refused_patience))
      continue;
    fail(fmt::format("cannot reach a broker: {}; check the address, and any TLS or SASL settings in `config=`",
                     trouble()));
  }
}

std::optional<std::size_t> Client::try_count_partitions(milliseconds patience) {
  const struct rd_kafka_metadata* answer = nullptr;
  rd_kafka_resp_err_t error = rd().rd_kafka_metadata(handle(), 0, topic(), &answer, static_cast<int>(patience.count()));
  const Owned<const struct rd_kafka_metadata> metadata(answer, rd().rd_kafka_metadata_destroy);
  if (metadata) {
    note_answer();
    lacks_topic_ = false;
    error = metadata->topic_cnt == 1 ? metadata->topics->err : RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR && metadata->topics->partition_cnt > 0)
      return metadata->topics->partition_cnt;
    trouble_ = "the topic has no leader";
  }
  // A broker that has just started may not know of the topic yet, and neither does one that is creating it.
  lacks_topic_ = error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR && !lacks_topic_ && !is_passing(error)) fail_with(error);
  return {};
}

std::size_t Client::count_partitions() {
  return insist([this](milliseconds patience) { return try_count_partitions(patience); });
}

std::optional<Offsets> Client::try_find_offsets(std::size_t partitions, std::int64_t time, milliseconds patience) {
  const auto list = list_at(place_.name, partitions, time);
  rd_kafka_resp_err_t error = rd().rd_kafka_offsets_for_times(handle(), list.get(), static_cast<int>(patience.count()));
  Offsets offsets(partitions);
  for (const rd_kafka_topic_partition_t& found : std::span(list->elems, partitions)) {
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) error = found.err;
    offsets.at(static_cast<std::size_t>(found.partition)) = found.offset;
  }
  const bool lacks_end = time < 0 && std::ranges::min(offsets) < 0;
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR && !lacks_end) return offsets;
  // The leaders may have changed, and a new one may not know its partition yet.
  const bool is_stale =
      error == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART || error == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION;
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR && !is_stale && !is_passing(error)) fail_with(error);
  try_count_partitions(patience);
  return {};
}

Offsets Client::find_offsets(std::size_t partitions, std::int64_t time) {
  return insist([&](milliseconds patience) { return try_find_offsets(partitions, time, patience); });
}

Offsets Client::peek_ends(std::size_t partitions, milliseconds patience) const {
  const auto list = list_at(place_.name, partitions, latest);
  rd().rd_kafka_offsets_for_times(handle(), list.get(), static_cast<int>(patience.count()));
  Offsets ends(partitions, latest);
  for (const rd_kafka_topic_partition_t& found : std::span(list->elems, partitions)) {
    if (found.err == RD_KAFKA_RESP_ERR_NO_ERROR) ends.at(static_cast<std::size_t>(found.partition)) = found.offset;
  }
  return ends;
}

/// Any request wakes the thread of the partition's leader. Nobody waits for the answer.
void Client::prompt_fetch(std::int32_t partition) {
  const auto list = new_list(1);
  rd().rd_kafka_topic_partition_list_add(list.get(), place_.name.c_str(), partition)->offset = latest;
  rd().rd_kafka_offsets_for_times(handle(), list.get(), 0);
}

}  // namespace cleave::io::kafka
