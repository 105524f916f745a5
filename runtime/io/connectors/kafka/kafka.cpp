#include <map>
#include <memory>
#include <tuple>
#include <utility>

#include "runtime/io/broker.hpp"
#include "runtime/io/connectors/kafka/config.hpp"
#include "runtime/io/connectors/kafka/ranges.hpp"
#include "runtime/io/connectors/kafka/sources.hpp"
#include "runtime/io/connectors/kafka/topic_outlet.hpp"
#include "runtime/io/formats/messages/messages.hpp"
#include "runtime/io/queued_sink.hpp"

namespace cleave::io {
namespace {

using messages::MessageFormat;

class KafkaConnector final : public Broker {
 public:
  KafkaConnector() : Broker({.scheme = kafka::scheme, .remote = true}) {}

  [[nodiscard]] const Format& choose_format(const Address& address, std::string_view /*path*/) const override {
    static const auto* const formats = [] {
      auto* const made = new std::map<std::string_view, MessageFormat>;
      for (const std::string_view inside : MessageFormat::insides()) {
        made->emplace(inside, MessageFormat(inside, {"from", "until", "config"}, {"key", "config"}));
      }
      return made;
    }();
    std::ignore = kafka::Topic(address);
    kafka::start_of(address);
    kafka::stops_at_end(address);
    return formats->at(MessageFormat::inside_at(address));
  }

  [[nodiscard]] std::unique_ptr<Source> open_source(const SourceRequest& request, Wake wake) const override {
    const auto gauge = std::make_shared<kafka::BacklogGauge>();
    Producer producer = request.address.live() ? kafka::follow_topic(request, gauge) : kafka::cut_topic(request);
    // A queue joins only splits whose size was left open, and these are cut to suit already.
    SourceRequest unjoined = request;
    unjoined.rows = request.rows.value_or(SIZE_MAX);
    return make_queued_source(unjoined, std::move(producer), std::move(wake), [gauge] { return gauge->backlogs(); });
  }

  [[nodiscard]] std::optional<SinkClaim> check_sink(const SinkRequest& request) const override {
    if (request.plain) Address(request.address).refuse("only the rows of an output can go to a topic; name a file");
    return {};
  }

  [[nodiscard]] std::unique_ptr<Sink> open_sink(SinkGroup& group, std::size_t index) const override {
    return make_queued_sink(group, index, kafka::write_topic(group.requests[index]), Frame());
  }

  [[nodiscard]] Split note_of(const Split& split) const override { return kafka::note_of(split); }
  void locate(Split& note, const Address& address) const override { kafka::locate(note, address); }

  [[nodiscard]] std::unique_ptr<StoredFile> open_range(const Split& split) const override {
    return kafka::open_range(split);
  }

  [[nodiscard]] std::optional<Access::Setting> setting_for(const Address& address) const override {
    return kafka::properties_for_workers(address);
  }

  [[nodiscard]] std::string subject_of(const Address& address) const override {
    return "topic named " + kafka::Topic(address).name;
  }
};

}  // namespace

std::vector<const Connector*> kafka_connectors() { return {new KafkaConnector}; }

}  // namespace cleave::io
