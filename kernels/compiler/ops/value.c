/* Makes values, and converts them to what an operation needs. */
#include "kernels/compiler/ops/value.h"

#include "kernels/compiler/ops/known.h"
#include "kernels/compiler/ops/numbers.h"
#include "kernels/compiler/passes/concatenate.h"

#include <inttypes.h>
#include <stdio.h>

#include "kernels/math/casts.h"

/* A list that holds another twice may be far longer than its text. */
enum { MAX_LIST_READS = 16 };

/* Python's names for the kinds of number, and the dtypes that NumPy takes them for. */
static const struct {
    const char *name, *description;
    enum dtype dtype;
} kinds[] = {
    [KIND_BOOL] = {"bool", "a bool", DTYPE_BOOL},
    [KIND_INTEGER] = {"int", "an integer", DTYPE_INT64},
    [KIND_REAL] = {"float", "a real number", DTYPE_FLOAT64},
    [KIND_COMPLEX] = {"complex", "a complex number", DTYPE_COMPLEX128},
};

const struct value *value_new(struct context *context, struct value value) {
    struct value *made = CONTEXT_NEW(context, struct value);
    if (made)
        *made = value;
    return made;
}

const struct value *value_of_node(struct context *context, const struct node *node) {
    return node ? value_new(context, (struct value){VALUE_ARRAY, .node = node}) : NULL;
}

const struct value *value_of_scalar(struct context *context, struct scalar scalar) {
    return value_new(context, (struct value){VALUE_SCALAR, .scalar = scalar});
}

const struct value *value_of_integer(struct context *context, int64_t integer) {
    return value_of_scalar(context, (struct scalar){KIND_INTEGER, .integer = integer});
}

const struct value *value_of_real(struct context *context, double real) {
    return value_of_scalar(context, (struct scalar){KIND_REAL, .real = real});
}

const struct value *value_of_bool(struct context *context, bool truth) {
    return value_of_scalar(context, (struct scalar){KIND_BOOL, .integer = truth});
}

const struct value *value_of_word(struct context *context, struct text word) {
    return value_new(context, (struct value){VALUE_WORD, .word = word});
}

const struct value *value_of_items(struct context *context, enum value_kind kind,
                                   const struct value *const *items, int count) {
    return items ? value_new(context, (struct value){kind, .items = items, .count = count}) : NULL;
}

static const char *describe(const struct value *value) {
    static const char *const descriptions[] = {[VALUE_ARRAY] = "an array",
                                               [VALUE_TUPLE] = "a tuple",
                                               [VALUE_SLICE] = "a slice",
                                               [VALUE_NONE] = "None",
                                               [VALUE_ELLIPSIS] = "'...'"};
    return value->kind == VALUE_SCALAR                    ? kinds[value->scalar.kind].description
           : value->kind == VALUE_TUPLE && value->is_list ? "a list"
                                                          : descriptions[value->kind];
}

struct shape_text value_format(const struct value *value) {
    struct shape shape = {0};
    while (value->kind == VALUE_TUPLE && shape.rank < lesser(value->count, MAX_RANK) &&
           value_is_integer(value->items[shape.rank])) {
        shape.extent[shape.rank] = value->items[shape.rank]->scalar.integer;
        shape.rank++;
    }
    struct shape_text text = shape_format(&shape);
    if (value_is_integer(value))
        snprintf(text.string, sizeof text.string, "%" PRId64, value->scalar.integer);
    else if (value->kind != VALUE_TUPLE || shape.rank < value->count)
        snprintf(text.string, sizeof text.string, "%s",
                 value->kind == VALUE_WORD ? quote(value->word).string : describe(value));
    return text;
}

bool value_expected(struct context *context, const struct value *value, const char *what) {
    if (context->error->kind == ERROR_NO_MEMORY) /* or `value_known` would have given another */
        return false;
    if (value->kind == VALUE_WORD)
        return FAIL(context->error, ERROR_INVALID, "expected %s, found the word %s", what,
                    quote(value->word).string);
    return FAIL(context->error, ERROR_INVALID, "expected %s, found %s", what, describe(value));
}

