/* Lowers copies between the host and a device. */
#include "kernels/compiler/passes/lower.h"
#include "kernels/compiler/passes/stages.h"
#include "proto/integers.h"

/* A computed result crosses in pieces, so that fetching needs little device memory. */
enum { MAX_PIECE_BYTES = 64 << 20, PIECES_IN_THE_CAP = 64 };
enum { SIGNALLED_BYTES = 32 << 20 };

static bool add_copy(struct task *task, enum step_kind kind, struct buffer *buffer, size_t offset,
                     size_t bytes, const void *host, struct error *error) {
    struct step copy = {.kind = kind, .copy = {buffer, offset, bytes, (void *)host}};
    return bytes == 0 || task_add(task, copy, error);
}

/* `offset` counts in the buffer, and `landed` in the host's data. With a progress counter, the
 * copy goes in pieces, each followed by a signal. */
static bool download(struct task *task, struct buffer *buffer, size_t offset, size_t bytes,
                     char *data, size_t landed, struct error *error) {
    size_t piece = task->progress ? SIGNALLED_BYTES : bytes;
    for (size_t done = 0; done < bytes; done += piece) {
        piece = piece < bytes - done ? piece : bytes - done;
        if (!add_copy(task, STEP_DOWNLOAD, buffer, offset + done, piece, data + landed + done,
                      error) ||
            (task->progress && piece == SIGNALLED_BYTES &&
             !add_copy(task, STEP_SIGNAL, NULL, 0, landed + done + piece, task->progress, error)))
            return false;
    }
    return true;
}

static bool upload_all(struct task *task, struct buffer *buffer, const void *data,
                       struct error *error) {
    plans_forget(&task->engine->plans, buffer);
    return add_copy(task, STEP_UPLOAD, buffer, 0, buffer->bytes, data, error);
}

bool lower_argument(struct task *task, const struct description *description, const void *data,
                    struct array *array, struct error *error) {
    *array =
        (struct array){*description, task_scratch(task, description_bytes(description), error)};
    return array->buffer && upload_all(task, array->buffer, data, error);
}

/* Whether a plain copy is right. A bool must become 0 or 1 on the way. */
static bool copies_as_is(const struct description *description, enum dtype sent) {
    return description->dtype == sent && sent != DTYPE_BOOL;
}

static bool convert_staged(struct task *task, const struct array *array, const struct array *staged,
                           struct error *error) {
    const struct node *value = node_cast_for_write(
        task->arena, node_array(task->arena, staged, error), array->description.dtype, error);
    const struct node *target = value ? node_array(task->arena, array, error) : NULL;
    return target && lower_assign(task, NULL, target, value, error);
}

static bool put_through_scratch(struct task *task, const struct array *array,
                                const struct description *sent, const void *data,
                                struct error *error) {
    struct array staged;
    return lower_argument(task, sent, data, &staged, error) &&
           convert_staged(task, array, &staged, error);
}

bool lower_peer_copy(struct task *task, const struct array *array, struct device *from,
                     const struct array *source, struct error *error) {
    bool as_is = description_equal(&array->description, &source->description);
    struct array landing = {source->description,
                            as_is ? array->buffer
                                  : task_scratch(task, source->buffer->bytes, error)};
    struct step copy = {.kind = STEP_PEER_COPY, .peer = {from, source->buffer, landing.buffer}};
    plans_forget(&task->engine->plans, array->buffer);
    return landing.buffer && (source->buffer->bytes == 0 || task_add(task, copy, error)) &&
           (as_is || convert_staged(task, array, &landing, error));
}

bool lower_put(struct task *task, const struct array *array, enum dtype dtype, const void *data,
               struct error *error) {
    if (copies_as_is(&array->description, dtype) && description_is_plain(&array->description))
        return upload_all(task, array->buffer, data, error);
    struct description sent = {.dtype = dtype, .shape = array->description.shape};
    return put_through_scratch(task, array, &sent, data, error);
}

bool lower_put_storage(struct task *task, const struct array *array, const void *data,
                       struct error *error) {
    const struct description *stored = &array->description;
    if (copies_as_is(stored, stored->dtype) &&
        description_positions(stored) == shape_size(&stored->shape))
        return upload_all(task, array->buffer, data, error);
    return put_through_scratch(task, array, stored, data, error);
}

bool lower_fetch_storage(struct task *task, const struct array *array, void *data,
                         struct error *error) {
    return download(task, array->buffer, 0, array->buffer->bytes, data, 0, error);
}

/* After a bounds error the download still runs, and must not show what the scratch last held. */
static bool fetch_in_pieces(struct task *task, const struct node *value, bool may_refuse,
                            char *data, struct error *error) {
    const struct shape *shape = node_shape(value);
    int64_t count = shape_size(shape);
    int64_t size = (int64_t)dtype_size(node_dtype(value));
    int64_t share = (int64_t)(task->engine->memory.cap / PIECES_IN_THE_CAP);
    /* A power of two leaves no small remainder between one signal and the next. */
    int64_t piece_bytes = power_of_two_at_most(greater(1 << 16, lesser(MAX_PIECE_BYTES, share)));
    int64_t piece = lesser(count, piece_bytes / size);

    struct description flat = {.dtype = node_dtype(value), .shape = {1, {piece}}};
    struct array staged = {flat, task_scratch(task, description_bytes(&flat), error)};
    struct program *program = ARENA_NEW(task->arena, struct program, error);
    struct place *place = ARENA_NEW(task->arena, struct place, error);
    if (!program || !place || !staged.buffer)
        return false;
    const struct node *target = node_array(task->arena, &staged, error);
    if (!target || !place_build(task->arena, target, 1, place, error) ||
        !program_build(task->arena, value, shape->rank, program, error) ||
        (may_refuse && !task_zero(task, staged.buffer, error)))
        return false;

    for (int64_t first = 0; first < count; first += piece) {
        struct step map = {.kind = STEP_MAP,
                           .first = first,
                           .count = lesser(piece, count - first),
                           .map = {.value = program, .target = place}};
        if (!task_add(task, map, error) ||
            !download(task, staged.buffer, 0, (size_t)(map.count * size), data,
                      (size_t)(first * size), error))
            return false;
    }
    return true;
}

bool lower_fetch(struct task *task, struct typing *typing, const struct node *value, void *data,
                 struct error *error) {
    int64_t count = shape_size(node_shape(value));
    bool may_refuse = typing->checks != NULL;
    if (!task_visit(task, count, 1, error) || !lower_pending_checks(task, typing, error))
        return false;
    if (count == 0)
        return true;
    if (!lower_stages(task, value, error))
        return false;
    struct buffer *buffer;
    size_t offset;
    if (may_refuse || !node_is_plain(value, &buffer, &offset))
        return fetch_in_pieces(task, value, may_refuse, data, error);
    return download(task, buffer, offset, (size_t)count * dtype_size(node_dtype(value)), data, 0,
                    error);
}
