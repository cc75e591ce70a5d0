/* Keeps a durable array's file honest: it exists from the array's making to its freeing, and says
 * so if it is outdated. The disk comes first, so that a request that it fails changes nothing. */
#pragma once

#include "daemon/exec/request.h"

/* Arrays cross between a device and a file in pieces of this size. */
enum { FILE_PIECE_BYTES = 8 << 20 };

/* Whether the caller may make the entry durable, or no longer so. */
bool durability_check_change(const struct request *request, const struct entry *entry,
                             struct error *error);

/* Runs `next` once the files of all that the request will change are marked, and if their elements
 * will change, have room for the next checkpoint. It fails at once only if `next` does. */
bool durability_await_marks(struct request *request, enum staleness staleness, continuation *next,
                            struct error *error);
/* Whether a write in place would have nothing to wait for there. */
bool durability_is_marked(const struct entry *entry);
bool durability_await_first_file(struct request *request, struct entry *entry,
                                 const struct description *description, int device,
                                 continuation *next, struct error *error);
bool durability_await_removal(struct request *request, struct entry *entry, continuation *next);

/* As `request_await_work_item`, for reading or writing a checkpoint. */
bool durability_await_transfer(struct request *request, continuation *blocking, continuation *next);

/* Not opened. Any thread may call it for an entry that is locked. */
struct array_file entry_file(const struct entry *entry);
