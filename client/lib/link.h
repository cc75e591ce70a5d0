/* The socket to the daemon: sends bytes, and cuts what arrives into messages. */
#pragma once

#include <sys/un.h>

#include "proto/address.h"
#include "proto/frame.h"
#include "proto/mailbox.h"
#include "proto/wire.h"

/* Lets the caller end a wait, which then fails and leaves the link open. */
struct patience {
    bool (*keep_waiting)(void *context); /* NULL to wait for ever */
    void *context;
    bool ran_out;
};

struct link {
    int socket;                 /* -1 when closed */
    struct sockaddr_un address; /* the daemon's */
    char
        name[32]; /* the socket's own abstract address, by which a second connection refers to it */
    struct patience *patience;
    int64_t spin_nanoseconds;
    uint8_t *input; /* the bytes from `taken` to `filled` are not yet a message */
    size_t taken, filled, capacity;
    struct frame_scan scan;
    msgpack_zone *zone;
    struct mailboxes *mailboxes; /* NULL until they have been offered */
    bool expects_mail;
};

/* It lasts until the next call on its link. Its string values, but not its keys, end with NUL. */
struct message {
    msgpack_object object;
    const uint8_t *bytes;
    size_t length;
};

/* A NULL `path` tries the default addresses in turn. On failure the link is closed. */
bool link_open(struct link *link, const char *path, struct patience *patience, struct error *error);
void link_close(struct link *link);

/* Sends all the bytes, the first with `descriptor` unless that is -1. Whatever arrives while the
 * socket is full is read and kept, since a daemon stops reading from a client that does not.
 * `*sent` counts those that have gone, and sending starts from there. */
bool link_send(struct link *link, const char *bytes, size_t length, size_t *sent, int descriptor,
               struct error *error);
/* Sends by the mailbox, if the daemon is looking there. `link_receive` must follow, and nothing may
 * be under way on the socket, in either direction. */
bool link_post(struct link *link, const char *bytes, size_t length);
/* Waits until more bytes have arrived. */
bool link_receive(struct link *link, struct error *error);
/* Takes a message from the bytes that have arrived. */
enum frame_state link_take(struct link *link, struct message *message, struct error *error);
