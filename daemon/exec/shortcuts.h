/* A connection's recent small scatters. A message that differs from one of them only in its id and
 * in its arrays' bytes means the same, so it needs no scanning, unpacking, parsing or typing. */
#pragma once

#include "daemon/exec/state.h"
#include "kernels/backends/cpu/batch/small_scatter.h"

/* Takes `small`, whose inputs are still those of the message. */
void shortcuts_add(struct shortcuts *shortcuts, struct message_bytes message,
                   const struct entry *target, struct small_scatter *small);
/* Batches the message that the input starts with, if that is whole, has a shortcut, and nothing
 * stands in its way. Returns its length, or else 0. */
size_t shortcuts_take(struct session *session, struct message_bytes input);
void shortcuts_release(struct shortcuts *shortcuts);
