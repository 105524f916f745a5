#include "tests/jobs/random_kernels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tests/jobs/kernel_writer.hpp"

namespace cleave::tests {
namespace {

KernelFamily small_family(Random& random) {
  KernelFamily family{
      random.pick({"f64", "f64", "f64", "f32", "f32", "i64", "i32"}), {}, false, random.one_in(3), 14000};
  for (int count = random.between(1, 3); count > 0; --count) {
    family.sizes.push_back(random.pick({1, 2, 3, 7, 8, 9, 11, 13, 16, 17, 19, 21, 23}));
  }
  return family;
}

/// Deep, for products; or wide, for stencils.
KernelFamily large_family(Random& random, bool deep) {
  const int size = deep ? random.between(101, 120) : random.between(390, 430);
  KernelFamily family{random.pick({"f64", "f64", "f32"}), {size}, true, false, deep ? 2'200'000 : 1'700'000};
  if (random.one_in(2)) family.sizes.push_back(size + random.between(1, 9));
  return family;
}

/// Rows for `header=no`.
std::string kernel_rows(Random& random, const KernelFamily& family, int values, int rows, bool faulty) {
  const bool is_float = family.scalar.front() == 'f';
  const std::int64_t huge = family.scalar == "i32" ? INT32_MAX - 2 : INT64_MAX - 2;
  std::string text;
  for (int row = 0; row < rows; ++row) {
    const bool bad = faulty && random.one_in(2);
    for (int value = 0; value < values; ++value) {
      const std::int64_t number = is_float ? random.between(-999, 999) : random.between(-9, 9);
      text += std::to_string(bad && !is_float && random.one_in(9) ? huge : number) + (is_float ? "e-3," : ",");
    }
    for (int entry = 1; entry <= table_size; ++entry) {
      const int subscript = random.between(0, std::ranges::min(family.sizes) - 1);
      text += std::to_string(bad && random.one_in(4) ? 30 * random.pick({-entry, entry}) : subscript);
      text += entry < table_size ? ',' : '\n';
    }
  }
  return text;
}

}  // namespace

RandomKernels random_kernels(std::uint64_t seed) {
  constexpr int kernels = 4;
  Random random(seed);
  RandomKernels program;
  int names = 0;
  for (int number = 0; number < kernels; ++number) {
    const KernelFamily family = number == 0 ? large_family(random, seed % 2 == 1) : small_family(random);
    const std::vector<KernelVariable> parameters = {
        {"a", family.large ? random_shape(random, family, 2) : random_shape(random, family)},
        {"b", random_shape(random, family)},
        {"s"}};
    std::vector<KernelVariable> results = {{"r", parameters[0].shape, true}};
    const int use = family.large ? random.between(0, 1) : random.between(0, 4);
    if (use == 1 || use == 2)
      results.push_back({"q", random.one_in(3) ? Extents() : random_shape(random, family), true});
    const std::string name = add_random_kernel(random, family, parameters, results,
                                               random.between(2, family.large ? 3 : 5), program.text, names);
    const char* const stage = results.size() == 2 ? "select {{ (r, q) = {}(a, b, s, at) }}"
                              : use == 3          ? "scan with {{ r = a }} {{ r = {}(r, b, s, at) }} | select {{ r }}"
                              : use == 4          ? "select {{ r = try({}(a, b, s, at)), a }}"
                                                  : "select {{ r = {}(a, b, s, at) }}";
    program.text += fmt::format("input in{0} {{ {1} }} from \"in{0}.csv?header=no\"\noutput out{0} = in{0} | {2}\n\n",
                                number, declare(family, parameters, true), fill_in(stage, {name}));
    const std::string address = fmt::format("in{}.csv?header=no", number);
    const int values = volume(parameters[0].shape) + volume(parameters[1].shape) + 1;
    program.inputs.push_back({address, kernel_rows(random, family, values, family.large ? 1 : 5, use == 4)});
    program.faulty_inputs.push_back({address, kernel_rows(random, family, values, family.large ? 0 : 5, true)});
  }
  return program;
}

}  // namespace cleave::tests
