#pragma once

// Plain loops, compiled once more for processors with vectors of 512 bits.
namespace cleave::columns {

inline bool has_avx512() {
  return __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}

template <class Work>
[[gnu::target("avx512f,avx512dq,avx512bw,avx512vl,bmi,popcnt"), gnu::flatten]] auto run_with_avx512(Work work) {
  return work();
}

/// Calls `work`, which should be a loop over a batch that captures by value and calls only what can be inlined.
template <class Work>
auto with_wide_vectors(Work work) {
  return has_avx512() ? run_with_avx512(work) : work();
}

}  // namespace cleave::columns
