/* What one user holds on all devices, and may hold. Only the event loop's thread touches it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/error.h"

/* Zero is a new account with no limit. The limit may fall below what is held. */
struct account {
    size_t bytes, byte_limit;
    uint64_t device_nanoseconds; /* for which its requests have had a stream */
    uint64_t last_turn;          /* when one last got a stream */
};

/* Fails with ERROR_LIMIT. */
bool account_charge(struct account *account, size_t bytes, struct error *error);
void account_refund(struct account *account, size_t bytes);
