/* What one user holds on all devices, and may hold. Only the event loop's thread touches it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/error.h"

enum { MAX_MEMORIES = 65 }; /* one for each device, and the host's */

/* Zero is a new account with no limit. The limit may fall below what is held. */
struct account {
    size_t bytes, byte_limit;
    bool keeps_reserve; /* for other users */
    /* In each memory. */
    struct holding {
        size_t used, mapped; /* by its buffers, and by its own pool's slabs */
        size_t host;
    } holdings[MAX_MEMORIES];
    uint64_t device_nanoseconds;        /* for which its requests have had a stream */
    uint64_t last_turn, last_long_turn; /* when one last got a stream, and a long one its turn */
};

/* The one rule for all that users share: what stays free must be at least an eighth of what the
 * taker then holds. So nobody can have more than 8/9 of what the others have left. Returns the most
 * that may be taken. */
static inline size_t fair_share(size_t capacity, size_t taken, size_t held, bool keeps_reserve) {
    size_t left = taken < capacity ? capacity - taken : 0;
    size_t reserve = keeps_reserve ? (left + held + 8) / 9 : 0;
    return left > reserve ? left - reserve : 0;
}

/* Fails with ERROR_LIMIT. */
bool account_charge(struct account *account, size_t bytes, struct error *error);
void account_refund(struct account *account, size_t bytes);
