/* Finds a function, a method or an attribute by its name, and matches arguments to parameters. */
#include "kernels/compiler/ops/calls.h"

#include "kernels/compiler/ops/choices.h"
#include "kernels/compiler/ops/generators.h"
#include "kernels/compiler/ops/operations.h"
#include "kernels/compiler/ops/reductions.h"
#include "kernels/compiler/ops/rolls.h"
#include "kernels/compiler/ops/searches.h"
#include "kernels/compiler/ops/transforms.h"
#include "kernels/compiler/ops/tuples.h"

enum { MAX_PARAMETERS = 5 };

enum trait {
    PLAIN = 0,
    METHOD = 1,     /* `a.name(…)` means `name(a, …)` */
    TAKES_NONE = 2, /* None differs from an argument that is left out */
};

/* A parameter whose name is empty has no keyword. A method's first is its object. */
struct callable {
    const char *name;
    call_function *apply;
    int required;
    unsigned traits;
    const char *parameters[MAX_PARAMETERS];
};

static const struct value *misplaced(struct context *context,
                                     const struct value *const *arguments) {
    (void)arguments;
    error_set(context->error, ERROR_INVALID,
              "nonzero and flatnonzero must be the whole right side of a statement, as in "
              "'i = flatnonzero(a > 0)'");
    return NULL;
}

static const struct callable functions[] = {
    {"all", reduce_all, 1, METHOD, {"a", "axis", "out", "keepdims"}},
    {"any", reduce_any, 1, METHOD, {"a", "axis", "out", "keepdims"}},
    {"arange", generate_arange, 0, PLAIN, {"start", "stop", "step", "dtype"}},
    {"argmax", reduce_argmax, 1, METHOD, {"a", "axis", "out", "keepdims"}},
    {"argmin", reduce_argmin, 1, METHOD, {"a", "axis", "out", "keepdims"}},
    {"clip", choose_clip, 1, TAKES_NONE, {"a", "a_min", "a_max", "min", "max"}},
    {"cumsum", scan_cumsum, 1, METHOD, {"a", "axis", "dtype"}},
    {"fft", transform_fft, 1, TAKES_NONE, {"a", "n", "axis", "norm"}},
    {"fft2", transform_fft2, 1, TAKES_NONE, {"a", "s", "axes", "norm"}},
    {"fftfreq", generate_fftfreq, 1, TAKES_NONE, {"n", "d"}},
    {"fftn", transform_fftn, 1, TAKES_NONE, {"a", "s", "axes", "norm"}},
    {"fftshift", roll_fftshift, 1, PLAIN, {"x", "axes"}},
    {"flatnonzero", misplaced, 1, PLAIN, {"a"}},
    {"ifft", transform_ifft, 1, TAKES_NONE, {"a", "n", "axis", "norm"}},
    {"ifft2", transform_ifft2, 1, TAKES_NONE, {"a", "s", "axes", "norm"}},
    {"ifftn", transform_ifftn, 1, TAKES_NONE, {"a", "s", "axes", "norm"}},
    {"ifftshift", roll_ifftshift, 1, PLAIN, {"x", "axes"}},
    {"max", reduce_max, 1, METHOD, {"a", "axis", "out", "keepdims"}},
    {"mean", reduce_mean, 1, METHOD, {"a", "axis", "dtype", "out", "keepdims"}},
    {"min", reduce_min, 1, METHOD, {"a", "axis", "out", "keepdims"}},
    {"nonzero", misplaced, 1, PLAIN, {"a"}},
    {"ones", generate_ones, 1, PLAIN, {"shape", "dtype"}},
    {"prod", reduce_prod, 1, METHOD, {"a", "axis", "dtype", "out", "keepdims"}},
    {"roll", roll_by, 2, PLAIN, {"a", "shift", "axis"}},
    {"searchsorted", search_sorted, 2, METHOD | TAKES_NONE, {"a", "v", "side"}},
    {"sum", reduce_sum, 1, METHOD, {"a", "axis", "dtype", "out", "keepdims"}},
    {"vdot", reduce_vdot, 2, PLAIN, {"", ""}},
    {"where", choose_where, 3, PLAIN, {"", "", ""}},
    {"zeros", generate_zeros, 1, PLAIN, {"shape", "dtype"}},
};

static const struct callable *find_function(struct text name) {
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        if (text_is(name, functions[i].name))
            return &functions[i];
    }
    return NULL;
}

static int parameter_count(const struct callable *callable) {
    int count = 0;
    while (count < MAX_PARAMETERS && callable->parameters[count])
        count++;
    return count;
}

