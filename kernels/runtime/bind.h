/* Binds an executable to one request's buffers and numbers, as steps of its task. */
#pragma once

#include "kernels/runtime/task.h"

struct bindings {
    const struct executable *executable;
    struct scalar *values; /* of its variables */
    struct buffer **slots; /* the caller fills those of the new arrays */
};

/* Finds the executable in the cache, or compiles it. It lasts as long as the task. */
bool task_compile(struct task *task, struct source *source, const struct operands *operands,
                  struct compile_options options, struct bindings *bindings, struct error *error);

/* Copies an executable's program, and puts its buffers and numbers in `room` of that many bytes. */
size_t program_binding_bytes(const struct program *program);
void program_bind(struct program *bound, const struct program *program,
                  const struct bindings *bindings, void *room);

/* `destination` is where on the host its result goes, if it has one. */
bool task_bind(struct task *task, const struct bindings *bindings, const struct source *source,
               const struct operand *operands, void *destination, struct error *error);

/* `offset` counts in the buffer, and `landed` in the host's data. */
bool task_download(struct task *task, struct buffer *buffer, size_t offset, size_t bytes,
                   void *data, size_t landed, struct error *error);

void task_release_executables(struct task *task);
