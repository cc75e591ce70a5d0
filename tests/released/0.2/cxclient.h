/* libcxclient: talks to cxd, the daemon that keeps complex arrays resident. For C11 and C++11.
 *
 * No call aborts, prints or raises SIGPIPE. A connection serves one thread at a time. The two
 * structs here will never change: the interface grows by new functions, flags and options. */
#ifndef CXCLIENT_H
#define CXCLIENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CX_API __attribute__((visibility("default")))

#ifdef __cplusplus
#include <initializer_list>
extern "C" {
#endif

/* Later releases may add values. Any but CX_OK is a failure, and cx_error has its message. */
typedef enum cx_status {
    CX_OK = 0,
    /* The protocol's kinds of refusal. */
    CX_INVALID = 1,
    CX_NOT_FOUND = 2,
    CX_EXISTS = 3,
    CX_DENIED = 4,
    CX_BOUNDS = 5,
    CX_NO_MEMORY = 6,
    CX_LIMIT = 7,
    CX_UNSUPPORTED = 8,
    CX_INTERRUPTED = 9,
    CX_DEVICE = 10,
    CX_ABORTED = 11,
    /* No daemon was reached, or it was lost. Every request fails so until cx_reconnect. */
    CX_DISCONNECTED = 100,
    /* From cx_close and cx_reconnect: it is not known whether some writes took effect. */
    CX_UNCONFIRMED = 101,
    /* The function given to cx_on_wait ended the wait. The request may still take effect. */
    CX_CANCELLED = 102,
} cx_status;

/* Flags, joined with |. One that does not apply to a call is refused. */
enum {
    CX_NO_WAIT = 1 << 0, /* any write: its failure is returned by the next call that waits */
    CX_DROP = 1 << 1,    /* scatter, eval, fetch: at most one bounds mode; none means `raise` */
    CX_CLIP = 1 << 2,
    CX_WRAP = 1 << 3,
    CX_REPRODUCIBLE = 1 << 4, /* scatter, eval */
    CX_REPLACE = 1 << 5,      /* alloc, put */
    CX_STORAGE = 1 << 6,      /* put, fetch: the bytes exactly as stored */
    CX_ALL = 1 << 7,          /* list: also other users' arrays, as far as the caller may see */
    CX_RESTORE = 1 << 8,      /* accept: go back to the last checkpoint */
    CX_COPY = 1 << 9,         /* export: a copy, on the array's device */
    CX_REAL_PART = 1 << 10,   /* export: at most one part of a complex array */
    CX_IMAGINARY_PART = 1 << 11,
    CX_FORCE = 1 << 12, /* cancel: even a write in place, whose targets are then interrupted */
};

/* Elements in the caller's memory: interleaved, in C order. A call has copied them by the time
 * that it returns, with CX_NO_WAIT too, unless they lie in a buffer: see cx_buffer_alloc. */
typedef struct cx_array {
    const char *dtype; /* "complex128", "int64", ... */
    int rank;
    const int64_t *shape;
    const void *data;
    size_t bytes;
} cx_array;

typedef enum cx_field_kind {
    CX_FIELD_BOOL = 0, /* in value.integer */
    CX_FIELD_INTEGER = 1,
    CX_FIELD_REAL = 2, /* in value.parts[0] */
    CX_FIELD_COMPLEX = 3,
    CX_FIELD_TEXT = 4,
    CX_FIELD_ARRAY = 5,
    CX_FIELD_TENSOR = 6,
} cx_field_kind;

/* A named value: an expression's argument, or a storage option. A list of them ends with a field
 * whose name is NULL; a NULL list is empty. */
typedef struct cx_field {
    const char *name;
    cx_field_kind kind;
    union {
        int64_t integer;
        double parts[2];
        const char *text; /* as an argument, the name of a resident array */
        cx_array array;
        const void *tensor; /* a DLTensor */
    } value;
} cx_field;

typedef struct cx_connection cx_connection;
typedef struct cx_node cx_node;
struct DLManagedTensor; /* of dlpack/dlpack.h, in any release from 0.6 */

/* Connections */

/* A NULL `socket` means $CXD_SOCKET if set; else the user's socket, then the system's. Close the
 * connection even after a failure: it holds the message. It is NULL only with CX_NO_MEMORY. */
CX_API cx_status cx_connect(const char *socket, cx_connection **connection);
/* Waits for the writes not yet confirmed, and returns the first failure among them, or
 * CX_UNCONFIRMED if the daemon was lost first. Always releases the connection. Accepts NULL. */
CX_API cx_status cx_close(cx_connection *connection);
/* Ends the connection as cx_close does, and opens it again. Any status but CX_DISCONNECTED leaves
 * it usable. No write is sent twice. */
CX_API cx_status cx_reconnect(cx_connection *connection);
/* Releases the connection at once, and sends nothing more: after a fork, or to stop waiting.
 * Accepts NULL. */
CX_API void cx_discard(cx_connection *connection);
/* While a call waits, it asks `keep_waiting` after each signal and every 100 ms, and returns
 * CX_CANCELLED if that says no. Of the calls on the connection, the function may make only
 * cx_cancel_own and cx_progress. NULL removes it. */
CX_API void cx_on_wait(cx_connection *connection, bool (*keep_waiting)(void *context),
                       void *context);
/* The message of the last call, or "" if that succeeded. Accepts NULL. */
CX_API const char *cx_error(const cx_connection *connection);
/* The name of a status; for a refusal, its kind on the wire, such as "not_found". */
CX_API const char *cx_status_name(cx_status status);

/* Writes. The `options` are dtype, order, layout and device (text), and pad (an integer); for
 * alloc, put and convert also durable (a bool). */

CX_API cx_status cx_alloc(cx_connection *connection, const char *name, int rank,
                          const int64_t *shape, const cx_field *options, unsigned flags);
/* With a subscript in `name`, writes that part. */
CX_API cx_status cx_put(cx_connection *connection, const char *name, const cx_array *array,
                        const cx_field *options, unsigned flags);
/* `op` is set, add, sub, mul, div, min or max. */
CX_API cx_status cx_scatter(cx_connection *connection, const char *op, const char *target,
                            const char *values, const cx_field *arguments, unsigned flags);
CX_API cx_status cx_eval(cx_connection *connection, const char *text, const cx_field *arguments,
                         unsigned flags);
/* Also takes the option `into` (text), the name of a copy to make. */
CX_API cx_status cx_convert(cx_connection *connection, const char *name, const cx_field *options,
                            unsigned flags);
CX_API cx_status cx_free(cx_connection *connection, const char *name, unsigned flags);
/* `access` is read, write or none. `grantee` is one field, `user` or `group`: a name or number. */
CX_API cx_status cx_share(cx_connection *connection, const char *name, const char *access,
                          const cx_field *grantee, unsigned flags);

/* Writes the caller's durable arrays that have changed to disk: the one named, or with NULL all. */
CX_API cx_status cx_checkpoint(cx_connection *connection, const char *name, unsigned flags);
/* The same for up to 256 arrays, which are saved as they are at one moment, or not at all. */
CX_API cx_status cx_checkpoint_set(cx_connection *connection, const char *const *names,
                                   size_t count, unsigned flags);
/* Lets an interrupted array be used again, as it is. */
CX_API cx_status cx_accept(cx_connection *connection, const char *name, unsigned flags);
/* Marks an array as interrupted, for a caller whose write of several requests stopped halfway. */
CX_API cx_status cx_interrupt(cx_connection *connection, const char *name, unsigned flags);

/* Between these two, CX_NO_WAIT writes are sent every 64 KiB, at any call that waits, and at the
 * end. Elsewhere each is sent before its call returns. Batches nest. */
CX_API cx_status cx_batch_begin(cx_connection *connection);
CX_API cx_status cx_batch_end(cx_connection *connection);
/* Waits until every earlier write is done. */
CX_API cx_status cx_sync(cx_connection *connection);

/* Reads */

/* The memory of `result` belongs to the connection and is aligned for any dtype. It lasts until
 * the next fetch, cx_reconnect or cx_close returns, so it may be passed to any call. */
CX_API cx_status cx_fetch(cx_connection *connection, const char *expression,
                          const cx_field *arguments, unsigned flags, cx_array *result);
/* Writes the result to `memory`, which may lie in a buffer. One of more than `capacity` bytes is
 * not computed: that is CX_LIMIT, and `result` then has its dtype, shape and bytes, but no data. */
CX_API cx_status cx_fetch_into(cx_connection *connection, const char *expression,
                               const cx_field *arguments, unsigned flags, void *memory,
                               size_t capacity, cx_array *result);
/* cx_reply has the array's description. */
CX_API cx_status cx_describe(cx_connection *connection, const char *name);
/* Tells what a request would do, and changes nothing; cx_reply has the answer. `method` is scatter,
 * eval, fetch, convert or put, and `arguments` and `flags` are as for that call. `fields` has the
 * rest of the request by its names in the protocol, such as cx_text("text", "a *= 2"), and any of
 * time, source and assembly (bools) and arch (text). */
CX_API cx_status cx_explain(cx_connection *connection, const char *method, const cx_field *fields,
                            const cx_field *arguments, unsigned flags);
/* These send `hello`, `functions`, `list`, `status` and `trace`; cx_reply has the answer. */
CX_API cx_status cx_hello(cx_connection *connection);
CX_API cx_status cx_functions(cx_connection *connection);
CX_API cx_status cx_list(cx_connection *connection, unsigned flags);
CX_API cx_status cx_counters(cx_connection *connection);
CX_API cx_status cx_trace(cx_connection *connection, bool enable);

/* Long requests. One that is cancelled fails with CX_ABORTED, and has changed nothing. One that has
 * begun to write in place runs to its end instead, unless the flags have CX_FORCE. */

/* cx_reply lists the requests that are running or waiting. */
CX_API cx_status cx_jobs(cx_connection *connection);
/* Cancels one of them, and those behind it on its connection. cx_reply has `ended`. */
CX_API cx_status cx_cancel(cx_connection *connection, int64_t id, unsigned flags);
/* These two are for the function given to cx_on_wait, and for after CX_CANCELLED. They ask over a
 * second connection, and leave this one, its message and its reply as they are.
 *
 * Cancels all that this connection has sent and is not done. `*ended`, unless NULL, becomes false
 * if a write runs on. */
CX_API cx_status cx_cancel_own(const cx_connection *connection, unsigned flags, bool *ended);
/* The share of this connection's present request that is done, from 0 to 1; or -1 if it has none.
 */
CX_API double cx_progress(const cx_connection *connection);

/* Buffers: memory that the daemon maps and pins, so that an array anywhere inside one travels with
 * no copy. Leave what a CX_NO_WAIT write sends from a buffer alone until a later call has waited.
 */

/* The memory is zero, and aligned to a page. It outlasts cx_reconnect, but not cx_close. */
CX_API cx_status cx_buffer_alloc(cx_connection *connection, size_t bytes, void **memory);
/* First waits for earlier writes. Releases the memory even with CX_DISCONNECTED. Accepts NULL. */
CX_API cx_status cx_buffer_free(cx_connection *connection, void *memory);

/* DLPack */

/* As cx_put, from a DLTensor with any strides, in the memory of the host or of a CUDA device. */
CX_API cx_status cx_put_tensor(cx_connection *connection, const char *name, const void *tensor,
                               const cx_field *options, unsigned flags);
/* Maps the array's own memory into this process. It stays valid, whatever becomes of the name, the
 * connection or the daemon, until any thread calls the tensor's deleter. A planar array is a real
 * tensor with a first axis of length 2. Unless the status is CX_OK, `*tensor` is NULL. */
CX_API cx_status cx_export(cx_connection *connection, const char *name, unsigned flags,
                           struct DLManagedTensor **tensor);
/* The DLDevice that an export of the array would have, as this process numbers its devices. */
CX_API cx_status cx_locate(cx_connection *connection, const char *name, int *device_type,
                           int *device_id);

/* Replies. They last until the next call that takes the connection and returns a status begins. */

/* The result of the last request, as the protocol defines it: an array's description after alloc,
 * put and convert; `strategy` and `planned` after scatter. NULL if it was refused or not waited
 * for. So after a failure, a result shows that the failure was an earlier write's. */
CX_API const cx_node *cx_reply(const cx_connection *connection);
/* The same result in msgpack, as it was on the wire. */
CX_API const void *cx_reply_msgpack(const cx_connection *connection, size_t *bytes);

/* Each accepts NULL, and gives NULL or 0 for what is missing or of another type, so they chain:
 * cx_node_text(cx_node_get(cx_reply(connection), "strategy")). */
CX_API const cx_node *cx_node_get(const cx_node *map, const char *key);
CX_API const cx_node *cx_node_at(const cx_node *list, size_t index);
CX_API size_t cx_node_count(const cx_node *list);
CX_API const char *cx_node_text(const cx_node *node);
/* A boolean reads as 0 or 1. */
CX_API int64_t cx_node_integer(const cx_node *node);
CX_API double cx_node_real(const cx_node *node);

/* Fields. CX_FIELDS(cx_integer("n", 3), cx_data("i", indices)) is a list, to pass to a call.
 * The library exports the constructors too, for other languages. */

#ifndef CX_INLINE
#define CX_INLINE static inline
#endif

CX_INLINE cx_field cx_end(void) {
    cx_field field = {NULL, CX_FIELD_BOOL, {0}};
    return field;
}

CX_INLINE cx_field cx_bool(const char *name, bool value) {
    cx_field field = {name, CX_FIELD_BOOL, {value}};
    return field;
}

CX_INLINE cx_field cx_integer(const char *name, int64_t value) {
    cx_field field = {name, CX_FIELD_INTEGER, {value}};
    return field;
}

CX_INLINE cx_field cx_real(const char *name, double value) {
    cx_field field = {name, CX_FIELD_REAL, {0}};
    field.value.parts[0] = value;
    return field;
}

CX_INLINE cx_field cx_complex(const char *name, double re, double im) {
    cx_field field = {name, CX_FIELD_COMPLEX, {0}};
    field.value.parts[0] = re;
    field.value.parts[1] = im;
    return field;
}

CX_INLINE cx_field cx_text(const char *name, const char *value) {
    cx_field field = {name, CX_FIELD_TEXT, {0}};
    field.value.text = value;
    return field;
}

CX_INLINE cx_field cx_data(const char *name, cx_array value) {
    cx_field field = {name, CX_FIELD_ARRAY, {0}};
    field.value.array = value;
    return field;
}

CX_INLINE cx_field cx_tensor(const char *name, const void *tensor) {
    cx_field field = {name, CX_FIELD_TENSOR, {0}};
    field.value.tensor = tensor;
    return field;
}

#ifdef __cplusplus
}
#define CX_FIELDS(...) (std::initializer_list<cx_field>{__VA_ARGS__, cx_end()}.begin())
#else
#define CX_FIELDS(...) ((const cx_field[]){__VA_ARGS__, cx_end()})
#endif

#endif