static bool wrong_count(const struct callable *callable, const struct syntax *call,
                        struct error *error) {
    int object = call->kind == SYNTAX_METHOD, most = parameter_count(callable) - object;
    int least = callable->required - object, given = call->child_count - object;
    int bound = given > most ? most : least;
    return FAIL(error, ERROR_INVALID, "%s takes %s%d argument%s, not %d", callable->name,
                least == most  ? ""
                : given > most ? "at most "
                               : "at least ",
                bound, bound == 1 ? "" : "s", given);
}

static bool find_parameter(const struct callable *callable, struct text keyword, int *parameter,
                           struct error *error) {
    for (*parameter = 0; *parameter < parameter_count(callable); ++*parameter) {
        if (text_is(keyword, callable->parameters[*parameter]))
            return true;
    }
    return FAIL(error, ERROR_INVALID, "%s has no keyword %s", callable->name,
                quote(keyword).string);
}

static bool match_arguments(const struct callable *callable, const struct syntax *call,
                            const struct value *const *children,
                            const struct value *arguments[MAX_PARAMETERS], struct error *error) {
    if (call->child_count < callable->required || call->child_count > parameter_count(callable))
        return wrong_count(callable, call, error);
    bool seen_keyword = false;
    int position = 0;
    for (const struct syntax *child = call->children; child; child = child->next, position++) {
        int parameter = position;
        if (seen_keyword && !child->keyword.length)
            return FAIL(error, ERROR_INVALID, "expected keywords alone after the first keyword");
        seen_keyword = child->keyword.length > 0;
        if (seen_keyword && !find_parameter(callable, child->keyword, &parameter, error))
            return false;
        if (arguments[parameter])
            return FAIL(error, ERROR_INVALID, "%s is given '%s' twice", callable->name,
                        callable->parameters[parameter]);
        arguments[parameter] = children[position];
    }
    for (int i = 0; i < MAX_PARAMETERS; i++) {
        if (i < callable->required && !arguments[i])
            return FAIL(error, ERROR_INVALID, "%s needs its argument '%s'", callable->name,
                        callable->parameters[i]);
        if (i >= callable->required && !(callable->traits & TAKES_NONE))
            arguments[i] = value_unless_none(arguments[i]);
    }
    return true;
}

static const struct value *invoke(struct context *context, const struct callable *callable,
                                  const struct syntax *call, const struct value *const *children) {
    const struct value *arguments[MAX_PARAMETERS] = {NULL};
    if (!match_arguments(callable, call, children, arguments, context->error))
        return NULL;
    return callable->apply(context, arguments);
}

static const struct value *call_elementwise(struct context *context, enum function function,
                                            const struct syntax *call,
                                            const struct value *const *children) {
    const struct function_facts *facts = &function_facts[function];
    struct callable callable = {
        facts->name, NULL, facts->arity, PLAIN, {"", facts->arity > 1 ? "" : NULL}};
    const struct value *arguments[MAX_PARAMETERS] = {NULL};
    if (!match_arguments(&callable, call, children, arguments, context->error))
        return NULL;
    if (function == FUNCTION_REAL || function == FUNCTION_IMAG)
        return apply_part(context, function, arguments[0]);
    return apply_function(context, function, arguments);
}

const struct value *apply_call(struct context *context, const struct syntax *call,
                               const struct value *const *children) {
    const struct callable *callable = find_function(call->text);
    if (callable)
        return invoke(context, callable, call, children);
    for (enum function function = FIRST_CALLABLE_FUNCTION; function < FUNCTION_COUNT; function++) {
        if (text_is(call->text, function_facts[function].name) && !operator_symbol(function))
            return call_elementwise(context, function, call, children);
    }
    error_set(context->error, ERROR_INVALID, "unknown function %s", quote(call->text).string);
    return NULL;
}

static const struct value *astype(struct context *context, const struct value *const *arguments) {
    enum dtype dtype;
    if (!value_to_stored_dtype(context, arguments[1], &dtype))
        return NULL;
    const struct node *node = value_to_node(context, arguments[0], dtype);
    /* A cast back from half precision changes no value, but must leave a trace. */
    if (node && node_stored_dtype(node) != dtype)
        node = node_new(context->arena,
                        (struct node){NODE_CAST, dtype, node->shape, .operand = {node}},
                        context->error);
    return value_of_node(context, node);
}

static const struct value *conjugate(struct context *context,
                                     const struct value *const *arguments) {
    return apply_part(context, FUNCTION_CONJ, arguments[0]);
}

/* For the methods that take integers, or one tuple of them. */
static bool read_integers(struct context *context, const struct syntax *call,
                          const struct value *const *children, struct shape *integers) {
    for (const struct syntax *child = call->children; child; child = child->next) {
        if (child->keyword.length)
            return FAIL(context->error, ERROR_INVALID, "%s has no keyword %s",
                        quote(call->text).string, quote(child->keyword).string);
    }
    return values_to_shape(context, children + 1, call->child_count - 1, integers);
}

