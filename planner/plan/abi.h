/* How a worker calls generated code. This text also opens every generated file, so it includes nothing. */
#ifndef CLEAVE_ABI_H
#define CLEAVE_ABI_H

typedef __UINT8_TYPE__ cl_u8;
typedef __UINT32_TYPE__ cl_u32;
typedef __INT64_TYPE__ cl_i64;
typedef __SIZE_TYPE__ cl_size;

/* Laid out as data::Text. Up to 12 bytes stand in `prefix` and `rest`, padded with zeros. */
typedef struct cl_text {
  cl_u32 size;
  char prefix[4];
  union {
    char rest[8];
    const char* data;
  };
} cl_text;

/* One cell a row: a scalar, a cl_text, or a pointer to an array's elements. See data::Column. */
typedef struct cl_column {
  void* cells;
  cl_u8* nulls;
} cl_column;

#endif
