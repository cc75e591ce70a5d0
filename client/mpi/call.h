/* A group, and the course of one collective call on it.
 *
 * A rank's first failure in a call sticks, and its later requests to the daemon are skipped. It
 * still takes part in every exchange, up to the next `agree`, where all ranks learn of it. So only
 * what `agree` returns may decide whether a rank goes on to communicate. */
#pragma once

#include <cxmpi.h>

#include "proto/arena.h"
#include "proto/dtype.h"
#include "proto/shape.h"

enum { BOUNDS_MODES = CX_DROP | CX_CLIP | CX_WRAP };

struct verdict {
    cx_status status;
    char message[640];
};

struct cx_mpi {
    MPI_Comm communicator; /* our own duplicate */
    int rank, size;
    cx_connection *connection;
    bool shares_daemon; /* on some ranks */
    bool closing;
    bool ended; /* by a failed open or a rank's close: the verdict is final */

    size_t buffer_bytes;
    char *buffer; /* shared with the daemon; made at its first use */
    struct cx_mpi_plan *plans;
    char *elementwise; /* the daemon's functions that are, once it has been asked */
    int64_t plans_made, rounds, rows_sent, bytes_sent;
    struct shape result_shape;

    struct verdict verdict;
    bool verdict_is_agreed;
    uint64_t digest; /* of all that must be the same on every rank in this call */
    struct scratch *scratch;
    struct arena arena; /* for syntax */
    int temporaries;
};

static inline bool going(const cx_mpi *group) {
    return group->verdict.status == CX_OK;
}

void record_failure(cx_mpi *group, cx_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* For `return REFUSE(…)`. A macro, so that static analysis sees the false. */
#define REFUSE(group, ...) (record_failure(group, __VA_ARGS__), false)
/* Records the failure of a call on the connection. */
bool served(cx_mpi *group, cx_status status);
/* For `check(…, &error) || invalid(group, &error)`. */
bool invalid(cx_mpi *group, const struct error *error);
/* Refuses NULL. */
bool given(cx_mpi *group, const void *pointer, const char *what);

/* False if the group can serve no call; return call_end then too. */
bool call_begin(cx_mpi *group, const char *function, unsigned flags, unsigned allowed_flags);
/* The same, for a call that leaves the caller's pending writes and last message alone. */
bool call_begin_without_daemon(cx_mpi *group, const char *function);
/* Agrees, and releases the call's memory and temporary arrays. */
cx_status call_end(cx_mpi *group);
/* Collective, and the first communication of any call. Whether every rank is going, with one
 * digest. If not, all have the same verdict, and it communicates no more in this call. */
bool agree(cx_mpi *group);

void digest_bytes(cx_mpi *group, const void *bytes, size_t length);
void digest_integer(cx_mpi *group, int64_t value);
void digest_text(cx_mpi *group, const char *text);
void digest_fields(cx_mpi *group, const cx_field *fields);

/* These last until call_end, and are NULL once the call has failed. The memory is zero. */
void *call_memory(cx_mpi *group, size_t count, size_t size);
char *call_format(cx_mpi *group, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* A name for an array in the daemon. */
const char *call_temporary(cx_mpi *group);

/* The group's buffer, which each step of a call may use anew. */
char *call_buffer(cx_mpi *group);
/* How many bytes that is. The rest of `buffer_bytes` is for tables. */
size_t call_buffer_bytes(const cx_mpi *group);