/* Works out the one extent that may be negative. */
static bool complete_shape(struct shape *shape, const struct shape *old, struct error *error) {
    struct shape known = *shape;
    int unknown = NO_AXIS;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->extent[axis] >= 0)
            continue;
        if (unknown != NO_AXIS)
            return FAIL(error, ERROR_INVALID, "only one extent of a reshape can be -1");
        unknown = axis;
        known.extent[axis] = 1;
    }
    if (!shape_check(&known, error))
        return false;
    int64_t size = shape_size(old), rest = shape_size(&known);
    if (unknown == NO_AXIS ? rest != size : rest == 0 || size % rest != 0)
        return FAIL(error, ERROR_INVALID, "cannot reshape %s into %s", shape_format(old).string,
                    shape_format(shape).string);
    if (unknown != NO_AXIS)
        shape->extent[unknown] = size / rest;
    return true;
}

static const struct node *reshape(struct context *context, const struct syntax *call,
                                  const struct value *const *children) {
    const struct node *node = children[0]->node;
    struct shape shape;
    if (call->child_count == 1) {
        error_set(context->error, ERROR_INVALID, "reshape needs a shape");
        return NULL;
    }
    if (!read_integers(context, call, children, &shape) ||
        !complete_shape(&shape, node->shape, context->error))
        return NULL;
    return node_reshape(context->arena, node, &shape, context->error);
}

static bool read_order(const struct shape *axes, int rank, int order[MAX_RANK],
                       struct error *error) {
    bool taken[MAX_RANK] = {false}, permutes = axes->rank == rank;
    for (int i = 0; permutes && i < rank; i++) {
        int64_t axis;
        permutes = index_resolve(axes->extent[i], rank, &axis) && !taken[axis];
        if (permutes) {
            taken[axis] = true;
            order[i] = (int)axis;
        }
    }
    return permutes || FAIL(error, ERROR_INVALID, "expected each of %d axes once, found %s", rank,
                            shape_format(axes).string);
}

/* `.T` as well, which has no arguments. */
static const struct node *transpose(struct context *context, const struct syntax *call,
                                    const struct value *const *children) {
    const struct node *node = children[0]->node;
    int rank = node->shape->rank, order[MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        order[axis] = rank - 1 - axis;
    bool reverses =
        call->child_count == 1 || (call->child_count == 2 && children[1]->kind == VALUE_NONE &&
                                   !call->last_child->keyword.length);
    struct shape axes;
    if (!reverses && (!read_integers(context, call, children, &axes) ||
                      !read_order(&axes, rank, order, context->error)))
        return NULL;
    return node_transpose(context->arena, node, order, context->error);
}

enum member { REAL, IMAG, CONJ, T, SHAPE, SIZE, ASTYPE, RESHAPE, TRANSPOSE, MEMBER_COUNT };

static bool find_member(struct context *context, const struct syntax *syntax,
                        const struct value *object, enum member *member) {
    static const char *const names[MEMBER_COUNT] = {
        "real", "imag", "conj", "T", "shape", "size", "astype", "reshape", "transpose"};
    int found;
    if (!choice_parse(syntax->text, "attribute", names, MEMBER_COUNT, &found, context->error))
        return false;
    *member = (enum member)found;
    bool is_method = *member == CONJ || *member >= ASTYPE;
    if (is_method != (syntax->kind == SYNTAX_METHOD))
        return FAIL(context->error, ERROR_INVALID, "expected %s after .%s",
                    is_method ? "'('" : "no '('", names[*member]);
    return object->kind == VALUE_ARRAY || *member <= CONJ ||
           value_expected(context, object, "an array before the '.'");
}

const struct value *apply_member(struct context *context, const struct syntax *member,
                                 const struct value *const *children) {
    static const struct callable astype_method = {"astype", astype, 2, METHOD, {"", "dtype"}};
    static const struct callable conj_method = {"conj", conjugate, 1, METHOD, {""}};
    const struct callable *function = find_function(member->text);
    if (function && function->traits & METHOD && member->kind == SYNTAX_METHOD &&
        children[0]->kind == VALUE_ARRAY)
        return invoke(context, function, member, children);
    enum member found;
    if (!find_member(context, member, children[0], &found))
        return NULL;
    switch (found) {
    case REAL:
    case IMAG:
        return apply_part(context, found == REAL ? FUNCTION_REAL : FUNCTION_IMAG, children[0]);
    case CONJ:
    case ASTYPE:
        return invoke(context, found == CONJ ? &conj_method : &astype_method, member, children);
    case SHAPE:
        return tuple_of_shape(context, children[0]->node->shape);
    case SIZE:
        return value_of_integer(context, shape_size(children[0]->node->shape));
    case RESHAPE:
        return value_of_node(context, reshape(context, member, children));
    default:
        return value_of_node(context, transpose(context, member, children));
    }
}
