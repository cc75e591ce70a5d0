/* What libFuzzer's targets share. */
#pragma once

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* Unlike `assert`, it stays in a release build. */
#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)

static inline void require(bool holds, const char *condition, const char *file, int line) {
    if (holds)
        return;
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

/* Whatever the input, a bounds error has a kind and a message that is safe to print. */
static inline void require_explained(const struct error *error) {
    REQUIRE(error->kind > ERROR_NONE && error->kind < ERROR_KIND_COUNT);
    REQUIRE(error->message[0] != '\0');
    for (const char *at = error->message; *at; at++)
        REQUIRE(isprint((unsigned char)*at));
}
