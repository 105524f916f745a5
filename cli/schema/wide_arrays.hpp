#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "runtime/io/schema/survey.hpp"

namespace cleave::schema {

/// More columns of numbers than this, if nothing but their places or numbers tells them apart, are taken for an array.
inline constexpr std::size_t max_separate_numbers = 16;

struct WideArray {
  ir::Field field;
  std::vector<std::size_t> columns;  ///< Of its elements.
};

/// The arrays that would take numbered columns such as `x0` to `x19`. There is a verdict for each column.
std::vector<WideArray> find_wide_arrays(const Survey& survey, const std::vector<Verdict>& verdicts);

}  // namespace cleave::schema
