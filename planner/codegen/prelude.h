/* The small functions that generated code inlines. This text follows abi.h in every generated file. */
#define CL_INLINE static inline __attribute__((always_inline))
#define CL_COLD static __attribute__((cold, noinline, unused))
#define CL_RARELY(condition) __builtin_expect(!!(condition), 0)

/* Hides where a pointer into the arena came from, as it becomes a restrict parameter. Once the callee is inlined, GCC
   would see that two arrays are neighbours, vectorise their accesses as one group, and give the whole group the
   restrict tag of the first. Accesses to the second could then be reordered. */
#define CL_OPAQUE(pointer)               \
  ({                                     \
    __auto_type cl_opaque = &*(pointer); \
    __asm__("" : "+r"(cl_opaque));       \
    cl_opaque;                           \
  })

cl_services cl_host;

CL_COLD void cl_raise(cl_call* call, cl_u32 kind, cl_u32 line, cl_u32 column, cl_u32 width) {
  call->fault.kind = kind;
  call->fault.line = line;
  call->fault.column = column;
  call->fault.width = width;
}

CL_COLD void cl_bounds(cl_call* call, cl_i64 index, cl_i64 begin, cl_i64 end) {
  call->fault.index = index;
  call->fault.begin = begin;
  call->fault.end = end;
}

/* SLEEF's functions are declared as pure and as having vector forms, so any loop that calls them can vectorise. Each
   form, under the name that the x86-64 vector ABI gives it, is a jump through `cl_host.math`. */
#if defined(__AVX2__) && defined(__FMA__)
#define CL_MATH __attribute__((const, nothrow, simd("notinbranch"), visibility("hidden")))
#else
#define CL_MATH __attribute__((const, nothrow, visibility("hidden")))
#endif
#define CL_JUMP(labels) \
  labels ": movq cl_host@GOTPCREL(%rip), %rax; jmp *.Lcl_slot(%rax); .set .Lcl_slot, .Lcl_slot + 8\n"
