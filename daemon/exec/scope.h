/* Takes a request's text to the device: locks what its names mean, which is its arguments first and
 * then resident arrays; has it compiled; runs it; and gives names what it makes. */
#pragma once

#include "daemon/exec/arguments.h"
#include "kernels/runtime/bind.h"

struct scope {
    struct operands operands; /* first, for its callback */
    struct request *request;
    struct source *source;
    struct compile_options options;
    int64_t counts[MAX_COUNTS];
    struct bindings bindings;
    const struct rebinding *rebinding; /* the next that is to take effect */
    continuation *again;
    struct resident {
        struct entry *entry; /* NULL for a local name, or an argument with a value of its own */
        const struct argument *argument;            /* that names the entry, if any */
        const struct description *next_description; /* of a local that outlasts its executable */
    } names[];
};

/* Reads `args`, `bounds` and `reproducible`, and locks the resident arrays. The scope is then the
 * request's. */
bool scope_open(struct request *request, struct source_text text, struct error *error);

/* The rest needs the locks to be granted. */

/* Starts a task on the device of the locked arrays, or else on the first. */
bool scope_compile(struct request *request, struct error *error);

/* Whether what it has compiled may go into a batch, in place of being bound. */
bool scope_is_small_scatter(const struct request *request);

/* Binds and runs the task. `destination` is for an expression's result. `again` is to compile anew
 * if a shape depended on data, or if memory was short and less will do. */
bool scope_await(struct request *request, void *destination, continuation *again,
                 struct error *error);

/* Fails with the reason if the task, which has run, was refused. */
bool scope_check_outcome(struct request *request, struct error *error);
