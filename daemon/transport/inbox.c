/* A connection's input buffer. It grows to hold one large frame, and shrinks again after it. */
#include "daemon/transport/inbox.h"

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/limits.h"

enum { USUAL_CAPACITY = 128 << 10, MIN_ROOM = 64 << 10 };
_Static_assert((int)MAILBOX_BYTES <= (int)MIN_ROOM, "a mailbox is emptied at once");

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

void inbox_init(struct inbox *inbox) {
    *inbox = (struct inbox){.latest_descriptor = -1, .earlier_descriptor = -1};
}

void inbox_release(struct inbox *inbox) {
    close_descriptor(&inbox->latest_descriptor);
    close_descriptor(&inbox->earlier_descriptor);
    free(inbox->bytes);
    inbox_init(inbox);
}

void inbox_drop_frame(struct inbox *inbox) {
    if (!inbox->handed_out)
        return;
    inbox->start += inbox->scan.length;
    inbox->scan = (struct frame_scan){0};
    inbox->handed_out = inbox->started_earlier = false;
    close_descriptor(&inbox->earlier_descriptor);
    if (inbox_held(inbox) > 0)
        return;
    close_descriptor(&inbox->latest_descriptor);
    if (inbox->capacity > USUAL_CAPACITY)
        inbox_release(inbox);
}

enum frame_state inbox_next(struct inbox *inbox, size_t known_length, struct error *error) {
    enum frame_state state = known_length ? FRAME_WHOLE : FRAME_PARTIAL;
    if (known_length)
        inbox->scan.length = known_length;
    else if (inbox_held(inbox) > 0)
        state = frame_scan(&inbox->scan, inbox->bytes + inbox->start, inbox_held(inbox),
                           MAX_MESSAGE_BYTES, MAX_MESSAGE_VALUES, error);
    inbox->handed_out = state == FRAME_WHOLE;
    return state;
}

/* Moves the partial frame to the front, with room for the rest of it and for some frames more. */
static bool make_room(struct inbox *inbox, struct error *error) {
    size_t held = inbox_held(inbox);
    if (inbox->start > 0)
        memmove(inbox->bytes, inbox->bytes + inbox->start, held);
    inbox->start = 0;
    inbox->end = held;
    size_t wanted = inbox->scan.length + MIN_ROOM;
    if (wanted < USUAL_CAPACITY)
        wanted = USUAL_CAPACITY;
    if (wanted == inbox->capacity)
        return true;
    uint8_t *bytes = or_no_memory(realloc(inbox->bytes, wanted), error);
    if (!bytes)
        return false;
    inbox->bytes = bytes;
    inbox->capacity = wanted;
    return true;
}

/* Returns the descriptor that came, or -1 unless there was exactly one. */
static int sole_descriptor(struct msghdr *message) {
    struct cmsghdr *header = CMSG_FIRSTHDR(message);
    if (!header || header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS)
        return -1;
    size_t count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    for (size_t i = 0; i < count; i++) {
        int descriptor;
        memcpy(&descriptor, CMSG_DATA(header) + i * sizeof descriptor, sizeof descriptor);
        if (count == 1 && !(message->msg_flags & MSG_CTRUNC))
            return descriptor;
        close(descriptor);
    }
    return -1;
}

enum arrival inbox_receive(struct inbox *inbox, int socket, struct mailbox *mailbox,
                           struct error *error) {
    if (!make_room(inbox, error))
        return ARRIVAL_FAILED;
    size_t posted = mailbox ? mailbox_close(mailbox, inbox->bytes + inbox->end) : 0;
    inbox->end += posted;
    if (posted)
        return ARRIVAL_MORE;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct iovec room = {inbox->bytes + inbox->end, inbox->capacity - inbox->end};
    struct msghdr message = {.msg_iov = &room,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t received = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    if (received <= 0)
        return received < 0 && (errno == EAGAIN || errno == EINTR) ? ARRIVAL_MORE : ARRIVAL_END;

    if (inbox_held(inbox) > 0 && !inbox->started_earlier) {
        inbox->started_earlier = true;
        inbox->earlier_descriptor = inbox->latest_descriptor;
    } else {
        close_descriptor(&inbox->latest_descriptor);
    }
    inbox->latest_descriptor = sole_descriptor(&message);
    inbox->end += (size_t)received;
    return ARRIVAL_MORE;
}

size_t inbox_bytes(const struct inbox *inbox) {
    return inbox->capacity > USUAL_CAPACITY ? inbox->capacity : inbox_held(inbox);
}
