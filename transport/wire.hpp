#pragma once

// Cereal archives over memory. Include this from sources only: it is heavy.

#include <cereal/cereal.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "transport/network.hpp"

namespace cleave::transport {

class Writer : public cereal::OutputArchive<Writer, cereal::AllowEmptyClassElision> {
 public:
  explicit Writer(std::string& bytes) : OutputArchive(this), bytes_(bytes) {}
  void put(const void* from, std::size_t size) {
    // A long field would otherwise fill the string exactly, and be copied again for the short ones after it.
    if (size > bytes_.capacity() && size > spare_bytes) bytes_.reserve(bytes_.size() + size + spare_bytes);
    bytes_.append(static_cast<const char*>(from), size);
  }

 private:
  static constexpr std::size_t spare_bytes = 4096;

  std::string& bytes_;
};

/// Unlike Cereal's own archive, it checks a length against the bytes that are left before anything is allocated.
class Reader : public cereal::InputArchive<Reader, cereal::AllowEmptyClassElision> {
 public:
  explicit Reader(std::string_view bytes) : InputArchive(this), rest_(bytes) {}
  void expect(std::size_t size) const {
    if (size > rest_.size()) throw NetworkError("a message is shorter than its lengths say");
  }
  std::string_view take(std::size_t size) {
    expect(size);
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }
  void get(void* to, std::size_t size) { take(size).copy(static_cast<char*>(to), size); }
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

template <class T>
  requires std::is_arithmetic_v<T>
void save(Writer& writer, const T& value) {
  writer.put(&value, sizeof value);
}

template <class T>
  requires std::is_arithmetic_v<T>
void load(Reader& reader, T& value) {
  std::conditional_t<std::is_same_v<T, bool>, unsigned char, T> raw{};
  reader.get(&raw, sizeof raw);
  value = static_cast<T>(raw);
}

template <class T>
void save(Writer& writer, const cereal::BinaryData<T>& data) {
  writer.put(data.data, data.size);
}

template <class T>
void load(Reader& reader, cereal::BinaryData<T>& data) {
  reader.get(data.data, data.size);
}

template <class T>
void save(Writer& writer, const cereal::SizeTag<T>& tag) {
  writer(tag.size);
}

template <class T>
void load(Reader& reader, cereal::SizeTag<T>& tag) {
  reader(tag.size);
  reader.expect(tag.size);
}

/// Cereal's own would fill the string with zeros first.
inline void load(Reader& reader, std::string& text) {
  cereal::size_type size = 0;
  reader(cereal::make_size_tag(size));
  text = reader.take(size);
}

template <class T>
void save(Writer& writer, const cereal::NameValuePair<T>& pair) {
  writer(pair.value);
}

template <class T>
void load(Reader& reader, cereal::NameValuePair<T>& pair) {
  reader(pair.value);
}

template <class T>
std::string encode(const T& value) {
  std::string bytes;
  Writer{bytes}(value);
  return bytes;
}

/// Reads a T from the front of the bytes, and leaves in them what follows it.
template <class T>
T decode_front(std::string_view& bytes) {
  Reader reader(bytes);
  T value{};
  try {
    reader(value);
  } catch (const cereal::Exception& error) {
    throw NetworkError(error.what());
  }
  bytes = reader.rest();
  return value;
}

template <class T>
T decode(std::string_view bytes) {
  T value = decode_front<T>(bytes);
  if (!bytes.empty()) throw NetworkError("a message is longer than its contents");
  return value;
}

}  // namespace cleave::transport

CEREAL_SETUP_ARCHIVE_TRAITS(cleave::transport::Reader, cleave::transport::Writer)
