#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "tests/jobs/random.hpp"

// The text of one random kernel. random_kernels.hpp puts several into a program, with inputs.
namespace cleave::tests {

using Extents = std::vector<int>;

/// The length of `at`, the table of subscripts that every kernel takes.
inline constexpr int table_size = 16;

/// An array, or with no extents a scalar.
struct KernelVariable {
  std::string name;
  Extents shape{};
  bool writable = false;
  Extents origin = Extents(shape.size(), 0);
};

/// What a kernel shares with those that it calls.
struct KernelFamily {
  std::string scalar;
  Extents sizes;
  bool large;
  bool indirect;  ///< Some subscripts are read from the table `at`.
  int budget;
};

/// Formats parts that a braced list has made in order.
std::string fill_in(std::string_view pattern, std::initializer_list<std::string> parts);
int volume(const Extents& shape);

Extents random_shape(Random& random, const KernelFamily& family, std::size_t rank);
Extents random_shape(Random& random, const KernelFamily& family);
/// As a list of parameters or of fields.
std::string declare(const KernelFamily& family, const std::vector<KernelVariable>& variables, bool with_table = false);

/// Adds to the program a kernel of so many steps, after those that it calls, and gives its name. Its last parameter is
/// the table. `names` counts the names that the program has taken.
std::string add_random_kernel(Random& random, const KernelFamily& family, const std::vector<KernelVariable>& parameters,
                              const std::vector<KernelVariable>& results, int steps, std::string& program, int& names);

}  // namespace cleave::tests
