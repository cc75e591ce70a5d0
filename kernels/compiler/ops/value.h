/* What a piece of syntax stands for while it is typed: an array, or a Python object that is known
 * on the host. */
#pragma once

#include "kernels/compiler/ir/node.h"
#include "proto/syntax/tree.h"

enum value_kind {
    VALUE_ARRAY,
    VALUE_SCALAR,
    VALUE_TUPLE, /* or a list */
    VALUE_SLICE, /* its items are start, stop and step */
    VALUE_WORD,  /* a string, or a dtype's bare name */
    VALUE_NONE,
    VALUE_ELLIPSIS,
};

struct value {
    enum value_kind kind;
    union {
        const struct node *node;
        struct scalar scalar;
        struct {
            const struct value *const *items;
            int count;
            bool is_list;
        };
        struct text word;
    };
};

const struct value *value_new(struct context *context, struct value value);
const struct value *value_of_node(struct context *context, const struct node *node);
const struct value *value_of_scalar(struct context *context, struct scalar scalar);
const struct value *value_of_integer(struct context *context, int64_t integer);
const struct value *value_of_real(struct context *context, double real);
const struct value *value_of_bool(struct context *context, bool truth);
const struct value *value_of_word(struct context *context, struct text word);
const struct value *value_of_items(struct context *context, enum value_kind kind,
                                   const struct value *const *items, int count);

/* For a message: an integer, a word or a shape as it is written, and else what it is. */
struct shape_text value_format(const struct value *value);
/* Fails, saying what the value is instead. */
bool value_expected(struct context *context, const struct value *value, const char *what);
const struct value *value_unless_none(const struct value *value);
bool value_is_integer(const struct value *value);
/* An integer or a tuple, pinned, in place of an array that follows from small ones in the request.
 * Any other value is given back. */
const struct value *value_known(struct context *context, const struct value *value);
/* These two pin it. */
bool value_to_bool(struct context *context, const struct value *value, bool *truth);
bool value_to_integer(struct context *context, const struct value *value, int64_t *integer);
/* Only the first takes half precision. */
bool value_to_stored_dtype(struct context *context, const struct value *value, enum dtype *dtype);
bool value_to_dtype(struct context *context, const struct value *value, enum dtype *dtype);
/* As `choice_parse`. */
bool value_to_choice(struct context *context, const struct value *value, const char *what,
                     const char *const *choices, int count, int *chosen);
/* From integers, or from one tuple of them. It is not checked. */
bool values_to_shape(struct context *context, const struct value *const *values, int count,
                     struct shape *shape);
/* Whether a name that no array has is a dtype's. */
bool is_dtype_word(struct text word);

/* The dtype that arrays and Python numbers promote to together. */
bool values_promote(struct context *context, const struct value *const *values, int count,
                    enum dtype *dtype);
/* A Python integer must fit the dtype. */
const struct node *value_to_node(struct context *context, const struct value *value,
                                 enum dtype dtype);
/* As numpy.asarray. */
const struct node *value_to_array(struct context *context, const struct value *value);
/* An array in place of a tuple or a list. */
const struct value *value_unlisted(struct context *context, const struct value *value);
/* Whether `value_to_node` would take it. That pins the answer alone. */
bool value_fits(struct context *context, const struct value *value, enum dtype dtype);
