/* One request, from its checked fields to its reply. It runs as a chain of continuations on the
 * loop: a continuation fails, or ends the request, or returns `request_await_…` with the
 * continuation that follows. */
#pragma once

#include "daemon/exec/fields.h"
#include "daemon/store/locks.h"

struct reference;
struct request;

typedef bool continuation(struct request *request, struct error *error);
typedef void answer_function(const struct request *request, msgpack_packer *packer);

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
    struct fields fields;
    int *descriptor; /* sent with the message, or -1 */
    struct arena arena;
    const char *method;      /* NULL if it has none that is known */
    uint64_t start;          /* from `trace_now` */
    struct logins *logins;   /* that it names, if any */
    struct trial_run *trial; /* if it is only being explained */
    struct source *source;   /* its text, which it holds */
    struct scope *scope;
    struct buffer *locals; /* scratch that outlasts a task */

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
    continuation *on_shortage; /* of memory for the task, in place of failing; or NULL */
    void *host_memory;
    size_t host_bytes; /* that it is charged with */

    struct work_item work_item;
    continuation *blocking; /* what the work item runs */
    bool blocking_failed;
    struct entry *filed; /* whose file it works on */
    enum staleness staleness;
    struct record *first_record;

    continuation *when_granted, *when_drained, *when_marked, *when_run, *when_refused;
    struct entry *batch_target;
    bool has_boarded; /* a batch will answer it */
    struct request *prev_parked, *next_parked;
};

#define REQUEST_OF(pointer, member) \
    ((struct request *)((char *)(pointer)-offsetof(struct request, member)))

/* Runs the first continuation of a request that is zero but for `session`, `descriptor` and
 * `state`. The session hears of the end through `session_answer`, and then `session_continue`. */
void request_start(struct request *request, continuation *first);

/* Zeroed memory that lasts as long as the request, kept in `state`. */
void *request_new_state(struct request *request, size_t bytes, struct error *error);
/* Room for a download, not zeroed. A request may ask once. */
void *request_host_memory(struct request *request, size_t bytes, struct error *error);

/* The entry lasts as long as the request. Its array may be looked at once the locks are granted.
 */
struct entry *request_lock(struct request *request, const struct reference *reference,
                           enum access_level access, struct error *error);
/* Locks the name that a field holds. */
struct entry *request_lock_field(struct request *request, enum field field,
                                 enum access_level access, struct error *error);
/* `next` may use the arrays' memory, */
bool request_await_locks(struct request *request, continuation *next, struct error *error);
/* or only their descriptions, since a batch may still be writing them. */
bool request_await_locks_alone(struct request *request, continuation *next, struct error *error);
/* Waits for something else, which then calls `request_resume` from the loop. */
bool request_await_resumption(struct request *request, continuation *next);
void request_resume(struct request *request);
/* Runs `blocking` on a worker, and then `next`, unless that failed. */
bool request_await_work_item(struct request *request, struct work_queue *work_queue,
                             continuation *blocking, continuation *next);
/* Gives up its task and its locks, so that it may make others. */
void request_start_over(struct request *request);

/* Starts an empty task, in place of any that has run. */
struct task *request_new_task(struct request *request, int device);
/* New storage for the entry, in its owner's pool on the task's device. */
bool request_new_array(struct request *request, struct entry *entry,
                       const struct description *description, bool zeroed, struct array *array,
                       struct error *error);
bool request_await_task(struct request *request, continuation *next, struct error *error);

/* The same, even in a trial. */
bool request_submit_task(struct request *request, continuation *next, struct error *error);
/* Runs a task that is one STEP_UPLOAD or STEP_DOWNLOAD. */
bool request_await_copy(struct request *request, int device, struct step copy, continuation *next,
                        struct error *error);
/* Gives a name the new storage that the task has filled. */
void request_commit(struct request *request, struct entry *entry, const struct array *array);
