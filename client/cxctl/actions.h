/* The commands that send requests. Each invocation has passed its row of the table. */
#pragma once

#include "client/cxctl/command.h"

enum outcome run_alloc(struct session *session, const struct invocation *invocation);
enum outcome run_put(struct session *session, const struct invocation *invocation);
enum outcome run_fetch(struct session *session, const struct invocation *invocation);
enum outcome run_scatter(struct session *session, const struct invocation *invocation);
enum outcome run_eval(struct session *session, const struct invocation *invocation);
enum outcome run_convert(struct session *session, const struct invocation *invocation);
enum outcome run_free(struct session *session, const struct invocation *invocation);
enum outcome run_share(struct session *session, const struct invocation *invocation);
enum outcome run_checkpoint(struct session *session, const struct invocation *invocation);
enum outcome run_accept(struct session *session, const struct invocation *invocation);
enum outcome run_jobs(struct session *session, const struct invocation *invocation);
enum outcome run_cancel(struct session *session, const struct invocation *invocation);
enum outcome run_list(struct session *session, const struct invocation *invocation);
enum outcome run_status(struct session *session, const struct invocation *invocation);
