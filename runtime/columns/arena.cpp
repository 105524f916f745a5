#include "runtime/columns/arena.hpp"

#include <algorithm>

namespace cleave::columns {
namespace {

/// So many bytes share one block with their reference count. A `weak_ptr` keeps that block, so more do not.
constexpr std::size_t most_bytes_with_count = 512;
constexpr std::size_t count_bytes = 48;

// An owner's deleter remembers its size.
struct Allocation {
  std::size_t bytes;
  void operator()(std::byte* start) const {
    if (bytes > most_bytes_with_count) ::operator delete(start);
  }
};

/// Gives a `shared_ptr` the front of a block for its count, and frees the whole block with that.
template <class Count>
struct BlockFront {
  using value_type = Count;

  explicit BlockFront(void* start) : block(start) {}
  template <class Other>
  explicit BlockFront(const BlockFront<Other>& other) : block(other.block) {}

  Count* allocate(std::size_t /*one*/) {
    static_assert(sizeof(Count) <= count_bytes);
    return static_cast<Count*>(block);
  }
  void deallocate(Count* front, std::size_t /*one*/) { ::operator delete(front); }
  bool operator==(const BlockFront&) const = default;

  void* block;
};

struct Bundle {
  std::optional<std::size_t> bytes;
  void operator()(const std::vector<Owner>* owners) const { delete owners; }
};

/// It has an address of its own, since owners are compared by their addresses.
Owner bundle(std::vector<Owner> owners, std::optional<std::size_t> bytes) {
  return {new std::vector<Owner>(std::move(owners)), Bundle{bytes}};
}

}  // namespace

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  if (bytes > most_bytes_with_count) return {static_cast<std::byte*>(::operator new(bytes)), Allocation{bytes}};
  auto* const block = static_cast<std::byte*>(::operator new(count_bytes + bytes));
  return {block + count_bytes, Allocation{bytes}, BlockFront<std::byte>(block)};
}

Owner join_owners(std::vector<Owner> owners) {
  std::erase(owners, nullptr);
  owners.erase(std::unique(owners.begin(), owners.end()), owners.end());
  if (owners.size() <= 1) return owners.empty() ? nullptr : std::move(owners.front());
  std::optional<std::size_t> total = 0;
  for (const Owner& owner : owners) {
    const std::optional<std::size_t> bytes = owned_bytes(owner);
    total = total && bytes ? std::optional(*total + *bytes) : std::nullopt;
  }
  return bundle(std::move(owners), total);
}

Owner weightless(Owner owner) { return bundle({std::move(owner)}, 0); }

std::optional<std::size_t> owned_bytes(const Owner& owner) {
  if (!owner) return 0;
  if (const auto* allocation = std::get_deleter<Allocation>(owner)) return allocation->bytes;
  const auto* joined = std::get_deleter<Bundle>(owner);
  return joined != nullptr ? joined->bytes : std::nullopt;
}

void Arena::hold(Owner owner) {
  if (owner && (held_.empty() || held_.back() != owner)) held_.push_back(std::move(owner));
}

void Arena::grow(std::size_t bytes) {
  constexpr std::size_t largest_chunk = std::size_t{1} << 20;
  chunk_bytes_ = std::min(chunk_bytes_ * 2, largest_chunk);
  left_ = std::max(bytes, chunk_bytes_);
  auto chunk = allocate(left_);
  next_ = chunk.get();
  held_.push_back(std::move(chunk));
}

}  // namespace cleave::columns
