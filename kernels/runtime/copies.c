/* Moves bytes where that is right, and else compiles an assignment. */
#include "kernels/runtime/copies.h"

#include "kernels/runtime/bind.h"

static bool assign(struct task *task, const struct array *target, struct operand value,
                   struct error *error) {
    struct operand operands[] = {value,
                                 {&target->description, target->buffer, .same_as = 1,
                                  .is_readable = true, .is_writable = true}};
    operands[0].is_readable = true;
    struct bindings bindings;
    struct source *source = cache_source(
        task->engine->cache, task->account,
        (struct source_text){SOURCE_WRITE, SCATTER_SET, text_of("a"), text_of("")}, error);
    bool is_bound = source &&
                    task_compile(task, source, &(struct operands){operands, NULL},
                                 (struct compile_options){0}, &bindings, error) &&
                    task_bind(task, &bindings, source, operands, NULL, error);
    cache_let_go(task->engine->cache, source, NULL);
    return is_bound;
}

bool task_copy(struct task *task, const struct array *target, const struct array *source,
               struct error *error) {
    return assign(task, target, (struct operand){&source->description, .buffer = source->buffer},
                  error);
}

/* A bool must become 0 or 1 on the way, and padding stay zero. */
static bool copies_as_is(const struct description *to, const struct description *from) {
    return to->dtype == from->dtype && to->dtype != DTYPE_BOOL &&
           description_positions(to) == shape_size(&to->shape) &&
           (description_equal(to, from) ||
            (description_is_plain(to) && description_is_plain(from)));
}

bool task_upload(struct task *task, const struct array *target, const struct description *sent,
                 const void *data, struct error *error) {
    if (!copies_as_is(&target->description, sent))
        return assign(task, target, (struct operand){sent, .data = data}, error);
    struct buffer *buffer = task_expect_write(task, target->buffer, error);
    return buffer &&
           (buffer->bytes == 0 ||
            task_add(task,
                     (struct step){STEP_UPLOAD, .copy = {buffer, 0, buffer->bytes, (void *)data}},
                     error));
}

bool task_copy_from_peer(struct task *task, const struct array *target, struct device *peer,
                         const struct array *source, struct error *error) {
    bool as_is = description_equal(&target->description, &source->description);
    struct array landing = {source->description,
                            as_is ? task_expect_write(task, target->buffer, error)
                                  : task_scratch(task, source->buffer->bytes, error)};
    struct step copy = {STEP_PEER_COPY, .peer = {peer, source->buffer, landing.buffer}};
    return landing.buffer && (source->buffer->bytes == 0 || task_add(task, copy, error)) &&
           (as_is || task_copy(task, target, &landing, error));
}
