/* Lets a method's own handler lower its request, and has it change nothing. All its locks are for
 * reading. Arrays that it would write are replaced by stand-ins, its new arrays are scratch, and
 * its task is not submitted. */
#pragma once

#include "daemon/exec/request.h"

struct stand_in {
    struct entry *entry;
    struct array array; /* no buffer until it is made */
    int device;
    bool is_copy; /* which this owns; else it only has the entry's address */
    struct stand_in *next;
};

/* Set `on_granted`, and zero the rest. */
struct dry_run {
    continuation *on_granted; /* runs in place of the method's continuation, which is `lowering` */
    struct engine *engine;    /* if set, the method lowers for this one */

    continuation *lowering;
    bool is_lowering;
    struct typing *typing; /* the method's, if it has one */
    struct stand_in *stand_ins, *copying;
    continuation *after_copying;
};

/* Notes that the method would write the entry. */
bool dry_run_note_write(struct request *request, struct entry *entry, struct error *error);

/* The rest needs the locks to be granted. */

/* Makes the stand-ins copies in scratch, so that the task may be run. */
bool dry_run_await_copies(struct request *request, continuation *next, struct error *error);
/* Leaves the request with the method's first task, which may be empty. */
bool dry_run_lower(struct request *request, struct error *error);
/* Runs the task's steps, but for its copies to the host. */
bool dry_run_await_task(struct request *request, continuation *next, struct error *error);
/* Releases the stand-ins. */
void dry_run_end(struct request *request);