const struct value *value_unless_none(const struct value *value) {
    return value && value->kind != VALUE_NONE ? value : NULL;
}

bool value_is_integer(const struct value *value) {
    return value->kind == VALUE_SCALAR && value->scalar.kind == KIND_INTEGER;
}

const struct value *value_known(struct context *context, const struct value *value) {
    if (value->kind != VALUE_ARRAY || value->node->shape->rank > 1 ||
        shape_size(value->node->shape) > MAX_RANK)
        return value;
    int count = (int)shape_size(value->node->shape);
    const struct value **items = context_take(context, (size_t)count, sizeof(struct value *));
    for (int i = 0; items && i < count; i++) {
        int64_t integer;
        items[i] = node_known_integer(context, value->node, i, &integer)
                       ? value_of_integer(context, integer)
                       : NULL;
        if (!items[i])
            return value;
    }
    const struct value *known = items && value->node->shape->rank == 0
                                    ? items[0]
                                    : value_of_items(context, VALUE_TUPLE, items, count);
    return known ? known : value;
}

bool value_to_bool(struct context *context, const struct value *value, bool *truth) {
    bool is_whole = value->kind == VALUE_SCALAR && value->scalar.kind <= KIND_INTEGER;
    *truth = is_whole && number_pin(context, value->scalar).integer;
    return is_whole || value_expected(context, value, "True or False");
}

bool value_to_integer(struct context *context, const struct value *value, int64_t *integer) {
    value = value_known(context, value);
    *integer = value_is_integer(value) ? number_pin(context, value->scalar).integer : 0;
    return value_is_integer(value) ||
           value_expected(context, value, "an integer made of literals, scalars and shapes");
}

static bool word_to_dtype(struct text word, enum dtype *dtype, struct error *error) {
    for (size_t kind = 0; kind < sizeof kinds / sizeof *kinds; kind++) {
        if (text_is(word, kinds[kind].name)) {
            *dtype = kinds[kind].dtype;
            return true;
        }
    }
    return dtype_parse(word, dtype, error);
}

bool is_dtype_word(struct text word) {
    enum dtype dtype;
    struct error error;
    return word_to_dtype(word, &dtype, &error);
}

bool value_to_stored_dtype(struct context *context, const struct value *value, enum dtype *dtype) {
    if (value->kind != VALUE_WORD)
        return value_expected(context, value, "a dtype");
    return word_to_dtype(value->word, dtype, context->error);
}

bool value_to_dtype(struct context *context, const struct value *value, enum dtype *dtype) {
    return value_to_stored_dtype(context, value, dtype) &&
           (!dtype_is_half(*dtype) ||
            FAIL(context->error, ERROR_INVALID,
                 "nothing is computed in %s: use complex64, and astype on the result",
                 dtype_names[*dtype]));
}

bool value_to_choice(struct context *context, const struct value *value, const char *what,
                     const char *const *choices, int count, int *chosen) {
    if (value->kind != VALUE_WORD)
        return value_expected(context, value, "a word in quotes");
    return choice_parse(value->word, what, choices, count, chosen, context->error);
}

bool values_to_shape(struct context *context, const struct value *const *values, int count,
                     struct shape *shape) {
    const struct value *lone = count == 1 ? value_known(context, values[0]) : NULL;
    if (lone && lone->kind == VALUE_TUPLE) {
        count = lone->count;
        values = lone->items;
    }
    if (!rank_check(count, context->error))
        return false;
    shape->rank = count;
    for (int axis = 0; axis < count; axis++) {
        if (!value_to_integer(context, values[axis], &shape->extent[axis]))
            return false;
    }
    return true;
}

static bool expect_operand(struct context *context, const struct value *value) {
    return value->kind == VALUE_ARRAY || value->kind == VALUE_SCALAR ||
           value_expected(context, value, "an array or a number");
}

