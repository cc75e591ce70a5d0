/* Runs one request, from its checked fields to its reply. */
#pragma once

#include "daemon/exec/state.h"

/* Makes the session's request a new one, for its present message. */
struct request *request_begin(struct session *session);
/* Runs a continuation, and ends the request unless that awaits something. The session hears of the
 * end through `session_answer`, and then `session_continue`. */
void request_run(struct request *request, continuation *next);
void request_end(struct request *request, const struct error *error);
continuation request_succeed;

/* Zeroed memory that lasts as long as the request, kept in `state`. */
void *request_new_state(struct request *request, size_t bytes, struct error *error);
/* Room for a download, not zeroed. A request may ask once. */
void *request_host_memory(struct request *request, size_t bytes, struct error *error);

/* Runs `next` once a batch has ended, or a streamed request of its session. */
bool request_park(struct request *request, continuation *next);
void requests_resume_parked(struct shared_state *shared);

/* Runs `next` once nothing of its session or of its locked arrays is in a batch; nor, unless it
 * `may_stream`, anything of its session on a stream. */
bool request_await_drained(struct request *request, continuation *next, struct error *error);
continuation request_drain; /* the same, for `when_drained` */
/* Waits for something else, which then calls `request_resume` from the loop. */
bool request_await_resumption(struct request *request, continuation *next);
void request_resume(struct request *request);
/* Runs `blocking` on a worker, and then `next`, unless that failed. */
bool request_await_work_item(struct request *request, struct work_queue *work_queue,
                             continuation *blocking, continuation *next);
void request_release_task(struct request *request);

/* Gives up its task and its locks, so that it may make others. */
void request_start_over(struct request *request);
