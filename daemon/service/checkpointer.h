/* The daemon as its own client: it loads durable arrays at the start, and saves them at the stop.
 */
#pragma once

#include "daemon/exec/session.h"
#include "daemon/methods/restore.h"

/* Set `shared`, and zero the rest. */
struct checkpointer {
    struct session session; /* first, for its callback */
    struct shared_state *shared;
    bool is_hurried; /* set it to have no more files loaded */
    void (*on_done)(bool succeeded);
    struct error outcome; /* of the last request */

    struct array_file found;
    int first_device, attempts;
    struct restoring restoring;
};

/* One at a time. They log what goes wrong, and may call back at once. Loading blocks, so it is for
 * before clients are served; a file that does not load is no failure. */
void checkpointer_load(struct checkpointer *checkpointer, void (*on_done)(bool succeeded));
void checkpointer_save(struct checkpointer *checkpointer, void (*on_done)(bool succeeded));
