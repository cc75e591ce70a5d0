/* Small scatters of all connections ride in their device's batches. A rider holds no lock and
 * leaves its session free for the next request: it counts in the `batched` of its entry and of its
 * session, and whoever needs either waits for that to fall to 0. */
#pragma once

#include "daemon/exec/request.h"
#include "kernels/backends/cpu/batch/small_scatter.h"

/* Zero at first. */
struct batching {
    struct small_workspace *workspace;
    struct platform *platforms[MAX_DEVICES];
    struct request *parked; /* until the next batch ends */
};

void batching_release(struct batching *batching);

void pack_scatter_result(msgpack_packer *packer, enum strategy strategy, bool planned);

/* Runs `next` once nothing of the request's session or locked arrays is in a batch. */
bool batching_await_drained(struct request *request, continuation *next, struct error *error);

/* Takes over a scatter whose task, with the lock on `target`, is a small one. `on_bounds_error` is
 * the continuation that explains an index out of bounds. */
bool batching_admit(struct request *request, struct entry *target, continuation *on_bounds_error,
                    struct error *error);

/* Whether the session's next scatter might find no room. It goes on when its riders are answered.
 */
bool batching_is_crowded(const struct session *session);

enum boarding { BOARDED, BOARDING_FULL, BOARDING_REFUSED };

/* Adds the session's present message to a batch, which then answers it. No other request may have
 * a lock on the target, and a scatter must have been admitted to its device before. */
enum boarding batching_board(struct session *session, struct entry *target,
                             const struct small_scatter *small, uint64_t start,
                             struct bounds_error *bounds_error);