/* clang-format off */
#define CL_FORMS(name, v, narrow, middle, wide)              \
  CL_JUMP(name)                                              \
  CL_JUMP("_ZGVbN" #narrow v name)                           \
  CL_JUMP("_ZGVcN" #middle v name ": _ZGVdN" #middle v name) \
  CL_JUMP("_ZGVeN" #wide v name)
/* clang-format on */
#define CL_JUMPS(name, v) CL_FORMS("cl_" #name "_f64", v, 2, 4, 8) CL_FORMS("cl_" #name "_f32", v, 4, 8, 16)
#define CL_UNARY_JUMPS(name, accuracy) CL_JUMPS(name, "v_")
#define CL_BINARY_JUMPS(name, accuracy) CL_JUMPS(name, "vv_")
__asm__(".pushsection .text; .set .Lcl_slot, 0\n" CL_UNARY_MATH(CL_UNARY_JUMPS)
            CL_BINARY_MATH(CL_BINARY_JUMPS) ".popsection");
#define CL_UNARY(name, accuracy)          \
  CL_MATH cl_f64 cl_##name##_f64(cl_f64); \
  CL_MATH cl_f32 cl_##name##_f32(cl_f32);
#define CL_BINARY(name, accuracy)                 \
  CL_MATH cl_f64 cl_##name##_f64(cl_f64, cl_f64); \
  CL_MATH cl_f32 cl_##name##_f32(cl_f32, cl_f32);
CL_UNARY_MATH(CL_UNARY)
CL_BINARY_MATH(CL_BINARY)

/* Even under strict flags GCC 12 changes results in three ways, and each function here hides one pattern from it. It
   fuses neighbouring a * b - c and a * b + c, turns 0.0 - x into -x where x is known not to be -0.0, and drops the
   rounding of a vector that goes from f64 to f32 and back. */
#if __has_builtin(__builtin_assoc_barrier)
#define CL_ROUNDED(x) __builtin_assoc_barrier(x)
#else
#define CL_ROUNDED(x) (x)
#endif
#define CL_STRICT(T)                                                                 \
  CL_INLINE cl_##T cl_multiply_##T(cl_##T a, cl_##T b) { return CL_ROUNDED(a * b); } \
  CL_INLINE cl_##T cl_subtract_##T(cl_##T a, cl_##T b) { return a - b; }
CL_STRICT(f32)
CL_STRICT(f64)

static __attribute__((const, noinline, noipa, unused)) cl_u32 cl_opaque_zero(void) { return 0; }

CL_INLINE cl_f32 cl_narrow(cl_f32 x) {
  union {
    cl_f32 value;
    cl_u32 bits;
  } narrow = {x};
  narrow.bits ^= cl_opaque_zero();
  return narrow.value;
}

/* cl_below and cl_above say whether `a` displaces `b` as the minimum or the maximum. */
#define CL_EXTREMES(T)                                                                   \
  CL_INLINE cl_##T cl_min_##T(cl_##T a, cl_##T b) { return cl_below_##T(b, a) ? b : a; } \
  CL_INLINE cl_##T cl_max_##T(cl_##T a, cl_##T b) { return cl_above_##T(b, a) ? b : a; }

#define CL_INTEGER(T)                                                                                    \
  CL_INLINE int cl_below_##T(cl_##T a, cl_##T b) { return a < b; }                                       \
  CL_INLINE int cl_above_##T(cl_##T a, cl_##T b) { return a > b; }                                       \
  CL_EXTREMES(T)                                                                                         \
  CL_INLINE cl_##T cl_divide_##T(cl_##T a, cl_##T b) { return a / b - (a % b != 0 && (a % b ^ b) < 0); } \
  CL_INLINE cl_##T cl_modulo_##T(cl_##T a, cl_##T b) {                                                   \
    const cl_##T rest = b == -1 ? 0 : a % b;                                                             \
    return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;                                                \
  }
CL_INTEGER(u8)
CL_INTEGER(i32)
CL_INTEGER(i64)

/* `a < b ? a : b` is one instruction, which gives `b` for a NaN and for two zeros. Only then do its two orders differ,
   and the bits of both together make a NaN, or the right zero. Beside a constant, one order is enough. */
#define CL_IS_NUMBER(x) (__builtin_constant_p(x) && x == x)
#define CL_FLOAT_EXTREME(name, T, Bits, beats, ties, sign, MERGE)                                       \
  CL_INLINE cl_##T cl_##name##_with_constant_##T(cl_##T constant, cl_##T x) {                           \
    return (!!__builtin_signbit(constant) == sign ? x ties constant : constant beats x) ? constant : x; \
  }                                                                                                     \
  CL_INLINE cl_##T cl_##name##_##T(cl_##T a, cl_##T b) {                                                \
    if (CL_IS_NUMBER(a)) return cl_##name##_with_constant_##T(a, b);                                    \
    if (CL_IS_NUMBER(b)) return cl_##name##_with_constant_##T(b, a);                                    \
    const cl_bits_##T one = {a beats b ? a : b}, other = {b beats a ? b : a}, minus = {-0.0};           \
    return (cl_bits_##T){.bits = MERGE(one.bits, other.bits, minus.bits)}.value;                        \
  }                                                                                                     \
  CL_CHAINED_EXTREME(name, T, Bits, sign)
#define CL_MERGE_MIN(one, other, minus) (one | other)
#define CL_MERGE_MAX(one, other, minus) ((one | other) ^ ((one ^ other) & minus))

/* In a recurrence the next step waits for one instruction alone, and a branch that is seldom taken mends its result. */
#ifdef __AVX__
#define CL_SINGLE_f32 "ss %2, %1, %0"
#define CL_SINGLE_f64 "sd %2, %1, %0"
#define CL_CHAINED_EXTREME(name, T, Bits, sign)                                          \
  CL_INLINE cl_##T cl_chained_##name##_##T(cl_##T a, cl_##T b) {                         \
    const int a_is_safe = CL_IS_NUMBER(a) && (a != 0 || !!__builtin_signbit(a) != sign); \
    const int b_is_safe = CL_IS_NUMBER(b) && (b != 0 || !!__builtin_signbit(b) != sign); \
    cl_##T one, other, difference;                                                       \
    __asm__("v" #name CL_SINGLE_##T : "=x"(one) : "x"(a), "x"(b));                       \
    __asm__("v" #name CL_SINGLE_##T : "=x"(other) : "x"(b), "x"(a));                     \
    if (a_is_safe || b_is_safe) return a_is_safe ? one : other;                          \
    __asm__("vxorps %2, %1, %0" : "=x"(difference) : "x"(one), "x"(other));              \
    const Bits differs = (cl_bits_##T){difference}.bits;                                 \
    if (CL_RARELY(differs != 0)) {                                                       \
      __asm__("vorps %1, %0, %0" : "+x"(one) : "x"(other));                              \
      if (!sign) one = __builtin_fabs(one);                                              \
    }                                                                                    \
    return one;                                                                          \
  }
#else
#define CL_CHAINED_EXTREME(name, T, Bits, sign) \
  CL_INLINE cl_##T cl_chained_##name##_##T(cl_##T a, cl_##T b) { return cl_##name##_##T(a, b); }
#endif

/* A float's rank is an integer in the order of `min` or of `max`, so the C compiler can reduce ranks in vectors. Moving
   all ranks by the number of NaNs of one sign wraps those round to the winning end, where the others are. */
#define CL_RANKS(name, T, Bits, Rank, shift)                                                     \
  CL_INLINE Rank cl_##name##_rank_##T(cl_##T x) {                                                \
    const Bits bits = (cl_bits_##T){x}.bits;                                                     \
    return (bits ^ (Bits)((Rank)bits >> (8 * sizeof bits - 1)) >> 1) + (shift);                  \
  }                                                                                              \
  CL_INLINE cl_##T cl_##name##_of_rank_##T(Rank rank) {                                          \
    const Bits bits = (Bits)rank - (shift);                                                      \
    return (cl_bits_##T){.bits = bits ^ (Bits)((Rank)bits >> (8 * sizeof bits - 1)) >> 1}.value; \
  }

#define CL_FLOAT(T, f, Bits, Rank, nans)                                          \
  typedef union {                                                                 \
    cl_##T value;                                                                 \
    Bits bits;                                                                    \
  } cl_bits_##T;                                                                  \
  CL_FLOAT_EXTREME(min, T, Bits, <, >=, 1, CL_MERGE_MIN)                          \
  CL_FLOAT_EXTREME(max, T, Bits, >, <=, 0, CL_MERGE_MAX)                          \
  CL_RANKS(min, T, Bits, Rank, nans)                                              \
  CL_RANKS(max, T, Bits, Rank, -nans)                                             \
  CL_INLINE int cl_below_##T(cl_##T a, cl_##T b) {                                \
    if (a > b || b != b) return 0;                                                \
    return a != b || (__builtin_signbit(a) && !__builtin_signbit(b));             \
  }                                                                               \
  CL_INLINE int cl_above_##T(cl_##T a, cl_##T b) { return cl_below_##T(-a, -b); } \
  static inline cl_##T cl_modulo_##T(cl_##T a, cl_##T b) {                        \
    const cl_##T rest = __builtin_fmod##f(a, b);                                  \
    if (rest == 0) return __builtin_copysign##f(0, b);                            \
    return (rest < 0) != (b < 0) ? rest + b : rest;                               \
  }                                                                               \
  static inline cl_##T cl_divide_##T(cl_##T a, cl_##T b) {                        \
    if (b == 0) return a / b;                                                     \
    const cl_##T rest = __builtin_fmod##f(a, b);                                  \
    cl_##T quotient = (a - rest) / b;                                             \
    if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;                        \
    if (quotient == 0) return __builtin_copysign##f(0, a / b);                    \
    const cl_##T whole = __builtin_floor##f(quotient);                            \
    return quotient - whole > 0.5f ? whole + 1 : whole;                           \
  }
