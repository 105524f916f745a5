#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "planner/graph/type.hpp"
#include "runtime/io/layout.hpp"

namespace cleave::schema {

/// What a column is declared as, and what its reader should know.
struct Verdict {
  std::optional<graph::Type> type;  ///< Nothing if no type reads every value.
  std::string note;
};

/// The ways of reading a column that all of its values so far allow. Its size does not grow with their number.
class Profile {
 public:
  /// A CSV cell, or a JSON string.
  void see_text(const io::Layout& layout, std::string_view text);
  void see_null() { has_null_ = true; }
  // JSON's other values, none of which a `str` field takes.
  void see_bool();
  void see_number(const io::Layout& layout, std::string_view text, bool is_integer);
  void see_array(std::string_view text);
  void see_object();

  [[nodiscard]] bool has_values() const { return has_values_; }
  /// Whether the values are more than text: of some type, perhaps under another option.
  [[nodiscard]] bool is_typed() const;
  /// Whether the values of both could stand in one typed column.
  [[nodiscard]] bool is_like(const Profile& other) const;

  /// The one `time=` format that reads every value, if the values leave no doubt.
  [[nodiscard]] std::optional<std::string> evident_time_format() const;
  /// `adopted` is a `time=` format that the layout did not have when the values were seen, or else empty.
  [[nodiscard]] Verdict judge(const io::Layout& layout, std::string_view adopted = {}) const;

 private:
  enum Reading : std::uint16_t {
    Bool = 1 << 0,
    Integer = 1 << 1,
    Float = 1 << 2,
    Time = 1 << 3,
    Duration = 1 << 4,
    BoolArray = 1 << 5,
    IntegerArray = 1 << 6,
    FloatArray = 1 << 7,
    Numeral = 1 << 8,       ///< A number with either decimal mark, or a code of digits.
    CommaNumber = 1 << 9,   ///< A number under `decimal=,`.
    PointNumber = 1 << 10,  ///< A number under `decimal=.`, which allows marks between thousands.
    UsualTime = 1 << 11,    ///< A time, were there no `time=`.
    Text = 1 << 12,
  };

  [[nodiscard]] bool allows(unsigned readings) const { return (readings_ & readings) != 0; }
  void keep(unsigned readings);
  unsigned number_readings(const io::Layout& layout, std::string_view text);
  unsigned bool_readings(std::string_view text);
  unsigned time_readings(const io::Layout& layout, std::string_view text, bool is_number);
  unsigned array_readings(std::string_view text);
  [[nodiscard]] std::optional<graph::Type> best_type(const io::Layout& layout, std::string_view adopted) const;
  [[nodiscard]] std::string doubt(const io::Layout& layout, std::string_view adopted) const;

  unsigned readings_ = ~0U;
  std::vector<std::int64_t> shape_;
  std::vector<std::string_view> time_formats_;  ///< Those of the common ones that fit.
  bool has_values_ = false;
  bool has_null_ = false;
  bool has_empty_text_ = false;
  bool has_true_ = false;
  bool has_false_ = false;
  // Examples for the notes, quoted and cut short.
  std::string first_;
  std::string code_;
  std::string long_integer_;
  std::string marked_number_;
  std::string odd_text_;  ///< The first that is no number, in a column that began with numbers.
  /// Words such as NA. They are left out of the readings, so that a note can say what `null=` would give.
  std::vector<std::string_view> null_words_;
};

}  // namespace cleave::schema
