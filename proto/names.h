/* Text that is not NUL-terminated, and the names that it may spell. */
#pragma once

#include <stddef.h>
#include <string.h>

#include "proto/error.h"

struct text {
    const char *start;
    size_t length;
};

static inline struct text text_of(const char *string) {
    return (struct text){string, strlen(string)};
}

static inline bool text_equal(struct text a, struct text b) {
    return a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

static inline bool text_is(struct text text, const char *string) {
    return text_equal(text, text_of(string));
}

/* A user's text, fit for a message: shortened, and printable ASCII alone. Use `quote(t).string`. */
struct quotation {
    char string[80];
};
struct quotation quote(struct text text);

/* Finds `text` among `choices`, or fails with a message that lists them as the values of `what`. */
bool choice_parse(struct text text, const char *what, const char *const *choices, int count,
                  int *chosen, struct error *error);

/* Accepts what may name an array or an argument. */
bool name_check(struct text name, struct error *error);
