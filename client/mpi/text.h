/* Parses text as the daemon does, and tells what its names are. */
#pragma once

#include "client/mpi/call.h"
#include "proto/syntax/tree.h"

/* The result lasts for the call. */
bool text_parse(cx_mpi *group, const char *text, const char *what, enum grammar grammar,
                struct parsed *parsed);
/* The text of an item of a subscript or a call. */
const char *text_of_item(cx_mpi *group, const struct syntax *item);

/* Whether it is `np` or `numpy`, and no array or argument hides that. */
bool is_numpy(cx_mpi *group, const struct syntax *syntax, const cx_field *arguments);
/* By the daemon's table. */
bool names_elementwise(cx_mpi *group, struct text name);
/* Whether an item of a subscript is a bool or a mask. */
bool is_boolean(cx_mpi *group, const struct syntax *item, const cx_field *arguments);
bool is_new_axis(const struct syntax *item);
bool is_whole_slice(const struct syntax *item);
/* The others follow it. */
static inline const struct syntax *first_item(const struct syntax *subscript) {
    return subscript->last_child->kind == SYNTAX_TUPLE ? subscript->last_child->children
                                                       : subscript->last_child;
}

const cx_field *field_named(const cx_field *fields, struct text name);
/* The resident array that a name means, given the arguments; NULL if it is bound to a value. */
const char *resident_name(cx_mpi *group, struct text name, const cx_field *arguments);
/* Whether they differ at most in an owner, as in `grid` and `grid@alice`. */
bool names_may_alias(const char *name, const char *other);
