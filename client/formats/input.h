/* What all readers need of their input. */
#pragma once

#include <inttypes.h>

#include "client/formats/format.h"

/* For `return FAIL_AT(…)` where there is an `error`. */
#define FAIL_AT(line, format, ...) \
    FAIL(error, ERROR_INVALID, "line %" PRId64 ": " format, line, ##__VA_ARGS__)

/* -1 unless it is a regular file. */
int64_t bytes_left(FILE *file);
/* Each makes a block, or the heap, hold at least so much. It may move. */
bool reserve(void **block, size_t *capacity, size_t bytes, struct error *error);
bool input_reserve(struct input *input, size_t bytes, struct error *error);
/* Always false: sets the error for a read of `part` that came short. */
bool read_failed(FILE *file, const char *part, struct error *error);
/* Fails if a file that starts so is of a well-known kind that is not the `expected` one. */
bool check_not_foreign(struct text start, const char *expected, struct error *error);

/* The `read` of text formats. */
bool table_read(struct input *input, const struct contents *contents, struct host_array *array,
                struct error *error);
