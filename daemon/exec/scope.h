/* What the names in a request's text mean: its arguments first, then resident arrays. */
#pragma once

#include "daemon/exec/arguments.h"

struct scope {
    struct request *request;
    struct arguments arguments;
    struct typing typing;
};

/* Reads `args` and `bounds` into a zeroed scope, which must not move afterwards. */
bool scope_init(struct scope *scope, struct request *request, struct error *error);
/* Parses a field, and locks the resident arrays that it mentions. */
bool scope_parse(struct scope *scope, enum field field, enum grammar grammar, struct parsed *parsed,
                 struct error *error);
/* The second half of that alone. */
bool scope_lock(struct scope *scope, const struct mention *mentions, struct error *error);

/* The rest needs the locks to be granted. */

/* Starts a task on the device of the locked arrays, or else on the first. It takes the place of
 * any task before it. */
struct task *scope_new_task(struct scope *scope, struct error *error);
/* The entry behind a mentioned name; NULL if that is an argument with a value of its own. */
struct entry *scope_entry(const struct scope *scope, struct text name);
/* Lowers an assignment that has its target. `stands_alone` is as in `struct scatter_options`. */
bool scope_lower_write(struct scope *scope, const struct assignment *assignment, bool stands_alone,
                       struct error *error);
/* Fails with ERROR_BOUNDS if the task, which has run, met an index out of bounds. */
bool scope_check_outcome(const struct scope *scope, struct error *error);
