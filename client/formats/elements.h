/* The elements of binary files. */
#pragma once

#include "client/formats/format.h"

/* From NumPy's name for a dtype, or its code: int16, i2, >i2. False if cxd cannot hold it. */
bool encoding_parse(struct text text, struct encoding *encoding);
/* NumPy's code, with no byte order. */
const char *dtype_code(enum dtype dtype);

/* 0 for a field named as a real part, 1 for an imaginary one, or -1. */
int part_named(struct text name);

/* As elements_read, from a stream of `present` bytes, or -1 if that is not known. */
bool elements_read_sized(struct input *input, int64_t present, const struct contents *contents,
                         struct host_array *array, struct error *error);
bool elements_read(struct input *input, const struct contents *contents, struct host_array *array,
                   struct error *error);

void elements_write(const struct output *output, const struct host_array *array);
/* `dtype` is a floating one, and complex if the array is. Fails at a value past its range. */
bool elements_write_as(const struct output *output, const struct host_array *array,
                       enum dtype dtype, bool fortran_order, struct error *error);

/* Its real and imaginary part. */
void element_at(const struct host_array *array, size_t index, double parts[2]);
