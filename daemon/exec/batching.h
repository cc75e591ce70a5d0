/* Small scatters of all connections go into their device's batches. A batched request holds no lock
 * and leaves its session free for the next: it counts in the `batched` of its entry and of its
 * session, and whoever needs either waits for that to fall to 0. */
#pragma once

#include "daemon/exec/request.h"
#include "kernels/backends/cpu/batch/small_scatter.h"

void batching_release(struct batching *batching);

void pack_scatter_result(msgpack_packer *packer, enum strategy strategy, bool planned);

/* Comes before the first scatter is added for a device. */
bool batching_open(struct shared_state *shared, int device, struct error *error);

/* Whether the session's next scatter might find no room. It goes on when its others are answered.
 */
bool batching_is_crowded(const struct session *session);

enum batching_result { BATCHED, BATCH_FULL, BATCH_REFUSED };

/* Adds the session's present message to a batch, which then answers it. No other request may have
 * a lock on the target. */
enum batching_result batching_add(struct session *session, struct entry *target,
                                  const struct small_scatter *small, uint64_t start,
                                  struct bounds_error *bounds_error);
