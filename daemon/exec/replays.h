/* Recent texts of `eval` that came to plain maps, reductions and scans. Loops send the same text
 * again and again, and while its names mean what they did, it needs no parsing, typing or lowering.
 */
#pragma once

#include "proto/syntax/syntax.h"

struct scope;

enum { REPLAY_SLOTS = 256 };

/* Zero at first. A text has one slot, and takes it from any other. */
struct replays {
    struct replay *slots[REPLAY_SLOTS];
};

/* Keeps the steps of the scope's task, if they can be replayed. They must be all of the text's. */
void replays_keep(struct scope *scope, struct text text, const struct mention *mentions);
/* The names of a text that is kept, or NULL. They last until the next call of another function. */
const struct mention *replays_mentions(const struct scope *scope, struct text text);
/* Gives the scope's new task the kept steps. If it cannot, the task is of no further use. */
bool replays_lower(struct scope *scope, struct text text);
void replays_release(struct replays *replays);
