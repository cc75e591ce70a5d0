/* Failures, agreement on them, and what lasts for one call. */
#include "client/mpi/call.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <utlist.h>
#include <xxhash.h>

#define TEMPORARY_NAME "_mpi_%d"

enum { LARGEST_BUFFER = 1 << 28 };

struct scratch {
    struct scratch *next;
    max_align_t memory[];
};

void record_failure(cx_mpi *group, cx_status status, const char *format, ...) {
    if (!going(group))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(group->verdict.message, sizeof group->verdict.message, format, arguments);
    va_end(arguments);
    group->verdict.status = status;
}

bool served(cx_mpi *group, cx_status status) {
    return status == CX_OK || REFUSE(group, status, "%s", cx_error(group->connection));
}

bool invalid(cx_mpi *group, const struct error *error) {
    return REFUSE(group, error->kind == ERROR_LIMIT ? CX_LIMIT : CX_INVALID, "%s", error->message);
}

bool given(cx_mpi *group, const void *pointer, const char *what) {
    return pointer ? going(group) : REFUSE(group, CX_INVALID, "%s is NULL", what);
}

bool call_begin_without_daemon(cx_mpi *group, const char *function) {
    if (!group || group->ended)
        return false;
    group->verdict = (struct verdict){CX_OK, ""};
    group->verdict_is_agreed = false;
    group->digest = 0;
    digest_text(group, function);
    return true;
}

bool call_begin(cx_mpi *group, const char *function, unsigned flags, unsigned allowed_flags) {
    if (!call_begin_without_daemon(group, function))
        return false;
    digest_integer(group, flags);
    /* Or the failure of a write that was not waited for would pass for the answer to a request. */
    served(group, cx_sync(group->connection));
    if (flags & ~allowed_flags)
        record_failure(group, CX_INVALID, "%s does not take the flags 0x%x", function,
                       flags & ~allowed_flags);
    if (__builtin_popcount(flags & BOUNDS_MODES) > 1)
        record_failure(group, CX_INVALID, "expected at most one bounds mode");
    return true;
}

static void spread_verdict(cx_mpi *group, int root) {
    struct verdict verdict = group->verdict;
    MPI_Bcast(&verdict, sizeof verdict, MPI_BYTE, root, group->communicator);
    group->verdict.status = CX_OK;
    record_failure(group, verdict.status, "rank %d: %s", root, verdict.message);
}

bool agree(cx_mpi *group) {
    if (group->verdict_is_agreed)
        return false;
    enum { CLOSING, FAILING, MIN_DIGEST, NEGATED_GREATEST_DIGEST, VOTES };
    int64_t digest = (int64_t)(group->digest >> 1);
    int64_t votes[VOTES] = {group->closing ? group->rank : group->size,
                            going(group) ? group->size : group->rank, digest, -digest};
    MPI_Allreduce(MPI_IN_PLACE, votes, VOTES, MPI_INT64_T, MPI_MIN, group->communicator);
    if (votes[CLOSING] < group->size) {
        group->ended = true;
        group->verdict.status = CX_OK;
        record_failure(group, CX_DISCONNECTED, "rank %d has closed the group", (int)votes[CLOSING]);
    } else if (votes[FAILING] < group->size) {
        spread_verdict(group, (int)votes[FAILING]);
    } else if (votes[MIN_DIGEST] != -votes[NEGATED_GREATEST_DIGEST]) {
        record_failure(group, CX_INVALID,
                       "the ranks disagree on the call, on its arguments, or on an array's dtype "
                       "or later axes");
    }
    group->verdict_is_agreed = !going(group);
    return going(group);
}

cx_status call_end(cx_mpi *group) {
    if (!group)
        return CX_NO_MEMORY;
    /* Some may never have been made, and a lost daemon has freed them all. */
    while (group->temporaries > 0) {
        char name[MAX_NAME_LENGTH];
        snprintf(name, sizeof name, TEMPORARY_NAME, --group->temporaries);
        cx_free(group->connection, name, 0);
    }
    struct scratch *scratch, *next;
    LL_FOREACH_SAFE (group->scratch, scratch, next)
        free(scratch);
    group->scratch = NULL;
    arena_release(&group->arena);
    agree(group);
    return group->verdict.status;
}

void digest_bytes(cx_mpi *group, const void *bytes, size_t length) {
    group->digest = XXH3_64bits_withSeed(bytes, bytes ? length : 0, group->digest);
}

void digest_integer(cx_mpi *group, int64_t value) {
    digest_bytes(group, &value, sizeof value);
}

void digest_text(cx_mpi *group, const char *text) {
    digest_bytes(group, text, text ? strlen(text) : 0);
}

static void digest_value(cx_mpi *group, const cx_field *field) {
    const cx_array *array = &field->value.array;
    switch (field->kind) {
    case CX_FIELD_TEXT:
        digest_text(group, field->value.text);
        break;
    case CX_FIELD_ARRAY:
        digest_text(group, array->dtype);
        if (array->rank > 0 && array->rank <= MAX_RANK)
            digest_bytes(group, array->shape, (size_t)array->rank * sizeof *array->shape);
        digest_bytes(group, array->data, array->bytes);
        break;
    case CX_FIELD_TENSOR: /* only its type is compared, where the text names it */
        break;
    case CX_FIELD_COMPLEX:
        digest_bytes(group, field->value.parts, sizeof field->value.parts);
        break;
    default:
        digest_integer(group, field->value.integer);
    }
}

void digest_fields(cx_mpi *group, const cx_field *fields) {
    for (const cx_field *field = fields; field && field->name; field++) {
        digest_text(group, field->name);
        digest_integer(group, field->kind);
        digest_value(group, field);
    }
}

void *call_memory(cx_mpi *group, size_t count, size_t size) {
    struct scratch *scratch = going(group) ? calloc(1, sizeof *scratch + count * size) : NULL;
    if (!scratch) {
        record_failure(group, CX_NO_MEMORY, "no memory on the host");
        return NULL;
    }
    LL_PREPEND(group->scratch, scratch);
    return scratch->memory;
}

char *call_format(cx_mpi *group, const char *format, ...) {
    if (!going(group))
        return NULL;
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = call_memory(group, size, 1);
    va_start(arguments, format);
    if (text)
        vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

const char *call_temporary(cx_mpi *group) {
    return going(group) ? call_format(group, TEMPORARY_NAME, group->temporaries++) : NULL;
}

/* The cap keeps every message's count within MPI's int. */
size_t call_buffer_bytes(const cx_mpi *group) {
    size_t half = group->buffer_bytes / 2;
    return half < LARGEST_BUFFER ? half : LARGEST_BUFFER;
}

char *call_buffer(cx_mpi *group) {
    void *memory = NULL;
    if (going(group) && !group->buffer &&
        served(group, cx_buffer_alloc(group->connection, call_buffer_bytes(group), &memory)))
        group->buffer = memory;
    return going(group) ? group->buffer : NULL;
}
