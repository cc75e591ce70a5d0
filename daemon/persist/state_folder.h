/* The folder that holds the files of durable arrays. */
#pragma once

#include <dirent.h>

#include "daemon/core/work_queue.h"
#include "daemon/persist/array_file.h"

struct state_folder {
    DIR *listing; /* NULL if the daemon has no such folder */
    /* Apart, so that a write that waits for its mark does not wait behind checkpoints. */
    struct work_queue brief_work_queue, long_work_queue;
    int64_t damaged_files;
};

/* These block. Opening makes the folder if need be, locks it against other daemons, and finishes or
 * removes what a checkpoint left. */
bool state_folder_open(struct state_folder *folder, uv_loop_t *loop, const char *path,
                       struct error *error);
void state_folder_close(struct state_folder *folder);
/* Goes through the arrays' files once. */
bool state_folder_next(struct state_folder *folder, struct array_file *file);
