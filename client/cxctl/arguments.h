/* The arguments of an expression, as a command line spells them. */
#pragma once

#include "client/cxctl/command.h"
#include "client/cxctl/load.h"

struct arguments {
    cx_field fields[MAX_ARGUMENTS + 1];
    struct loaded_array arrays[MAX_ARGUMENTS]; /* those that the fields point into */
    int array_count;
};

/* Whether the word has the form NAME=VALUE. */
bool is_argument(const char *word);
/* Takes the operands from `first` on, cuts each at its `=`, and loads the files. Release the
 * arguments whatever the outcome. */
enum outcome arguments_parse(struct session *session, const struct invocation *invocation,
                             int first, struct arguments *arguments);
void arguments_release(const struct session *session, struct arguments *arguments);
