#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "include/cleave/tables.hpp"

// Arrow's structs, built by hand as a producer would.
namespace cleave::handmade {

template <class Cell>
std::string bytes_of(const std::vector<Cell>& cells) {
  return cells.empty() ? "" : std::string(reinterpret_cast<const char*>(cells.data()), cells.size() * sizeof(Cell));
}

inline std::string bits_of(const std::vector<bool>& flags) {
  std::string bits((flags.size() + 7) / 8, '\0');
  for (std::size_t at = 0; at < flags.size(); ++at)
    bits[at / 8] = static_cast<char>(bits[at / 8] | flags[at] << at % 8);
  return bits;
}

struct Array {
  std::string format;
  std::int64_t length = 0;
  std::vector<std::string> buffers{""};  ///< An empty one is a null pointer.
  std::vector<Array> children{};
  std::string name{};
  std::int64_t offset = 0;
  bool is_dictionary = false;  ///< Its child is that.

  [[nodiscard]] Array named(std::string text) const {
    Array copy = *this;
    copy.name = std::move(text);
    return copy;
  }
  [[nodiscard]] Array valid(const std::vector<bool>& flags) const {
    Array copy = *this;
    copy.buffers[0] = bits_of(flags);
    return copy;
  }
  [[nodiscard]] Array sliced(std::int64_t first, std::int64_t count) const {
    Array copy = *this;
    copy.offset += first;
    copy.length = count;
    return copy;
  }
};

template <class Cell>
Array fixed(std::string format, const std::vector<Cell>& cells) {
  return {std::move(format), std::ssize(cells), {"", bytes_of(cells)}};
}

/// In the format `u`, `U`, `z` or `vu`. Long views take turns between two buffers.
inline Array texts(const std::string& format, const std::vector<std::string>& values) {
  Array array{format, std::ssize(values), {"", "", ""}};
  if (format == "vu") {
    array.buffers.resize(5);
    std::int32_t turn = 0;
    for (const std::string& text : values) {
      std::string view = bytes_of(std::vector{static_cast<std::int32_t>(text.size())}) + text;
      if (text.size() > 12) {
        std::string& data = array.buffers[2 + (turn ^= 1)];
        view = view.substr(0, 8) + bytes_of(std::vector{turn, static_cast<std::int32_t>(data.size())});
        data += text;
      }
      view.resize(16);
      array.buffers[1] += view;
    }
    array.buffers[4] = bytes_of(std::vector{array.buffers[2].size(), array.buffers[3].size()});
    return array;
  }
  const auto end_text = [&] {
    array.buffers[1] += bytes_of(std::vector{array.buffers[2].size()}).substr(0, format == "U" ? 8 : 4);
  };
  end_text();
  for (const std::string& text : values) {
    array.buffers[2] += text;
    end_text();
  }
  return array;
}

inline Array lists(const std::vector<std::int32_t>& offsets, Array elements, std::string format = "+l") {
  return {std::move(format), std::ssize(offsets) - 1, {"", bytes_of(offsets)}, {std::move(elements)}};
}

inline Array fixed_lists(std::int64_t size, Array elements) {
  const std::int64_t length = elements.length / size;
  return {"+w:" + std::to_string(size), length, {""}, {std::move(elements)}};
}

inline Array structs(std::vector<Array> members) {
  const std::int64_t length = members.at(0).length;
  return {"+s", length, {""}, std::move(members)};
}

inline Array encoded(Array indices, Array dictionary) {
  indices.children = {std::move(dictionary)};
  indices.is_dictionary = true;
  return indices;
}

/// A stream of these chunks. Its structs count how many of them are not yet released.
class Producer {
 public:
  explicit Producer(std::vector<Array> chunks) : chunks_(std::move(chunks)) {}

  [[nodiscard]] int unreleased() const { return unreleased_; }
  void fail_after(std::size_t chunks) { failure_ = chunks; }

  ArrowArrayStream* stream() {
    next_ = 0;
    ++unreleased_;
    stream_ = {[](ArrowArrayStream* self, ArrowSchema* out) {
                 *out = *of(self).schema(of(self).chunks_.at(0));
                 return ++of(self).unreleased_, 0;
               },
               [](ArrowArrayStream* self, ArrowArray* out) { return of(self).give(*out); },
               [](ArrowArrayStream*) { return "the disk is on fire"; }, release, this};
    return &stream_;
  }

 private:
  static Producer& of(auto* any) { return *static_cast<Producer*>(any->private_data); }

  template <class Struct>
  static void release(Struct* any) {
    --of(any).unreleased_;
    any->release = nullptr;
  }

  int give(ArrowArray& out) {
    if (failure_ == next_) return 5;
    out = {};
    if (next_ == chunks_.size()) return 0;
    out = *array(chunks_[next_++]);
    ++unreleased_;
    return 0;
  }

  template <class Held>
  Held& keep(Held value) {
    const auto kept = std::make_shared<Held>(std::move(value));
    kept_.push_back(kept);
    return *kept;
  }

  ArrowSchema* schema(const Array& from) {
    auto& children = keep(std::vector<ArrowSchema*>());
    for (const Array& child : from.children) children.push_back(schema(child));
    return &keep(ArrowSchema{from.format.c_str(), from.name.c_str(), nullptr, ARROW_FLAG_NULLABLE,
                             from.is_dictionary ? 0 : std::ssize(children), children.data(),
                             from.is_dictionary ? children[0] : nullptr, release, this});
  }

  ArrowArray* array(const Array& from) {
    auto& children = keep(std::vector<ArrowArray*>());
    for (const Array& child : from.children) children.push_back(array(child));
    auto& buffers = keep(std::vector<const void*>());
    for (const std::string& buffer : from.buffers) buffers.push_back(buffer.empty() ? nullptr : buffer.data());
    return &keep(ArrowArray{from.length, -1, from.offset, std::ssize(buffers),
                            from.is_dictionary ? 0 : std::ssize(children), buffers.data(), children.data(),
                            from.is_dictionary ? children[0] : nullptr, release, this});
  }

  const std::vector<Array> chunks_;
  std::vector<std::shared_ptr<void>> kept_;
  ArrowArrayStream stream_{};
  std::size_t next_ = 0;
  std::optional<std::size_t> failure_;
  int unreleased_ = 0;
};

}  // namespace cleave::handmade
