/* One client's socket: feeds its session with frames, and sends what the session answers. */
#pragma once

#include "daemon/exec/session.h"
#include "daemon/transport/inbox.h"

/* How often connections are looked over, while any has a request in progress. */
enum { TICK_MILLISECONDS = 50 };

/* The server sets the members up to `tick`, and its caller those from there to `stop_seconds`. */
struct connections {
    uv_loop_t *loop;
    struct shared_state *shared;
    void (*on_closed)(struct connections *connections); /* after each one has left the list */
    uv_timer_cb on_tick;
    uv_timer_t tick;
    void (*on_overdue)(void); /* when a stop has run out of time, and connections are left */
    size_t capacity;          /* for all users together */
    int owner_wait_seconds, stop_seconds;
    bool stopping;
    uint64_t stop_start; /* as uv_now */
    bool is_overdue;     /* the stop runs no more requests */
    int64_t last_id;
    uint64_t last_yield; /* as uv_hrtime */
};

/* The shared state's sessions are the list of these. */
struct connection {
    struct session session; /* first, for `on_session_idle` */
    struct connections *owner;
    int socket;
    struct inbox inbox;
    uint64_t received, cancelled_input; /* bytes since the start */
    size_t sent;                        /* of the session's output */
    size_t input_bytes, output_bytes;   /* that its user is charged with */

    bool needs_input; /* there is no whole frame to run, and none in use */
    bool listening; /* for input; left on during a request, since changing it costs system calls */
    bool ended;     /* no more input will come */
    bool refused;   /* the input made no sense, and the rest of it is thrown away */
    bool has_sent_error; /* which says why */
    bool blocked;        /* the socket takes no more output for now */
    bool output_closed;  /* or for ever */
    bool is_extra; /* past a limit, which `input_error` names: it may only see and cancel jobs */
    struct error input_error;
    uint64_t awake_until;    /* as uv_hrtime, after a reply; or 0 */
    struct mailbox *mailbox; /* for requests, while that is open */

    /* Counted by the tick. */
    int blocked_milliseconds;    /* as an extra one, or on its client during a stop */
    int owner_wait_milliseconds; /* of the present request */
    int64_t needed_id;           /* a request that must run although it is unwanted */

    int watched_events;
    uv_poll_t poll;
    uv_idle_t next_turn;
    uv_timer_t timer;
    int open_handles;
};

/* Takes the non-blocking socket, unless it fails. */
bool connection_open(struct connections *connections, int socket, struct error *error);
/* Sends nothing more. Requests that have arrived still run, unless it is an extra one. */
void connection_cut_off(struct connection *connection);
/* Lets no client send more. Each connection closes once it has run what was sent. */
void connections_stop(struct connections *connections);