CL_FLOAT(f32, f, cl_u32, cl_i32, 0x7FFFFFU)
CL_FLOAT(f64, , cl_u64, cl_i64, 0xFFFFFFFFFFFFFUL)

/* GCC would make a branch of `?:`, and move into it the loads and calls that only one arm needs. */
#define CL_SELECT(T, Bits)                                          \
  CL_INLINE cl_##T cl_select_##T(cl_u8 holds, cl_##T a, cl_##T b) { \
    union {                                                         \
      cl_##T value;                                                 \
      Bits bits;                                                    \
    } one = {a}, other = {b};                                       \
    other.bits ^= (one.bits ^ other.bits) & -(Bits)holds;           \
    return other.value;                                             \
  }
CL_SELECT(u8, cl_u8)
CL_SELECT(i32, cl_u32)
CL_SELECT(i64, cl_u64)
CL_SELECT(f32, cl_u32)
CL_SELECT(f64, cl_u64)

/* Has the sign of the exact a - b. Where `a` rounds to `b`, its two parts convert and subtract without rounding. */
CL_INLINE cl_f64 cl_excess(cl_i64 a, cl_f64 b) {
  const cl_f64 rough = (cl_f64)a - b;
  return rough != 0 ? rough : ((cl_f64)(a & ~2047L) - b) + (cl_f64)(a & 2047);
}

