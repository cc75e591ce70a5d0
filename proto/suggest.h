/* Finds what a misspelt name may have meant. */
#pragma once

#include "proto/names.h"

/* Start it as {.typed = text}, and offer it each name that exists. */
struct suggestion {
    struct text typed;
    const char *best; /* NULL while none is near enough */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);
