#include "runtime/io/replies.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <string>
#include <utility>

#include "planner/ir/error.hpp"
#include "runtime/columns/encoding.hpp"

namespace cleave::io {
namespace {

constexpr std::size_t reply_head_bytes = sizeof(std::int64_t) + sizeof(std::uint32_t);

class ReplyEncoder final : public Encoder {
 public:
  ReplyEncoder(std::size_t recipient, std::unique_ptr<Encoder> rest) : recipient_(recipient), rest_(std::move(rest)) {}

  void encode(const columns::Batch& batch, std::string& bytes, std::vector<std::size_t>& ends) const override {
    columns::Batch kept{batch.rows, batch.columns};
    kept.columns.erase(kept.columns.begin() + static_cast<std::ptrdiff_t>(recipient_));
    std::string text;
    std::vector<std::size_t> row_ends{0};
    row_ends.reserve(batch.rows + 1);
    rest_->encode(kept, text, row_ends);

    const columns::Column& clients = batch.columns[recipient_];
    std::size_t at = bytes.size();
    bytes.resize(at + text.size() + batch.rows * reply_head_bytes);
    for (std::size_t row = 0; row < batch.rows; ++row) {
      const std::size_t size = row_ends[row + 1] - row_ends[row];
      if (size > UINT32_MAX) throw RunError("error: a row of output is longer than 4 GiB");
      columns::store(&bytes[at], clients.is_null(row) ? no_client : clients.as<std::int64_t>()[row]);
      columns::store(&bytes[at + sizeof(std::int64_t)], static_cast<std::uint32_t>(size));
      std::memcpy(&bytes[at + reply_head_bytes], &text[row_ends[row]], size);
      ends.push_back(at += reply_head_bytes + size);
    }
  }

  [[nodiscard]] Framing framing() const override { return rest_->framing(); }

 private:
  std::size_t recipient_;
  std::unique_ptr<Encoder> rest_;
};

bool is_tcp(const Address& address) { return address.target().starts_with("tcp://"); }

/// The place of the field that the option names. `stream` is `input` or `output`.
std::size_t number_field(const Address& address, const std::string& option, std::string_view stream,
                         const std::vector<ir::Field>& fields) {
  const std::string name = address.option(option).value();
  const auto field = std::ranges::find(fields, name, &ir::Field::name);
  if (field == fields.end()) {
    std::vector<std::string_view> names;
    std::ranges::transform(fields, std::back_inserter(names), &ir::Field::name);
    address.refuse(fmt::format("`{}={}` names no field of the {}, which has {}; give it an i64 for the client's number",
                               option, name, stream, fmt::join(names, ", ")));
  }
  if (field->type.scalar != ir::Scalar::I64 || field->type.is_array()) {
    address.refuse(fmt::format("`{}={}` must name an i64, since that is what a client's number is", option, name));
  }
  if (fields.size() == 1) {
    address.refuse(fmt::format("`{}={}` leaves the {}'s rows with no field for the socket to carry; add one", option,
                               name, stream));
  }
  return static_cast<std::size_t>(field - fields.begin());
}

}  // namespace

void check_client_field(const Address& address, const std::vector<ir::Field>& fields) {
  if (!address.option("client")) return;
  if (!is_tcp(address)) {
    address.refuse("`client=` is for `tcp://` sources only; any other holds that field like the rest, so leave it out");
  }
  number_field(address, "client", "input", fields);
  if (address.option("client") == address.option("stamp")) address.refuse("`client=` and `stamp=` need a field each");
}

bool takes_replies(const Address& address) { return is_tcp(address) && address.option("to"); }

std::size_t recipient_field(const Address& address, const std::vector<ir::Field>& fields) {
  return number_field(address, "to", "output", fields);
}

std::unique_ptr<Encoder> make_reply_encoder(const Format& format, const Address& address,
                                            std::vector<ir::Field> fields) {
  const std::size_t recipient = recipient_field(address, fields);
  fields.erase(fields.begin() + static_cast<std::ptrdiff_t>(recipient));
  format.check_fields(address, fields);
  return std::make_unique<ReplyEncoder>(recipient, format.encoder(address, fields));
}

std::optional<Reply> take_reply(std::string_view& bytes) {
  if (bytes.size() < reply_head_bytes) return {};
  const auto size = columns::load<std::uint32_t>(bytes.data() + sizeof(std::int64_t));
  if (bytes.size() - reply_head_bytes < size) return {};
  const Reply reply{columns::load<std::int64_t>(bytes.data()), bytes.substr(reply_head_bytes, size)};
  bytes.remove_prefix(reply_head_bytes + size);
  return reply;
}

}  // namespace cleave::io
