/* Small scatters of all connections go into their device's batches. A batched request holds no lock
 * and leaves its session free for the next: it counts in the `batched` of its entry and of its
 * session, and whoever needs either waits for that to fall to 0. */
#pragma once

#include "daemon/exec/request.h"

void pack_scatter_result(msgpack_packer *packer, enum strategy strategy, bool planned);

/* Whether the session's next scatter might find no room. It goes on when its others are answered.
 */
bool batching_is_crowded(const struct session *session);

/* Executes a compiled small scatter by adding it to a batch, which then answers it. */
continuation batching_add;
/* Does the same for the session's present message, if that repeats such a call and would wait for
 * nothing. It then needs no request and no lock. */
bool batching_repeat(struct session *session, const struct call *call);
