/* What a piece of syntax stands for while it is typed: an array, or a Python object that is known
 * on the host. Functions that return a pointer give NULL on an error, and when given NULL. */
#pragma once

#include "kernels/compiler/ir/nodes.h"
#include "kernels/compiler/ops/typing.h"
#include "proto/syntax/tree.h"

enum value_kind {
    VALUE_ARRAY,
    VALUE_SCALAR,
    VALUE_TUPLE,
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
        };
        struct text word;
    };
};

/* What every step of typing needs. */
struct context {
    struct typing *typing;
    struct arena *arena;
    struct error *error;
};

/* Takes its NumPy namesake's arguments in order, with NULL for those that are left out or None. */
typedef const struct value *call_function(struct context *context,
                                          const struct value *const *arguments);

const struct value *value_new(struct context *context, struct value value);
const struct value *value_of_node(struct context *context, const struct node *node);
const struct value *value_of_scalar(struct context *context, struct scalar scalar);
const struct value *value_of_integer(struct context *context, int64_t integer);
const struct value *value_of_items(struct context *context, enum value_kind kind,
                                   const struct value *const *items, int count);

/* Fails, saying what the value is instead. */
bool value_expected(struct context *context, const struct value *value, const char *what);
const struct value *value_unless_none(const struct value *value);
bool value_is_integer(const struct value *value);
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
const struct node *node_int64(struct context *context, int64_t integer);
/* As numpy.asarray. */
const struct node *value_to_array(struct context *context, const struct value *value);
bool scalar_fits(struct scalar scalar, enum dtype dtype);
double scalar_real(struct scalar scalar);