/* Undoes what foreign code did to this thread's rounding mode, traps and treatment of the smallest floats. */
CL_INLINE void cl_reset_float_modes(void) {
  const cl_u32 usual_sse = 0x1F80, sse_flags = 0x3F;
  const unsigned short usual_x87 = 0x37F;
  cl_u32 sse;
  unsigned short x87;
  __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87) : : "memory");
  if (CL_RARELY((sse & ~sse_flags) != usual_sse || x87 != usual_x87)) {
    __asm__ volatile("ldmxcsr %0; fnclex; fldcw %1" : : "m"(usual_sse), "m"(usual_x87) : "memory");
  }
}

/* Guards a constant that is computed once. */
enum { cl_unmade, cl_made, cl_faulty };
typedef struct cl_once {
  int locked, state;
} cl_once;
CL_INLINE int cl_state_of(cl_once* once) { return __atomic_load_n(&once->state, __ATOMIC_ACQUIRE); }
CL_INLINE void cl_lock(cl_once* once) {
  while (__atomic_exchange_n(&once->locked, 1, __ATOMIC_ACQUIRE)) __builtin_ia32_pause();
}
CL_INLINE int cl_unlock(cl_once* once, int faulted) {
  __atomic_store_n(&once->state, faulted ? cl_faulty : cl_made, __ATOMIC_RELEASE);
  __atomic_store_n(&once->locked, 0, __ATOMIC_RELEASE);
  return faulted;
}

/* fma, min and max of whole vectors of floats, with the bits of the scalar forms. GCC's vectors have no operator for
   them, and what it makes of a loop over the lanes is slower than no block at all. */
