/* A request's work on a device. */
#pragma once

#include "daemon/exec/request.h"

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

/* Makes a buffer of the task one of the request's `locals`, and takes it out of those again. */
void request_keep(struct request *request, struct buffer *buffer);
struct buffer *request_give(struct request *request, struct buffer *buffer);

/* Gives a name the new storage that the task has filled. */
void request_commit(struct request *request, struct entry *entry, const struct array *array);
