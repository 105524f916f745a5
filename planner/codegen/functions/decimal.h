/* What decimals need beyond the arithmetic of integers. This text follows the prelude in a generated file that calls
   one. `one` is the number of units in 1, a power of ten that a double holds exactly. */

/* The sign of a * a_factor - b * b_factor. */
CL_INLINE cl_f64 cl_decimal_order(cl_i64 a, cl_i64 b, cl_i64 a_factor, cl_i64 b_factor) {
  const __int128 left = (__int128)a * a_factor, right = (__int128)b * b_factor;
  return (left > right) - (left < right);
}

/* Divides by a power of ten, with a half going away from zero. */
CL_INLINE cl_i64 cl_decimal_shorten(cl_i64 units, cl_u64 power) {
  const cl_u64 sign = (cl_u64)(units >> 63);
  const cl_u64 size = ((((cl_u64)units ^ sign) - sign) + power / 2) / power;
  return (cl_i64)((size ^ sign) - sign);
}

/* The nearest double. Units that a double cannot hold go in two parts, and the remainder corrects the quotient. */
CL_INLINE cl_f64 cl_decimal_to_f64(cl_i64 units, cl_f64 one) {
  if (!CL_RARELY((cl_u64)units + (1UL << 53) > 2UL << 53)) return (cl_f64)units / one;
  const cl_f64 high = (cl_f64)(units & ~2047L), low = (cl_f64)(units & 2047);
  const cl_f64 quotient = (cl_f64)units / one;
  return quotient + (__builtin_fma(-quotient, one, high) + low) / one;
}

/* Rounds the exact product, a half away from zero. Gives 0 if it does not fit. */
CL_INLINE int cl_decimal_from_f64(cl_f64 x, cl_f64 one, cl_i64* units) {
  const cl_f64 scaled = __builtin_fabs(x) * one;
  *units = 0;
  if (!(scaled <= 0x1p63)) return 0;
  const cl_f64 error = __builtin_fma(__builtin_fabs(x), one, -scaled);
  cl_u64 size = (cl_u64)scaled;
  if (scaled < 0x1p52) {
    const cl_f64 fraction = scaled - (cl_f64)size;
    size += fraction > 0.5 || (fraction == 0.5 && error >= 0);
  } else {
    size += (cl_u64)(cl_i64)__builtin_floor(error + 0.5);
  }
  *units = (cl_i64)(x < 0 ? -size : size);
  return size < (1UL << 63) + (x < 0);
}
