/* What a request, its session and all sessions hold. A request runs as a chain of continuations on
 * the loop: each fails, or ends the request, or returns `request_await_…` with the one that
 * follows. */
#pragma once

#include "daemon/core/arena_pool.h"
#include "daemon/core/work_queue.h"
#include "daemon/exec/attachments.h"
#include "daemon/exec/fields.h"
#include "daemon/persist/fd_store.h"
#include "daemon/store/locks.h"

struct request;
typedef bool continuation(struct request *request, struct error *error);
typedef void answer_function(const struct request *request, msgpack_packer *packer);

enum method_kind {
    METHOD_STREAMS, /* it changes arrays, and may follow its session's requests on a stream */
    METHOD_CHANGES,
    METHOD_READS, /* all that it does is to compute its reply */
    METHOD_OTHER,
};

struct method {
    const char *name;
    enum method_kind kind;
    continuation *handler;
    answer_function *answer; /* unless the handler chooses one */
    field_set required, optional;
};

/* How a message is answered. */
struct envelope {
    bool wants_reply;
    uint64_t id;
    uint64_t number; /* among the connection's messages */
};

/* What a request's tasks do to the arrays that it has locked for writing. */
enum effect {
    EFFECT_WRITES,   /* in place, so that a crash would interrupt them */
    EFFECT_REPLACES, /* with new storage, which outdates only their checkpoints */
    EFFECT_RESTORES, /* with their checkpoints */
};

enum cancellation {
    NOT_CANCELLED,
    CANCELLED_BY_USER,
    CANCELLED_UNWANTED, /* nobody can have its result */
    CANCELLED_BY_OWNER,
    CANCELLED_BY_STOP,
};

/* Lets a method's own handler bind its request, and has it change nothing: all its locks are for
 * reading, and its new arrays are scratch. */
struct trial_run {
    enum trial kind;
    struct engine *engine; /* if set, the method binds for this one */
    continuation *on_task; /* runs in place of its task, and of all that follows */
};

struct request {
    struct session *session;
    struct envelope envelope;
    const struct fields *fields;     /* none until they are read, and once its message is gone */
    int *descriptor;                 /* sent with the message, or -1 */
    struct arena arena, empty_arena; /* the second is the first as it began */
    const struct method *method;     /* NULL if it has none that is known */
    uint64_t start;                  /* from `trace_now` */
    struct login *logins;            /* that it names, if any */
    struct trial_run *trial;         /* if it is only being explained */
    struct source *source;           /* its text, which it holds */
    const struct argument *arguments;
    size_t argument_count;
    struct call *call; /* in the cache, if it is there */
    struct scope *scope;
    struct buffer *locals; /* that have outlasted a task, and that no name has */

    struct entry *entry;     /* that its method is about, if that is one array */
    void *state;             /* the method's own */
    answer_function *answer; /* packs the result; NULL for nil */
    /* Releases what `state` holds. `error` is NULL after success. */
    void (*on_end)(struct request *request, const struct error *error);

    struct lock_set lock_set;
    bool is_vetted; /* its locks need no check when they are granted */
    enum effect effect;
    bool has_begun_writes;
    bool has_written; /* by a task that has ended */
    bool is_queued;   /* its job is the device's */
    enum cancellation cancellation;
    continuation *next;

    bool has_task;
    int device; /* of the task */
    struct job job;
    /* Its own, since a text may take thousands of tasks. */
    struct arena task_arena, empty_task_arena;
    continuation *on_shortage; /* of memory for the task, in place of failing; or NULL */
    void *host_memory;
    size_t host_bytes; /* that it is charged with */

    struct work_item work_item;
    continuation *blocking; /* what the work item runs */
    bool blocking_failed;
    struct entry *filed; /* whose file it works on */
    enum staleness staleness;
    struct record *first_record;

    continuation *when_drained, *when_marked, *when_run;
    bool may_stream; /* nothing after its task needs its message, or changes what a name has */
    bool is_batched; /* a batch will answer it */
    bool is_parked;  /* until a batch ends, or a streamed request of its session */
    struct request *earlier, *later; /* among the parked, or the streamed */
};

#define REQUEST_OF(pointer, member) \
    ((struct request *)((char *)(pointer)-offsetof(struct request, member)))

struct message_bytes {
    const uint8_t *start;
    size_t length;
};

/* What all sessions share. */
struct shared_state {
    struct store store;
    struct fd_store fd_store;
    struct directory directory;
    struct pinning pinning;
    struct tracer *tracers;
    struct arena_pool arenas;
    struct request *parked;
    uint64_t start; /* as uv_hrtime */
    int64_t connections, requests, errors;
    int64_t last_session_number;
    struct session *sessions; /* of clients, the oldest first */
    int64_t cancelled_writes; /* by the stop */
    struct error loss;        /* of a device; from then on it is the answer to every request */
    void (*on_loss)(struct shared_state *shared);
};

/* What `jobs`, `cancel` and the session's connection tell one another. */
struct activity {
    char peer[32];    /* the abstract address of the client's socket; empty for none */
    bool is_unwanted; /* the client has gone or the daemon is stopping, so no read is run */
    uint64_t cancelled_messages; /* those with lower numbers */
    bool cancels_input;          /* all that has arrived when the present request ends */

    /* Of the present message. */
    int64_t id;
    uint64_t start_milliseconds; /* as uv_now */
    enum cancellation cancels_message;
};

struct session {
    struct shared_state *shared;
    int64_t number;
    struct credentials credentials;
    struct user *user;
    struct tracer *tracer; /* while it traces */
    struct names own_names;
    struct attachments attachments;
    struct activity activity;
    struct session *prev, *next;
    struct writer output; /* the owner sends and empties it; `failed` means that a reply is lost */

    struct error *outcome; /* if set, it is given each request's, in place of an answer */

    bool busy;
    /* Requests that are wholly on one stream, the oldest first. They keep their locks, but leave
     * the session free for the next, which may follow them there. */
    struct request *streamed;
    /* Called when a request ends that had left the session busy, or was batched or streamed. */
    void (*on_idle)(struct session *session);

    int batched, batch_device;
    bool was_answered; /* by the batch that is ending */
    struct session *next_answered;

    /* Of the present message. */
    struct message_bytes call; /* its method and params */
    uint64_t call_hash;
    struct call *known; /* the cache's, until it is accepted */
    struct envelope envelope;
    bool is_starting;
    msgpack_zone zone;
    struct request *request;
    struct request *spare; /* to follow the next that is streamed, or NULL */
};

static inline struct cache *session_cache(const struct session *session) {
    return &session->shared->store.devices->cache;
}

static inline struct queue *session_queue(const struct session *session, int device) {
    return session->shared->store.devices->queues[device];
}
