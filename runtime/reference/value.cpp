#include "runtime/reference/value.hpp"

#include <algorithm>
#include <bit>
#include <boost/container_hash/hash.hpp>
#include <cmath>
#include <limits>

namespace cleave::reference {
namespace {

bool is_nan(const Value& value) { return value.is_real() && std::isnan(value.real()); }

std::weak_ordering compare_reals(double left, double right) {
  if (std::isnan(left) || std::isnan(right)) return std::isnan(left) <=> std::isnan(right);
  if (left == right) return std::signbit(right) <=> std::signbit(left);
  return left < right ? std::weak_ordering::less : std::weak_ordering::greater;
}

}  // namespace

Values& Value::own_elements() {
  auto& shared = std::get<Shared<Values>>(held_);
  if (shared->use_count() > 1) shared = share(shared->content);
  return shared->content;
}

Value filled(const Type& type, const Value& scalar) {
  return type.is_array() ? Value(Values(type.elements(), scalar)) : scalar;
}

Value zero(const Type& type) {
  if (type.scalar == Scalar::Str) return Value(std::string());
  return filled(type, is_float(type.scalar) ? Value(0.0) : Value(std::int64_t{0}));
}

std::weak_ordering compare(const Value& left, const Value& right) {
  if (left.is_null() || right.is_null()) return right.is_null() <=> left.is_null();
  if (left.is_integer()) return left.integer() <=> right.integer();
  if (left.is_real()) return compare_reals(left.real(), right.real());
  if (left.is_text()) return left.text() <=> right.text();
  return compare(left.elements(), right.elements());
}

std::weak_ordering compare(const Values& left, const Values& right) {
  return std::lexicographical_compare_three_way(left.begin(), left.end(), right.begin(), right.end(),
                                                [](const Value& a, const Value& b) { return compare(a, b); });
}

bool beats(Extreme extreme, const Value& challenger, const Value& holder) {
  if (is_nan(holder)) return false;
  if (is_nan(challenger)) return true;
  return extreme == Extreme::Least ? sorts_before(challenger, holder) : sorts_before(holder, challenger);
}

Value canonical(const Value& value) {
  if (is_nan(value)) return Value(std::numeric_limits<double>::quiet_NaN());
  if (value.is_real() && value.real() == 0) return Value(0.0);
  if (!value.is_array()) return value;
  Values elements;
  elements.reserve(value.elements().size());
  for (const Value& element : value.elements()) elements.push_back(canonical(element));
  return Value(std::move(elements));
}

std::size_t KeyHash::operator()(const Values& key) const {
  std::size_t hash = 0;
  for (const Value& value : key) {
    if (value.is_integer()) boost::hash_combine(hash, value.integer());
    if (value.is_real()) boost::hash_combine(hash, std::bit_cast<std::uint64_t>(value.real()));
    if (value.is_text()) boost::hash_combine(hash, value.text());
    if (value.is_array()) boost::hash_combine(hash, (*this)(value.elements()));
  }
  return hash;
}

}  // namespace cleave::reference