/* In a list, a number counts as an array does. */
static bool list_dtype(struct context *context, const struct value *list, enum dtype *dtype) {
    *dtype = list->count > 0 ? DTYPE_BOOL : DTYPE_FLOAT64;
    for (int i = 0; i < list->count; i++) {
        enum dtype own;
        if (i > 0 && list->items[i] == list->items[i - 1])
            continue;
        if (++context->listed > MAX_TEXT_BYTES * MAX_LIST_READS)
            return FAIL(context->error, ERROR_LIMIT,
                        "written out, these lists are too long: send an array");
        if (!values_promote(context, list->items + i, 1, &own))
            return false;
        *dtype = dtype_promote(*dtype, own);
    }
    return true;
}

static const struct node *list_to_node(struct context *context, const struct value *list,
                                       enum dtype dtype) {
    if (list->count == 0)
        return node_zeros(context, dtype, &(struct shape){1, {0}});
    const struct node **rows = context_take(context, (size_t)list->count, sizeof(struct node *));
    for (int i = 0; rows && i < list->count; i++) {
        rows[i] =
            i > 0 && list->items[i] == list->items[i - 1]
                ? rows[i - 1]
                : node_merge_axes(context, value_to_node(context, list->items[i], dtype), 0, 0);
        if (!rows[i])
            return NULL;
    }
    return rows ? node_concatenate(context, rows, list->count, 0, 0) : NULL;
}

/* NEP 50: a Python number has a say only where its kind is above that of every array. */
bool values_promote(struct context *context, const struct value *const *values, int count,
                    enum dtype *dtype) {
    enum dtype_kind weak = KIND_BOOL;
    *dtype = DTYPE_BOOL;
    for (int i = 0; i < count; i++) {
        enum dtype listed = DTYPE_BOOL;
        if (values[i]->kind == VALUE_TUPLE ? !list_dtype(context, values[i], &listed)
                                           : !expect_operand(context, values[i]))
            return false;
        if (values[i]->kind != VALUE_SCALAR)
            *dtype = dtype_promote(*dtype, values[i]->kind == VALUE_ARRAY ? values[i]->node->dtype
                                                                          : listed);
        else if (values[i]->scalar.kind > weak)
            weak = values[i]->scalar.kind;
    }
    if (weak > dtype_kind(*dtype))
        *dtype = *dtype == DTYPE_FLOAT32 ? DTYPE_COMPLEX64 : kinds[weak].dtype;
    return true;
}

static bool fits_int32(int detail, struct scalar x, struct scalar y, struct scalar *result,
                       struct error *error) {
    (void)detail, (void)y, (void)error;
    *result =
        (struct scalar){KIND_BOOL, .integer = x.integer >= INT32_MIN && x.integer <= INT32_MAX};
    return true;
}

bool value_fits(struct context *context, const struct value *value, enum dtype dtype) {
    return !value_is_integer(value) || dtype != DTYPE_INT32 ||
           number_test(context, fits_int32, 0, value->scalar, value->scalar);
}

const struct node *value_to_node(struct context *context, const struct value *value,
                                 enum dtype dtype) {
    enum dtype listed;
    if (value && value->kind == VALUE_TUPLE)
        return list_dtype(context, value, &listed)
                   ? node_cast(context, list_to_node(context, value, listed), dtype)
                   : NULL;
    if (!value || !expect_operand(context, value))
        return NULL;
    if (value->kind == VALUE_ARRAY)
        return node_cast(context, value->node, dtype);
    if (!value_fits(context, value, dtype))
        return REFUSE(context,
                      "the integer %" PRId64 " does not fit int32: use astype(int64) on the array",
                      value->scalar.integer);
    return node_cast(
        context,
        node_constant(context, value->scalar, dtype_is_half(dtype) ? DTYPE_COMPLEX128 : dtype),
        dtype);
}

const struct node *value_to_array(struct context *context, const struct value *value) {
    enum dtype dtype;
    if (!value || !values_promote(context, &value, 1, &dtype))
        return NULL;
    return value_to_node(context, value, dtype);
}

const struct value *value_unlisted(struct context *context, const struct value *value) {
    return value->kind == VALUE_TUPLE ? value_of_node(context, value_to_array(context, value))
                                      : value;
}
