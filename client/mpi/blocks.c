/* Makes, finds and frees the blocks of sharded arrays. */
#include "client/mpi/blocks.h"

#include <inttypes.h>
#include <stdio.h>

#include "client/mpi/text.h"

bool block_name_check(cx_mpi *group, const char *name) {
    if (!given(group, name, "the array's name"))
        return false;
    digest_text(group, name);
    return !group->shares_daemon || name[0] == '_' ||
           REFUSE(group, CX_UNSUPPORTED,
                  "some ranks share a daemon, where their blocks of %s would be one array: start "
                  "a daemon for each rank, or use a name that starts with _",
                  quote(text_of(name)).string);
}

bool block_describe(cx_mpi *group, const char *name, struct type *type) {
    if (!block_name_check(group, name) ||
        !local_type(group, "a", CX_FIELDS(cx_text("a", name)), type))
        return false;
    if (type->shape.rank == 0)
        return REFUSE(group, CX_INVALID, "%s has no first axis to be sharded on",
                      quote(text_of(name)).string);
    digest_integer(group, type->dtype);
    for (int axis = 1; axis < type->shape.rank; axis++)
        digest_integer(group, type->shape.extent[axis]);
    return true;
}

int64_t *block_starts(cx_mpi *group, const struct type *block) {
    int64_t *starts = call_memory(group, (size_t)group->size + 1, sizeof *starts);
    if (!agree(group))
        return NULL;
    MPI_Allgather(block->shape.extent, 1, MPI_INT64_T, starts + 1, 1, MPI_INT64_T,
                  group->communicator);
    struct shape whole = block->shape;
    struct error error;
    for (int rank = 0; rank < group->size; rank++) {
        whole.extent[0] = starts[rank + 1] += starts[rank];
        /* Every rank computes the same, so all leave together. */
        if (!shape_check(&whole, &error)) {
            invalid(group, &error);
            return NULL;
        }
    }
    return starts;
}

/* A rank whose daemon is lost can mark nothing, but the others' marks refuse every later call. */
void block_end_write(cx_mpi *group, const char *name, bool existed, bool is_changed) {
    if (agree(group))
        return;
    int is_torn = existed && is_changed;
    MPI_Allreduce(MPI_IN_PLACE, &is_torn, 1, MPI_INT, MPI_LOR, group->communicator);
    if (!existed)
        cx_free(group->connection, name, 0);
    else if (is_torn)
        cx_interrupt(group->connection, name, 0);
    char *message = group->verdict.message;
    size_t used = strlen(message);
    if (is_torn)
        snprintf(message + used, sizeof group->verdict.message - used, "; %s is interrupted",
                 quote(text_of(name)).string);
}

static bool plan_block(cx_mpi *group, int rank, const int64_t *shape, int64_t rows,
                       struct type *block) {
    struct error error;
    if (rank < 1 || rank > MAX_RANK)
        return REFUSE(group, CX_INVALID, "expected 1 to %d axes, found %d", MAX_RANK, rank);
    if (!given(group, shape, "the shape"))
        return false;
    digest_bytes(group, shape, (size_t)rank * sizeof *shape);
    block->shape.rank = rank;
    memcpy(block->shape.extent, shape, (size_t)rank * sizeof *shape);
    if (!shape_check(&block->shape, &error))
        return invalid(group, &error);
    block->shape.extent[0] = rows == CX_MPI_EVEN
                                 ? shape[0] / group->size + (group->rank < shape[0] % group->size)
                                 : rows;
    return shape_check(&block->shape, &error) || invalid(group, &error);
}

static const char *dtype_option(const cx_field *options, const char *otherwise) {
    const cx_field *dtype = field_named(options, text_of("dtype"));
    return dtype && dtype->kind == CX_FIELD_TEXT ? dtype->value.text : otherwise;
}

