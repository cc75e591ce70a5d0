/* A connection's state, and the exchange of one message on it. Functions here that return false
 * have left the cause in `error`. */
#pragma once

#include "client/include/cxclient.h"
#include "client/lib/link.h"
#include "client/lib/region.h"

/* The ids under which regions are attached. */
enum { NO_BUFFER = -1, OUTGOING_BUFFER, INCOMING_BUFFER, FIRST_CALLERS_BUFFER };

/* The failures of writes that were not waited for, until a call reports them. */
struct late_failures {
    uint64_t count;
    uint64_t first_write; /* counted from 1, since the last call that waited */
    struct error first;
};

/* What a cancelled wait left undone, for the next request to finish first. */
struct leftovers {
    bool has_output, awaits_reply;
    uint64_t stray_buffers; /* a bit for each id that the daemon may wrongly have attached */
};

struct cx_connection {
    char *path; /* NULL for the default addresses */
    struct link link;
    struct error loss; /* why the link is closed */
    struct error error;
    struct patience patience;
    struct leftovers leftovers;

    struct writer output;
    size_t output_sent;
    size_t message_start; /* of the message being packed */
    int batch_depth;
    uint64_t messages;       /* so far, which is the daemon's number for the next */
    uint64_t first_unwaited; /* subtracted from a message's number, it counts the caller's writes */
    bool is_quiet;           /* nothing has been sent since the last reply */
    uint64_t replies;
    uint64_t mailbox_offer; /* the number of that message, or 0 */
    uint64_t unconfirmed;   /* writes that no reply has followed */
    struct late_failures late;
    bool waited; /* the caller's present request has, so it must report `late` */
    /* What became of an ended link's last writes, until a cx_reconnect succeeds and says so. */
    cx_status unreported_status;
    struct error unreported;

    struct message reply;
    const msgpack_object *result; /* in `reply`; NULL unless the last request succeeded */

    struct region regions[MAX_ATTACHED_BUFFERS]; /* by id */
    size_t outgoing_used;                        /* by messages that no reply has followed */
    bool limited; /* the daemon has refused something for a limit, which staging may have used up */
    bool frugal;  /* that has happened before, so staging grows only as it must */

    /* The last fetch's result lies in one of these three, unless in the caller's memory. */
    bool result_is_staged; /* in the incoming region */
    struct region retired; /* a former incoming region */
    void *small_result;    /* an aligned copy of what came inline */
    struct shape result_shape, arriving_shape;
};

/* What a message needs from the daemon. */
enum exchange {
    EXCHANGE_READ,           /* a reply */
    EXCHANGE_WRITE,          /* a reply, which confirms it */
    EXCHANGE_UNWAITED_WRITE, /* nothing */
};

/* Every public request starts with this, and returns what `conclude` makes of its outcome. */
bool connection_ready(cx_connection *connection);
cx_status connection_conclude(cx_connection *connection, bool done);

/* Packs a message up to its fields. The caller packs those, then sends or withdraws it. */
msgpack_packer *message_begin(cx_connection *connection, const char *method, size_t field_count,
                              enum exchange exchange);
/* A `descriptor` other than -1 travels on the message's first byte, so flush before it begins. */
bool message_send(cx_connection *connection, enum exchange exchange, int descriptor);
/* For a request of the library's own, which the caller sees neither in replies nor in counts. It
 * is waited for. */
bool message_send_aside(cx_connection *connection, int descriptor);
void message_withdraw(cx_connection *connection);
/* Sends the messages that a batch holds. */
bool connection_flush(cx_connection *connection);
