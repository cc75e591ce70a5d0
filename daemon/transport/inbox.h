/* Cuts what arrives on a socket into frames, and pairs them with the descriptors sent along. */
#pragma once

#include "proto/frame.h"
#include "proto/mailbox.h"

struct inbox {
    uint8_t *bytes;
    size_t capacity;
    size_t start, end; /* of what is held; the present frame is at `start` */
    struct frame_scan scan;
    bool handed_out;

    /* A read ends with the bytes that carry a descriptor, but does not say where they begin. So a
     * descriptor is on offer to each frame that starts in its read. */
    int latest_descriptor;
    int earlier_descriptor; /* for the present frame, if that `started_earlier` */
    bool started_earlier;
};

enum arrival { ARRIVAL_MORE, ARRIVAL_END, ARRIVAL_FAILED };

void inbox_init(struct inbox *inbox);
/* Drops all that it holds, and leaves it fit for use. */
void inbox_release(struct inbox *inbox);

/* Drops any frame that it has found. */
void inbox_drop_frame(struct inbox *inbox);
/* Then looks for the end of the next, by a scan if its length is given as 0. */
enum frame_state inbox_next(struct inbox *inbox, size_t known_length, struct error *error);
/* Reads once, after FRAME_PARTIAL: from any mailbox, which it closes, or else from the socket. */
enum arrival inbox_receive(struct inbox *inbox, int socket, struct mailbox *mailbox,
                           struct error *error);

/* What it holds, or all the memory that it has taken for a large frame. */
size_t inbox_bytes(const struct inbox *inbox);

static inline size_t inbox_held(const struct inbox *inbox) {
    return inbox->end - inbox->start;
}

/* Of the present frame: -1 for none; whoever takes it leaves -1. */
static inline int *inbox_descriptor(struct inbox *inbox) {
    return inbox->started_earlier ? &inbox->earlier_descriptor : &inbox->latest_descriptor;
}
