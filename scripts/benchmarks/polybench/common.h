// What the C baselines share. Each is compiled with its sizes as macros, taken from the params of its .clv file.
// Arrays are global, so the compiler knows that none overlap, and they start at zero, as a kernel's do.
#pragma once

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define FOR(index, from, to) for (long index = (from); index < (to); ++index)
#define FOR_REVERSE(index, from, to) for (long index = (to) - 1; index >= (from); --index)
#define COPY(to, from) memcpy(to, from, sizeof(to))

static inline double noise(long i, long j, long seed) {
  return (double)((i * 7919 + j * 4001 + seed) * (i * 6007 + j * 9001 + 1) % 65521) / 65521;
}

/// Magnifies the low bits, which a plain sum would round away, and weighs an element by its place.
static inline double digest(double x, long place) {
  const volatile float high = (float)x;  // GCC 12 may drop a round trip through float when it vectorises one.
  return ((x - high) * 16777216 + x) * (double)(1 + place % 7);
}

/// Adds in the order of Cleave's `sum` over a range.
#define PRINT_CHECKSUM(type, array)                                                                              \
  do {                                                                                                           \
    double lane[8] = {0};                                                                                        \
    FOR(n, 0, (long)(sizeof(array) / sizeof(type))) lane[n % 8] += digest(((const type*)array)[n], n);           \
    printf("%.17g,", ((lane[0] + lane[4]) + (lane[2] + lane[6])) + ((lane[1] + lane[5]) + (lane[3] + lane[7]))); \
  } while (0)

/// Has the system supply every page of the global arrays, which the linker puts between these two symbols.
static inline void touch_arrays(void) {
  extern char edata[], end[];
  for (volatile char* byte = edata; byte < end; byte += 4096) *byte = *byte;
}

static inline double timed(void (*kernel)(void)) {
  touch_arrays();
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  kernel();
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
}
