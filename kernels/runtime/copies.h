/* Fills an array from another of its shape, casting as an assignment does. */
#pragma once

#include "kernels/runtime/task.h"

bool task_copy(struct task *task, const struct array *target, const struct array *source,
               struct error *error);

/* From bytes on the host, which lie as `sent` says. */
bool task_upload(struct task *task, const struct array *target, const struct description *sent,
                 const void *data, struct error *error);

/* From a device that the task's reaches. */
bool task_copy_from_peer(struct task *task, const struct array *target, struct device *peer,
                         const struct array *source, struct error *error);
