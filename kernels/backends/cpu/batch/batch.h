/* Many requests' updates, for any arrays of one device, gathered for one launch. */
#pragma once

#include "kernels/backends/cpu/block.h"
#include "kernels/runtime/backend.h"
#include "kernels/runtime/batch_records.h"

enum { BATCH_REQUESTS = 4096, CHAIN_SLOT_BITS = 16, CHAIN_GROUP = 64 /* a bit each in a word */ };

/* Finds an element's last record in the batch that is filling. One serves all of a device's
 * batches, so that it stays in cache. Zero at first. */
struct chain_ends {
    uint32_t stamp;
    /* The newest records are entered later, by when their slots have come from memory. */
    unsigned waiting;
    uint32_t places[CHAIN_GROUP], marks[CHAIN_GROUP];
    uint32_t slots[1 << CHAIN_SLOT_BITS];
};

/* These block. A batch that is zero, or failed to open, may be closed too. */
bool batch_open(struct batch *batch, struct chain_ends *ends, struct device *device,
                struct error *error);
void batch_close(struct batch *batch, struct device *device);

void batch_clear(struct batch *batch);
bool batch_has_room(const struct batch *batch, int64_t elements);
/* Starts a request, for which there is room. No other batch may be filling. */
void batch_begin_request(struct batch *batch);
/* Adds target[positions[i]] op= values[i], in order, leaving out those whose position is -1.
 * `count` is at most a BLOCK. */
void batch_add(struct batch *batch, const struct access *target, enum scatter_op op,
               const struct series *positions, const void *values, int count);
/* Comes before the batch that was filling is launched. */
void batch_finish(struct batch *batch);
