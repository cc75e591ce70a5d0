/* The values that a command line spells: numbers, shapes, choices and files. */
#pragma once

#include "client/cxctl/command.h"
#include "client/cxctl/load.h"

bool parse_integer(const char *word, int64_t *integer);
/* Leaves `seconds` as it is if `word`, the value of the option, is NULL. */
enum outcome parse_seconds(const struct session *session, const char *option, const char *word,
                           double *seconds);
enum outcome parse_shape(const struct session *session, const char *word, struct shape *shape);
/* Leaves `chosen` as it is if the option is not given. */
enum outcome parse_choice(const struct session *session, const struct invocation *invocation,
                          enum option option, int *chosen);

/* Loads the FILE of `put` or of an argument, as the command's options describe it. */
enum outcome load_described(struct session *session, const struct invocation *invocation,
                            const char *path, const char *format_name, struct loaded_array *loaded);
/* Complains of an option among `options` that describes none of these files. */
enum outcome check_described(const struct session *session, const struct invocation *invocation,
                             uint64_t options, const struct loaded_array *files, int count);
