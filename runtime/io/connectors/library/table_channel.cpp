#include "runtime/io/connectors/library/table_channel.hpp"

#include <string>
#include <string_view>
#include <vector>

#include "runtime/columns/fields.hpp"
#include "runtime/io/batch_wire.hpp"
#include "runtime/io/formats/arrow/builder.hpp"
#include "transport/wire.hpp"

namespace cleave::io {

class TableChannel::Writer final : public Sink {
 public:
  Writer(TableChannel& channel, const std::vector<ir::Field>& fields)
      : channel_(channel), types_(columns::types_of(fields)), builder_(fields) {}

  void write(std::string rows) override {
    for (std::string_view rest = rows; !rest.empty();) {
      const auto count = transport::decode_front<std::uint64_t>(rest);
      builder_.append(take_batch(rest, nullptr, types_, count));
    }
  }

  [[nodiscard]] bool full() override { return false; }
  void close() override { closed_ = true; }
  [[nodiscard]] bool drained() override { return closed_; }
  void commit() override { channel_.chunks_ = std::move(builder_).finish(); }

 private:
  TableChannel& channel_;
  const std::vector<ir::Type> types_;
  arrow::Builder builder_;
  bool closed_ = false;
};

std::unique_ptr<Sink> TableChannel::open_sink(const SinkRequest& request, Wake /*wake*/) {
  return std::make_unique<Writer>(*this, request.fields);
}

}  // namespace cleave::io
