#pragma once

#include <cstddef>
#include <memory>

#include "runtime/columns/arena.hpp"
#include "runtime/io/formats/parquet/pages.hpp"
#include "runtime/io/formats/parquet/schema.hpp"

// The encodings of values, but for indices into a dictionary.
namespace cleave::io::parquet {

/// Values of `LeafType::width` bytes each.
struct Decoded {
  const std::byte* values = nullptr;
  bool is_utf8 = false;    ///< They are byte arrays, and known to be.
  columns::Owner owner{};  ///< Of the byte arrays, if that is not the page.
};

/// Decodes the values of one page in order. Throws Unreadable.
class ValueDecoder {
 public:
  ValueDecoder(std::size_t width, Allowance& allowance) : width_(width), allowance_(allowance), scratch_(allowance) {}
  virtual ~ValueDecoder() = default;

  /// The values are in the page, or else in `room`, which is aligned. If that is null, they last until the next call.
  virtual Decoded read(std::size_t count, std::byte* room) = 0;
  virtual void skip(std::size_t count);
  /// Where the next value is, if the page has the values as `read` gives them.
  [[nodiscard]] virtual const std::byte* in_page() const { return nullptr; }

 protected:
  template <class Value>
  Value* room_for(std::size_t count, std::byte* room) {
    return reinterpret_cast<Value*>(room != nullptr ? room
                                                    : reinterpret_cast<std::byte*>(scratch_.make(count * width_)));
  }

  const std::size_t width_;
  Allowance& allowance_;

 private:
  PageBytes scratch_;
};

/// The page must outlast it.
std::unique_ptr<ValueDecoder> make_value_decoder(const Page& page, const LeafType& type, Allowance& allowance);

}  // namespace cleave::io::parquet
