/* Errors as values: a kind for programs and a message for people. */
#pragma once

#include <stdbool.h>

enum error_kind {
    ERROR_NONE,
    ERROR_INVALID,
    ERROR_NOT_FOUND,
    ERROR_EXISTS,
    ERROR_DENIED,
    ERROR_BOUNDS,
    ERROR_NO_MEMORY,
    ERROR_LIMIT,
    ERROR_UNSUPPORTED,
    ERROR_INTERRUPTED,
    ERROR_DEVICE,
    ERROR_ABORTED,
    ERROR_KIND_COUNT,
};

struct error {
    enum error_kind kind;
    char message[512];
};

extern const char *const error_kind_names[ERROR_KIND_COUNT];

/* The arguments may point into the error's own message, to add context to it. */
void error_set(struct error *error, enum error_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For `return FAIL(…)`. A macro, so that static analysis sees the false. */
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)

void error_set_no_host_memory(struct error *error);

/* Passes on what an allocator has returned, and sets that error for NULL. */
static inline void *or_no_memory(void *memory, struct error *error) {
    if (!memory)
        error_set_no_host_memory(error);
    return memory;
}
