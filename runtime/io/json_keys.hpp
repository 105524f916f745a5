#pragma once

#include <simdjson.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "planner/graph/type.hpp"

namespace cleave::io {

/// Finds each field's member in a JSON object: the first under the field's name, or else under another spelling of it
/// that no field has. Every object must be read for the same fields.
class Members {
 public:
  void open(simdjson::dom::object object, const std::vector<graph::Field>& fields);

  /// For each field, the number of its member.
  [[nodiscard]] std::span<const std::optional<std::size_t>> places() const { return places_; }
  [[nodiscard]] simdjson::dom::element value(std::size_t place) const { return values_[place]; }

 private:
  void match(const std::vector<graph::Field>& fields);

  /// Kept from one object to the next, which mostly has the same keys and so the same places.
  std::vector<std::string> keys_;
  std::vector<std::optional<std::size_t>> places_;
  std::vector<simdjson::dom::element> values_;
  boost::unordered_flat_map<std::string_view, std::size_t> named_;
  boost::unordered_flat_map<std::string, std::vector<std::size_t>> spelled_;
  std::vector<std::size_t> others_;
};

}  // namespace cleave::io