cx_status cx_mpi_alloc(cx_mpi *group, const char *name, int rank, const int64_t *shape,
                       int64_t rows, const cx_field *options, unsigned flags) {
    if (!call_begin(group, __func__, flags, CX_REPLACE))
        return call_end(group);
    struct type block = {0};
    bool existed = block_name_check(group, name) && plan_block(group, rank, shape, rows, &block) &&
                   local_exists(group, name);
    digest_text(group, dtype_option(options, "complex128"));
    const int64_t *starts = block_starts(group, &block);
    if (!starts)
        return call_end(group);
    cx_status status = CX_INVALID;
    if (starts[group->size] != shape[0])
        record_failure(group, status, "the ranks' rows add up to %" PRId64 ", not %" PRId64,
                       starts[group->size], shape[0]);
    else
        served(group, status = cx_alloc(group->connection, name, rank, block.shape.extent, options,
                                        flags));
    block_end_write(group, name, existed || status != CX_OK, status == CX_OK);
    return call_end(group);
}

/* The caller's options, with the block's dtype unless they have one. */
static cx_field *with_dtype(cx_mpi *group, const cx_field *options, const char *dtype) {
    size_t count = 0;
    while (options && options[count].name)
        count++;
    cx_field *fields = call_memory(group, count + 2, sizeof *fields);
    for (size_t n = 0; fields && n < count; n++)
        fields[n] = options[n];
    if (fields && !field_named(options, text_of("dtype")))
        fields[count] = cx_text("dtype", dtype);
    return fields;
}

/* The daemon judges the options and the cast on an empty block, before any rank loses an array. */
static bool try_put(cx_mpi *group, const struct type *type, const cx_field *options) {
    const char *trial = call_temporary(group);
    cx_field *kept = with_dtype(group, options, dtype_names[type->dtype]);
    for (cx_field *field = kept; field && field->name; field++) {
        if (strcmp(field->name, "durable") == 0)
            *field = cx_bool("durable", false);
    }
    cx_array empty = list_of(type->dtype, "", &(int64_t){0});
    return going(group) && served(group, cx_put(group->connection, trial, &empty, kept, 0));
}

cx_status cx_mpi_put(cx_mpi *group, const char *name, const cx_array *block,
                     const cx_field *options, unsigned flags) {
    if (!call_begin(group, __func__, flags, 0))
        return call_end(group);
    struct type type = {0};
    if (block_name_check(group, name) && type_of_array(group, block, &type)) {
        if (type.shape.rank == 0)
            record_failure(group, CX_INVALID, "the block has no first axis to be sharded on");
        digest_text(group, dtype_option(options, block->dtype));
        for (int axis = 1; axis < type.shape.rank; axis++)
            digest_integer(group, type.shape.extent[axis]);
    }
    bool has_options = options && options->name, existed = local_exists(group, name);
    const cx_field *fields = with_dtype(group, options, dtype_names[type.dtype]);
    if (has_options)
        try_put(group, &type, options);
    call_buffer(group);
    if (!agree(group))
        return call_end(group);
    if (has_options || !existed)
        served(group, cx_alloc(group->connection, name, type.shape.rank, type.shape.extent, fields,
                               CX_REPLACE));
    else
        local_eval(group,
                   call_format(group, "a = zeros(%s, %s)", shape_format(&type.shape).string,
                               dtype_names[type.dtype]),
                   CX_FIELDS(cx_text("a", name)), 0);
    bool is_made = going(group);
    if (agree(group))
        local_write(group, name, &type, block->data);
    block_end_write(group, name, existed || !is_made, is_made);
    return call_end(group);
}

cx_status cx_mpi_free(cx_mpi *group, const char *name, unsigned flags) {
    if (!call_begin(group, __func__, flags, 0))
        return call_end(group);
    block_name_check(group, name);
    if (agree(group))
        served(group, cx_free(group->connection, name, 0));
    return call_end(group);
}

cx_status cx_mpi_locate(cx_mpi *group, const char *name, int64_t *first, int64_t *rows,
                        int64_t *total) {
    if (!call_begin(group, __func__, 0, 0))
        return call_end(group);
    struct type block = {0};
    block_describe(group, name, &block);
    const int64_t *starts = block_starts(group, &block);
    if (starts && first)
        *first = starts[group->rank];
    if (starts && rows)
        *rows = block.shape.extent[0];
    if (starts && total)
        *total = starts[group->size];
    return call_end(group);
}
