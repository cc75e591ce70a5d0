/* Shared memory that takes the socket's place for a short request and its reply, while their
 * receiver is awake and looking. Nobody sleeps on it, so it needs no way to wake anyone. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    MAILBOX_CLOSED,
    MAILBOX_OPEN
}; /* a higher state is MAILBOX_OPEN + the bytes that it holds */
enum { MAILBOX_BYTES = (32 << 10) - 8 };

struct mailbox {
    _Atomic uint64_t state;
    uint8_t bytes[MAILBOX_BYTES];
};

struct mailboxes {
    struct mailbox requests, replies;
};

/* For the receiver, who must close it again before sleeping. */
static inline void mailbox_open(struct mailbox *mailbox) {
    atomic_store_explicit(&mailbox->state, MAILBOX_OPEN, memory_order_release);
}

static inline bool mailbox_is_open(struct mailbox *mailbox) {
    return atomic_load_explicit(&mailbox->state, memory_order_relaxed) == MAILBOX_OPEN;
}

/* Copies out what it holds, and returns how much that is. The sender is not trusted. */
static inline size_t mailbox_close(struct mailbox *mailbox, void *room) {
    uint64_t state = atomic_exchange(&mailbox->state, MAILBOX_CLOSED);
    size_t length = state > MAILBOX_OPEN && state - MAILBOX_OPEN <= MAILBOX_BYTES
                        ? (size_t)(state - MAILBOX_OPEN)
                        : 0;
    memmove(room, mailbox->bytes, length);
    return length;
}

/* If this fails, the bytes must go by the socket, where the receiver then looks. */
static inline bool mailbox_post(struct mailbox *mailbox, const void *bytes, size_t length) {
    uint64_t open = MAILBOX_OPEN;
    bool fits = length <= MAILBOX_BYTES;
    if (atomic_load_explicit(&mailbox->state, memory_order_acquire) != open)
        return false;
    if (fits)
        memmove(mailbox->bytes, bytes, length);
    return atomic_compare_exchange_strong(&mailbox->state, &open,
                                          fits ? MAILBOX_OPEN + length : MAILBOX_CLOSED) &&
           fits;
}
