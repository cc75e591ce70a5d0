/* One compilation: what it was asked, and what it has made so far. Functions that take a context
 * leave their errors in it. Those that return a pointer give NULL on one, and when given NULL. */
#pragma once

#include "kernels/compiler/ir/executable.h"
#include "kernels/compiler/ir/traits.h"

enum { MAX_COUNTS = 32, MAX_FUSED_WRITES = 8 };

struct compile_options {
    const struct device_traits *traits;
    enum bounds bounds;
    size_t memory_bytes; /* that the user could have of the device */
    bool reproducible;
    bool is_frugal; /* it takes no temporary that it can do without */
    bool may_guess; /* it is never run, so a mask may be taken to keep everything */
    /* Where the text goes on, what it has visited, and the counts that this statement has had. */
    int first_statement, count_count;
    int64_t visited;
    const int64_t *counts;
};

/* In place of counts that are not known. */
enum guess { GUESS_NONE, GUESS_ONE, GUESS_MOST };

/* Its slot is negative until it has been given one. */
struct temporary {
    struct buffer buffer; /* first, so that it leads here */
    int last_use;
};

/* A hash table that keeps one copy of each item. Zero is an empty one. */
struct intern_table {
    struct interned **buckets;
    size_t bucket_count, count;
};

/* The one copy of `bytes` that starts with the item's first `key_bytes`, which have no padding. */
void *intern(struct intern_table *table, struct arena *arena, const void *item, size_t key_bytes,
             size_t bytes, struct error *error);

struct context {
    struct compile_options options;
    enum guess guess;
    struct error *error;
    struct arena arena; /* for all that does not outlast it */
    struct executable *executable;
    struct step **last_step;
    struct intern_table interned;
    int buffer_count, temporary_count, site_count, order_count;

    struct scope *scope;
    const struct operands *operands;
    int name_count;
    int parts;                          /* of all its programs, written out */
    int listed;                         /* how many items of lists have been read */
    const struct parameter *parameters; /* of the definition that is being typed */
    int definition_depth;
    int statement, counts_used;
    const struct node *counts_of[MAX_COUNTS]; /* this statement's, so that equal ones are one */
    const struct node *counted;               /* that typing could not go on without */
    struct pending_keys *checks;              /* inner gathers first */
    /* Writes that are held back, for more to join their map. */
    struct write {
        const struct node *target, *value;
    } writes[MAX_FUSED_WRITES];
    int write_count;
    const struct buffer *written; /* by the statement whose parts are being hoisted, if it reads
                                     that elsewhere too */
};

/* For `return REFUSE(…)` in a function that gives a pointer. */
#define REFUSE_AS(context, ...) (error_set((context)->error, __VA_ARGS__), NULL)
#define REFUSE(context, ...) REFUSE_AS(context, ERROR_INVALID, __VA_ARGS__)

static inline void *context_take(struct context *context, size_t count, size_t size) {
    return arena_take(&context->arena, count, size, context->error);
}

/* The same, for what the executable keeps. */
static inline void *context_keep(struct context *context, size_t count, size_t size) {
    return arena_take(&context->executable->arena, count, size, context->error);
}

#define CONTEXT_NEW(context, type) ((type *)context_take(context, 1, sizeof(type)))

/* Nodes are made of such copies, so equal expressions are one node, across statements too. */
void *context_intern(struct context *context, const void *item, size_t key_bytes, size_t bytes);
/* A placeholder, for the next slot. */
struct buffer *context_buffer(struct context *context, size_t bytes);
struct buffer *context_temporary(struct context *context, size_t bytes);
/* Counts `count` times `each` elements against the request's limit. */
bool context_visit(struct context *context, int64_t count, int64_t each);

/* Computes a number, which is a variable unless both inputs are constants. */
bool number_derive(struct context *context, derivation *derive, int detail, struct scalar x,
                   struct scalar y, struct scalar *result);
/* Only the kind of a number may be looked at without this. */
struct scalar number_pin(struct context *context, struct scalar number);