#if defined(__AVX2__) && defined(__FMA__)
#define CL_PACKED_f32 "ps %2, %1, %0"
#define CL_PACKED_f64 "pd %2, %1, %0"
#define CL_VECTOR_FMA(T, result, a, b, c) \
  result = c;                             \
  __asm__("vfmadd231" CL_PACKED_##T : "+v"(result) : "v"(a), "v"(b))
#define CL_VECTOR_EXTREME(name, MERGE, T, result, a, b)              \
  {                                                                  \
    __typeof__(a < b) one, other;                                    \
    __asm__("v" #name CL_PACKED_##T : "=v"(one) : "v"(a), "v"(b));   \
    __asm__("v" #name CL_PACKED_##T : "=v"(other) : "v"(b), "v"(a)); \
    const __typeof__(one[0]) minus = (cl_bits_##T){-0.0}.bits;       \
    result = (__typeof__(a))MERGE(one, other, minus);                \
  }
#else
#define CL_BY_LANES(result, value) \
  for (cl_size lane = 0; lane < sizeof result / sizeof result[0]; ++lane) result[lane] = value
#define CL_FMA_f32 __builtin_fmaf
#define CL_FMA_f64 __builtin_fma
#define CL_VECTOR_FMA(T, result, a, b, c) CL_BY_LANES(result, CL_FMA_##T(a[lane], b[lane], c[lane]))
#define CL_VECTOR_EXTREME(name, MERGE, T, result, a, b) CL_BY_LANES(result, cl_##name##_##T(a[lane], b[lane]))
#endif
#define CL_VECTOR_MIN(...) CL_VECTOR_EXTREME(min, CL_MERGE_MIN, __VA_ARGS__)
#define CL_VECTOR_MAX(...) CL_VECTOR_EXTREME(max, CL_MERGE_MAX, __VA_ARGS__)

/* The first keeps operations on vectors in their written order. The second keeps GCC from making a pointer of each
   distance from this one. Neither is an instruction. */
#ifdef __AVX2__
#define CL_IN_ORDER(vector) __asm__ volatile("" : "+v"(vector))
#else
#define CL_IN_ORDER(vector)
#endif
#define CL_HIDE_POINTER(pointer) __asm__("" : "+r"(pointer))

/* The sum of eight lanes, in the language's order. */
#define CL_TOTAL(T)                                                                                             \
  CL_INLINE cl_##T cl_total_##T(const cl_##T* lane) {                                                           \
    typedef cl_##T four __attribute__((vector_size(4 * sizeof(cl_##T))));                                       \
    const four pairs = (four){lane[0], lane[1], lane[2], lane[3]} + (four){lane[4], lane[5], lane[6], lane[7]}; \
    return (pairs[0] + pairs[2]) + (pairs[1] + pairs[3]);                                                       \
  }
CL_TOTAL(f32)
CL_TOTAL(f64)

CL_INLINE const char* cl_bytes(const cl_text* text) {
  return text->size <= cl_inline_limit ? (const char*)text + sizeof text->size : text->data;
}

CL_INLINE cl_u64 cl_word(const void* bytes, cl_size offset) {
  cl_u64 word;
  __builtin_memcpy(&word, (const char*)bytes + offset, sizeof word);
  return word;
}

CL_INLINE int cl_equal(cl_text a, cl_text b) {
  if (cl_word(&a, 0) != cl_word(&b, 0)) return 0;
  return a.size <= cl_inline_limit ? cl_word(&a, 8) == cl_word(&b, 8) : !__builtin_memcmp(a.data, b.data, a.size);
}

static inline int cl_compare(cl_text a, cl_text b) {
  const cl_u32 left = __builtin_bswap32(cl_word(&a, 0) >> 32), right = __builtin_bswap32(cl_word(&b, 0) >> 32);
  if (left != right) return left < right ? -1 : 1;
  const int order = __builtin_memcmp(cl_bytes(&a), cl_bytes(&b), a.size < b.size ? a.size : b.size);
  return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

CL_INLINE int cl_below_text(cl_text a, cl_text b) { return cl_compare(a, b) < 0; }
CL_INLINE int cl_above_text(cl_text a, cl_text b) { return cl_compare(a, b) > 0; }
CL_EXTREMES(text)

/* How many bytes of a word continue a code point: those of the form 10xxxxxx. */
CL_INLINE cl_i64 cl_continuations(cl_u64 word) {
  return __builtin_popcountll(word & ~(word << 1) & 0x8080808080808080);
}

/* Of at least eight bytes. */
static __attribute__((noinline, unused)) cl_i64 cl_code_points(const char* data, cl_size size) {
  cl_i64 length = size;
  cl_size done = 0;
  for (; done + 8 < size; done += 8) length -= cl_continuations(cl_word(data, done));
  return length - cl_continuations(cl_word(data, size - 8) >> 8 * (done + 8 - size));
}

CL_INLINE cl_i64 cl_length(cl_text text) {
  const cl_i64 size = text.size;
  if (size <= cl_inline_limit) {
    return size - cl_continuations(cl_word(&text, 0) >> 32) - cl_continuations(cl_word(&text, 8));
  }
  /* Words that overlap show a short text to be ASCII, with no loop whose end must be foreseen. */
  if (size <= 32) {
    cl_u64 bits = cl_word(text.data, 0) | cl_word(text.data, size - 8);
    if (size > 16) bits |= cl_word(text.data, 8) | cl_word(text.data, size - 16);
    if ((bits & 0x8080808080808080) == 0) return size;
  }
  return cl_code_points(text.data, size);
}

/* What one `len` or `substr` has learnt of the long input text that it saw last in this call. With it, going through a
   text a character at a time does not count from its start for each. */
typedef struct cl_cursor {
  const char* data;
  cl_u32 size, byte;
  cl_i64 point, length; /* The code point that starts at `byte`; 0 while the length is unknown. */
} cl_cursor;
enum { cl_long_text = 256 };

CL_INLINE void cl_aim(cl_cursor* cursor, cl_text text) {
  if (cursor->data != text.data || cursor->size != text.size) *cursor = (cl_cursor){text.data, text.size};
}

CL_INLINE cl_i64 cl_length_near(cl_cursor* cursor, cl_text text) {
  if (text.size < cl_long_text) return cl_length(text);
  cl_aim(cursor, text);
  return cursor->length != 0 ? cursor->length : (cursor->length = cl_length(text));
}

/* Moves to the code point `start`, but stops where the rest would be short enough to stand inline. */
static __attribute__((noinline, unused)) void cl_seek(cl_cursor* cursor, cl_i64 start) {
  const char* const data = cursor->data;
  cl_u32 byte = cursor->byte;
  cl_i64 point = cursor->point;
  if (start < point / 2) byte = point = 0;
  while (point > start && byte > 0) point -= (data[--byte] & 0xC0) != 0x80;
  for (; start - point > 8 && cursor->size - byte > 32; byte += 8)
    point += 8 - cl_continuations(cl_word(data, byte + 1));
  while ((point < start && cursor->size - byte > 32) || (data[byte] & 0xC0) == 0x80) {
    point += (data[++byte] & 0xC0) != 0x80;
  }
  cursor->byte = byte;
  cursor->point = point;
}

CL_INLINE cl_text cl_substring_near(cl_cursor* cursor, cl_text text, cl_i64 start, cl_i64 count) {
  if (text.size >= cl_long_text && start > 0) {
    cl_aim(cursor, text);
    cl_seek(cursor, start);
    text.data += cursor->byte;
    text.size -= cursor->byte;
    start -= cursor->point;
  }
  return cl_host.substring(text, start, count);
}

CL_INLINE int cl_starts_with(cl_text text, cl_text part) {
  return part.size <= text.size && !__builtin_memcmp(cl_bytes(&text), cl_bytes(&part), part.size);
}

CL_INLINE int cl_ends_with(cl_text text, cl_text part) {
  return part.size <= text.size &&
         !__builtin_memcmp(cl_bytes(&text) + (text.size - part.size), cl_bytes(&part), part.size);
}

CL_INLINE char* cl_state(char* const* chunks, cl_u32 shift, cl_u32 slot, cl_size bytes) {
  return chunks[slot >> shift] + (slot & ((1u << shift) - 1)) * bytes;
}
