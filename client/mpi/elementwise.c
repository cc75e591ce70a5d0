/* The calls that run one text on every rank's blocks: eval, fetch and sum. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#include "client/mpi/blocks.h"
#include "client/mpi/rowwise.h"
#include "client/mpi/source.h"

/* The statements before the one that the daemon's message names may have run. */
static long statement_reached(const cx_mpi *group) {
    static const char prefix[] = "statement ";
    const char *message = group->verdict.message;
    return going(group) ? LONG_MAX
           : strncmp(message, prefix, sizeof prefix - 1) == 0
               ? strtol(message + sizeof prefix - 1, NULL, 10)
               : 1;
}

/* Where all ranks stop at one statement, the arrays are as a single daemon would leave them. */
cx_status cx_mpi_eval(cx_mpi *group, const char *text, const cx_field *arguments, unsigned flags) {
    if (!call_begin(group, __func__, flags, 0))
        return call_end(group);
    const struct operand *operands = rowwise_statements(group, text, arguments);
    if (!agree(group))
        return call_end(group);
    local_eval(group, text, arguments, 0);
    long reached = statement_reached(group), least;
    if (agree(group))
        return call_end(group);
    MPI_Allreduce(&reached, &least, 1, MPI_LONG, MPI_MIN, group->communicator);
    for (const struct operand *operand = operands; operand; operand = operand->next) {
        if (operand->is_written)
            block_end_write(group, operand->name, !operand->is_new, reached > least);
    }
    return call_end(group);
}

struct output {
    void *memory;
    size_t capacity;
    cx_array *result;
    bool is_described;
    struct type type;
};

static bool open_sharded(cx_mpi *group, struct source *source, const char *expression,
                         struct context *context) {
    const struct operand *operand = rowwise_expression(group, expression, context->arguments);
    if (!operand)
        return false;
    context->beside = operand->name;
    return source_open(group, source, expression, context);
}

static bool output_fits(cx_mpi *group, struct output *output) {
    size_t bytes = type_bytes(&output->type), capacity = output->memory ? output->capacity : 0;
    output->is_described = true;
    return bytes <= capacity ||
           REFUSE(group, CX_LIMIT, "the result has %zu bytes, which is past the capacity of %zu",
                  bytes, capacity);
}

static cx_status output_end(cx_mpi *group, const struct output *output) {
    cx_status status = call_end(group);
    if (!output->result)
        return status;
    *output->result = (cx_array){0};
    if (output->is_described && (status == CX_OK || status == CX_LIMIT)) {
        group->result_shape = output->type.shape;
        *output->result = (cx_array){
            dtype_names[output->type.dtype], output->type.shape.rank, group->result_shape.extent,
            status == CX_OK ? output->memory : NULL, type_bytes(&output->type)};
    }
    return status;
}

static void copy_out(cx_mpi *group, struct source *source, char *memory) {
    size_t size = dtype_size(source->type.dtype);
    int64_t total = shape_size(&source->type.shape);
    int64_t step = (int64_t)(call_buffer_bytes(group) / size);
    for (int64_t first = 0; first < total && going(group); first += step) {
        int64_t count = MIN(step, total - first);
        const void *elements = source_read(group, source, first, count, call_buffer(group));
        if (elements)
            memcpy(memory + (size_t)first * size, elements, (size_t)count * size);
    }
}

cx_status cx_mpi_fetch(cx_mpi *group, const char *expression, const cx_field *arguments,
                       unsigned flags, void *memory, size_t capacity, cx_array *result) {
    struct output output = {.memory = memory, .capacity = capacity, .result = result};
    if (!call_begin(group, __func__, flags, 0))
        return output_end(group, &output);
    struct context context = {.arguments = arguments};
    struct source source = {0};
    if (open_sharded(group, &source, expression, &context)) {
        output.type = source.type;
        output_fits(group, &output);
        source_spread(group, &source, &output.type.shape, output.type.shape.rank,
                      output.type.dtype);
    }
    if (agree(group))
        copy_out(group, &source, memory);
    return output_end(group, &output);
}

/* Adds the ranks' `count` partial sums up a binary tree, in the daemons, and gives all the total.
 * A rank that has failed passes on whatever it holds, which the next agreement discards. */
static void add_across(cx_mpi *group, enum dtype dtype, int64_t count) {
    int bytes = (int)((size_t)count * dtype_size(dtype));
    char *mine = group->buffer, *theirs = mine + bytes, *both = theirs + bytes;
    for (int64_t step = 1; step < group->size; step *= 2) {
        if (group->rank & step) {
            MPI_Send(mine, bytes, MPI_BYTE, group->rank - (int)step, 0, group->communicator);
            break;
        }
        if (group->rank + step >= group->size)
            continue;
        MPI_Recv(theirs, bytes, MPI_BYTE, group->rank + (int)step, 0, group->communicator,
                 MPI_STATUS_IGNORE);
        local_fetch(group, "x + y",
                    CX_FIELDS(cx_data("x", list_of(dtype, mine, &count)),
                              cx_data("y", list_of(dtype, theirs, &count))),
                    0, both, (size_t)bytes);
        memcpy(mine, both, (size_t)bytes);
    }
    MPI_Bcast(mine, bytes, MPI_BYTE, 0, group->communicator);
}

/* The text of a range of this rank's partial sums. */
static const char *prepare_sum(cx_mpi *group, struct source *source, bool by_rows,
                               struct output *output) {
    const struct shape *shape = &source->type.shape;
    const char *whole =
        call_format(group, by_rows ? "sum((%s\n), axis=0)" : "sum((%s\n))", source->text);
    if (!local_type(group, whole, source->fields, &output->type) || !output_fits(group, output))
        return NULL;
    return by_rows ? call_format(group,
                                 "sum((%s\n).reshape(%" PRId64 ", %" PRId64
                                 ")[:, _mpi_first:_mpi_end], axis=0)",
                                 source->text, shape->extent[0], shape_size(&output->type.shape))
                   : whole;
}

cx_status cx_mpi_sum(cx_mpi *group, const char *expression, const cx_field *arguments,
                     unsigned flags, void *memory, size_t capacity, cx_array *result) {
    struct output output = {.memory = memory, .capacity = capacity, .result = result};
    if (!call_begin(group, __func__, flags, CX_MPI_FIRST_AXIS))
        return output_end(group, &output);
    struct context context = {.arguments = arguments};
    struct source source = {0};
    const char *partial = open_sharded(group, &source, expression, &context)
                              ? prepare_sum(group, &source, flags & CX_MPI_FIRST_AXIS, &output)
                              : NULL;
    char *buffer = call_buffer(group);
    size_t size = dtype_size(output.type.dtype);
    int64_t total = shape_size(&output.type.shape);
    int64_t step = (int64_t)(call_buffer_bytes(group) / 3 / size);
    for (int64_t first = 0; first < total && agree(group); first += step) {
        int64_t count = MIN(step, total - first);
        local_fetch(group, partial, source_range(&source, first, count, NULL), 0, buffer,
                    (size_t)count * size);
        add_across(group, output.type.dtype, count);
        if (agree(group))
            memcpy((char *)memory + (size_t)first * size, buffer, (size_t)count * size);
    }
    return output_end(group, &output);
}
