/* Errors as values. */
#include "proto/error.h"

#include <stdarg.h>
#include <stdio.h>

const char *const error_kind_names[ERROR_KIND_COUNT] = {
    "none",      "invalid", "not_found",   "exists",      "denied", "bounds",
    "no_memory", "limit",   "unsupported", "interrupted", "device", "aborted",
};

void error_set(struct error *error, enum error_kind kind, const char *format, ...) {
    struct error made = {.kind = kind};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.message, sizeof made.message, format, arguments);
    va_end(arguments);
    *error = made;
}

void error_set_no_host_memory(struct error *error) {
    error_set(error, ERROR_NO_MEMORY, "the host is out of memory");
}
