/* How a worker calls generated code. This text also opens every generated file, so it includes nothing. */
#ifndef CLEAVE_ABI_H
#define CLEAVE_ABI_H

typedef __UINT8_TYPE__ cl_u8;
typedef __UINT32_TYPE__ cl_u32;
typedef __UINT64_TYPE__ cl_u64;
typedef __INT32_TYPE__ cl_i32;
typedef __INT64_TYPE__ cl_i64;
typedef __SIZE_TYPE__ cl_size;
typedef float cl_f32;
typedef double cl_f64;

enum { cl_inline_limit = 12, cl_scratch_alignment = 64 };

/* Laid out as columns::Text. Up to 12 bytes stand in `prefix` and `rest`, padded with zeros. */
typedef struct cl_text {
  cl_u32 size;
  char prefix[4];
  union {
    char rest[8];
    const char* data;
  };
} cl_text;

/* A text in a scan's state. `buffer` is the host's name for the memory that it owns, and starts as 0. */
typedef struct cl_owned_text {
  cl_text text;
  cl_size buffer;
} cl_owned_text;

/* One cell a row: a scalar, a cl_text, or a pointer to an array's elements. See columns::Column. */
typedef struct cl_column {
  void* cells;
  cl_u8* nulls;
  void* elements; /* Of an output that `stores`: room for one array a row, filled in the order of the cells. */
} cl_column;

/* Why a row stopped a call. */
typedef struct cl_fault {
  cl_u32 kind; /* An ir::Fault. */
  cl_u32 line, column, width;
  cl_i64 index, begin, end; /* Of OutOfBounds. */
  cl_text text;             /* Of those that are `is_about_text`. */
} cl_fault;

/* One call of a routine. */
typedef struct cl_call {
  cl_size rows;
  const cl_column* inputs;
  const cl_column* outputs;
  cl_size kept;      /* Set to the number of rows written. */
  cl_u32* kept_rows; /* A routine that filters lists them here. */
  char* scratch;
  cl_i64 member;          /* The value of `self`. */
  const cl_i64* counters; /* Of each loop. They change between calls. */

  /* Slots are numbered as they are first seen, so a row is its key's first exactly if its slot is `known_keys`. */
  const cl_u32* slots;
  cl_size known_keys;
  char* const* state_chunks; /* Each holds the states of 2^chunk_shift slots. */
  cl_u32 chunk_shift;

  /* Temporary texts form a stack, and this is its height. The host pushes; generated code pops by lowering it. */
  cl_size texts;
  cl_fault fault;
  void* host;
  void* team; /* The threads that may share a loop; 0 if this call has only its own. */

  /* If the host `skips_failures`, a row that fails after the steps of its scan leaves its state, and says so. */
  cl_u8 skips_failures;
  cl_u8 has_left_state;
} cl_call;

/* What a plan::Compute's symbol names. */
typedef struct cl_routine {
  cl_size (*run)(cl_call* call); /* Returns `rows`, or the index of the faulty row. */
  const cl_u8* stores;           /* For each output: whether it needs `elements`. */
  const cl_u8* shares;           /* For each output and then each input: whether it may point into its payload. */
  cl_size chunk_bytes;           /* The scratch memory of each further thread that shares a loop; 0 if none does. */
  cl_size row_work;              /* Roughly the operations in a row, if rows may be spread over threads; else 0. */
} cl_routine;

/* Runs the iterations begin..end of a loop. `variables` holds what its body reads from outside. */
typedef void cl_chunk(cl_call* call, char* scratch, const void* variables, cl_i64 begin, cl_i64 end);

/* Name and accuracy of SLEEF's functions of one argument, and of two. */
#define CL_UNARY_MATH(X) X(exp, u10) X(log, u10) X(sin, u10) X(cos, u10) X(tan, u10) X(tanh, u10) X(erfc, u15)
#define CL_BINARY_MATH(X) X(atan2, u10) X(pow, u10)
/* Each has eight forms: for f64 and then for f32, a scalar one and those for vectors of 16, 32 and 64 bytes. */
enum { cl_math_forms = 9 * 8 };

/* What generated code asks of the process that loaded it, which fills in the variable `cl_host`. A `scalar` is an
   ir::Scalar. A text result is a temporary unless its line says otherwise. */
typedef struct cl_services {
  void (*math[cl_math_forms])(void); /* First, and in the order above: the prelude jumps through it by offset. */
  cl_f64 (*round_f64)(cl_f64 x, cl_i64 digits);
  cl_f32 (*round_f32)(cl_f32 x, cl_i64 digits);
  /* These three return whether they have a result. */
  int (*round_i64)(cl_i64 x, cl_i64 digits, cl_i64* result);
  int (*parse)(cl_text text, int scalar, void* result);
  int (*parse_time)(cl_text text, cl_text format, cl_i64* result);

  cl_text (*spell)(cl_call* call, int scalar, const void* value);
  cl_text (*concatenate)(cl_call* call, cl_text left, cl_text right);
  cl_text (*lower)(cl_call* call, cl_text text);
  cl_text (*upper)(cl_call* call, cl_text text);
  cl_text (*replace)(cl_call* call, cl_text text, cl_text old, cl_text with);
  cl_text (*copy)(cl_call* call, cl_text text);
  const char* (*terminate)(cl_call* call, cl_text text);
  cl_text (*trim)(cl_text text);                                  /* A part of its argument. */
  cl_text (*substring)(cl_text text, cl_i64 start, cl_i64 count); /* A part of its argument. */
  int (*contains)(cl_text text, cl_text part);
  /* 1 for a match, 0 for none, -1 for a bad pattern. With `group`, a match gives a part of `text`, as `extract`
     does, and -2 says that the part would cut a character. */
  int (*search)(cl_call* call, cl_text text, cl_text pattern, cl_text* group);
  cl_text (*keep)(cl_call* call, cl_text text); /* A copy that lives as long as the call's outputs. */
  void (*own)(cl_call* call, cl_owned_text* state, cl_text text);
  /* Runs a whole loop in chunks. Chunks that run together have different `call`s and `scratch`. */
  void (*share)(cl_call* call, char* scratch, cl_chunk* chunk, const void* variables, cl_i64 begin, cl_i64 end,
                cl_i64 step);

  void* const* externs; /* One function for each of the plan's. */
} cl_services;

#endif
