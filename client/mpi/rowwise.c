/* Follows the sharded axis through text, by counting axes. What is not known to be safe is
 * refused, so that a function which the daemon gains cannot give a wrong answer. */
#include "client/mpi/rowwise.h"

#include <inttypes.h>
#include <sys/param.h>

#include <utlist.h>

#include "client/mpi/blocks.h"
#include "client/mpi/text.h"

struct value {
    bool sharded; /* on its first axis; else it is the same on all ranks */
    int axes;
    int64_t rows; /* on this rank */
};

struct walk {
    cx_mpi *group;
    const cx_field *arguments;
    struct operand *operands;
    bool is_in_target;
};

static bool stop(struct walk *walk, const struct syntax *at, const char *reason) {
    struct error error;
    error_set(&error, ERROR_UNSUPPORTED, "%s", reason ? reason : "");
    error_locate(&error, at->location);
    return REFUSE(walk->group, CX_UNSUPPORTED, "%s", error.message);
}

/* Broadcasts `other` into `value`. */
static bool meet(struct walk *walk, const struct syntax *at, struct value *value,
                 struct value other) {
    struct value sharded = value->sharded ? *value : other, rest = value->sharded ? other : *value;
    if (!sharded.sharded) {
        value->axes = MAX(value->axes, other.axes);
        return true;
    }
    *value = sharded;
    if (!rest.sharded && rest.axes >= sharded.axes)
        return stop(walk, at, "an operand that is not sharded needs fewer axes than a sharded one");
    if (rest.sharded && rest.axes != sharded.axes)
        return stop(walk, at,
                    "sharded operands need the same number of axes; add some with [:, None]");
    return !rest.sharded || rest.rows == sharded.rows ||
           stop(walk, at,
                call_format(walk->group,
                            "the shards are not aligned: blocks have %" PRId64 " and %" PRId64
                            " rows",
                            sharded.rows, rest.rows));
}

static struct operand *operand_of(struct walk *walk, const char *name, bool may_be_new) {
    struct operand *operand;
    LL_FOREACH (walk->operands, operand) {
        if (strcmp(operand->name, name) == 0)
            return operand;
    }
    struct type type = {0};
    bool is_new =
        may_be_new && block_name_check(walk->group, name) && !local_exists(walk->group, name);
    if (!may_be_new)
        block_describe(walk->group, name, &type);
    operand = call_memory(walk->group, 1, sizeof *operand);
    if (operand) {
        *operand =
            (struct operand){NULL, name, is_new, type.shape.rank, type.shape.extent[0], false};
        LL_PREPEND(walk->operands, operand);
    }
    return operand;
}

static bool walk_expression(struct walk *walk, const struct syntax *syntax, struct value *value);

/* The daemon reads a tensor's type, since libcxclient may widen it. */
static int axes_of_argument(cx_mpi *group, const cx_field *argument) {
    if (argument->kind != CX_FIELD_TENSOR)
        return argument->kind == CX_FIELD_ARRAY ? argument->value.array.rank : 0;
    struct type type = {0};
    local_type(group, argument->name, CX_FIELDS(*argument), &type);
    digest_integer(group, type.dtype);
    digest_bytes(group, type.shape.extent, (size_t)type.shape.rank * sizeof *type.shape.extent);
    return type.shape.rank;
}

static bool walk_name(struct walk *walk, const struct syntax *syntax, struct value *value) {
    const cx_field *argument = field_named(walk->arguments, syntax->text);
    if (argument && argument->kind != CX_FIELD_TEXT) {
        value->axes = axes_of_argument(walk->group, argument);
        return true;
    }
    const char *name = resident_name(walk->group, syntax->text, walk->arguments);
    struct operand *operand =
        given(walk->group, name, "an argument's text") ? operand_of(walk, name, false) : NULL;
    if (!operand)
        return false;
    *value = (struct value){true, operand->axes, operand->rows};
    operand->is_written |= walk->is_in_target;
    return true;
}

/* Broadcasts the children from `first` together. A dtype's name is no array's. */
static bool walk_operands(struct walk *walk, const struct syntax *syntax,
                          const struct syntax *first, struct value *value) {
    for (const struct syntax *child = first; child; child = child->next) {
        struct value operand;
        bool is_dtype =
            text_is(child->keyword, "dtype") || (text_is(syntax->text, "astype") && child != first);
        if (!(is_dtype && child->kind == SYNTAX_NAME) &&
            !(walk_expression(walk, child, &operand) && meet(walk, syntax, value, operand)))
            return false;
    }
    return true;
}

static bool walk_call(struct walk *walk, const struct syntax *syntax, struct value *value) {
    bool has_prefix = syntax->kind != SYNTAX_CALL && syntax->kind != SYNTAX_OPERATOR &&
                      is_numpy(walk->group, syntax->children, walk->arguments);
    if (has_prefix && syntax->kind == SYNTAX_ATTRIBUTE)
        return true; /* a constant or a dtype */
    struct text name = syntax->kind != SYNTAX_OPERATOR
                           ? syntax->text
                           : text_of(syntax->operation ? syntax->operation->function : "positive");
    bool counts = text_is(name, "arange") || text_is(name, "fftfreq");
    if (!counts && !names_elementwise(walk->group, name))
        return stop(walk, syntax,
                    call_format(walk->group, "%s is not elementwise", quote(name).string));
    if (!walk_operands(walk, syntax, has_prefix ? syntax->children->next : syntax->children, value))
        return false;
    value->axes += counts;
    return true;
}

/* An item of a subscript, or a part of a slice. */
static bool walk_index(struct walk *walk, const struct syntax *item) {
    struct value index = {0};
    if (item->kind == SYNTAX_SLICE ? !walk_operands(walk, item, item->children, &index)
                                   : !walk_expression(walk, item, &index))
        return false;
    return (index.axes == 0 &&
            (item->kind == SYNTAX_SLICE || !is_boolean(walk->group, item, walk->arguments))) ||
           stop(walk, item,
                "an index array or a mask is not elementwise: use cx_mpi_gather, cx_mpi_scatter or "
                "where");
}

static bool walk_subscript(struct walk *walk, const struct syntax *syntax, struct value *value) {
    if (!walk_expression(walk, syntax->children, value))
        return false;
    const struct syntax *first = first_item(syntax);
    int unnamed = value->axes;
    for (const struct syntax *item = first; item; item = item->next) {
        bool names_axis = !is_new_axis(item) && item->kind != SYNTAX_ELLIPSIS;
        if (names_axis && !walk_index(walk, item))
            return false;
        unnamed -= names_axis;
        value->axes += is_new_axis(item) - (names_axis && item->kind != SYNTAX_SLICE);
    }
    return !value->sharded || !first || is_whole_slice(first) ||
           (first->kind == SYNTAX_ELLIPSIS && unnamed > 0) ||
           stop(walk, syntax,
                "a subscript must leave the sharded axis whole and first: use cx_mpi_gather");
}

static bool walk_expression(struct walk *walk, const struct syntax *syntax, struct value *value) {
    *value = (struct value){0};
    switch (syntax->kind) {
    case SYNTAX_NUMBER:
    case SYNTAX_STRING:
    case SYNTAX_NONE:
        return true;
    case SYNTAX_NAME:
        return walk_name(walk, syntax, value);
    case SYNTAX_OPERATOR:
    case SYNTAX_CALL:
    case SYNTAX_METHOD:
    case SYNTAX_ATTRIBUTE:
        return walk_call(walk, syntax, value);
    case SYNTAX_SUBSCRIPT:
        return walk_subscript(walk, syntax, value);
    case SYNTAX_LIST:
        if (!walk_operands(walk, syntax, syntax->children, value))
            return false;
        value->axes++;
        return !value->sharded || stop(walk, syntax, "a list cannot hold a sharded array");
    default:
        return stop(walk, syntax, "this is not elementwise");
    }
}

static bool check_sharded(struct walk *walk, const struct syntax *at, struct value value) {
    return value.sharded ||
           stop(walk, at, "no operand is a sharded array: use cx_mpi_alloc to make one");
}

/* A write broadcasts as an operator does. */
static bool walk_statement(struct walk *walk, const struct syntax *statement) {
    const struct syntax *target = statement->children;
    struct value value = {0};
    if (statement->kind != SYNTAX_ASSIGNMENT ||
        (statement->operation &&
         !names_elementwise(walk->group, text_of(statement->operation->function))))
        return stop(walk, statement, "this statement is not elementwise");
    bool assigns = target->kind == SYNTAX_NAME && !statement->operation;
    walk->is_in_target = true;
    if (!assigns && !walk_expression(walk, target, &value))
        return false;
    walk->is_in_target = false;
    if (!walk_operands(walk, statement, statement->last_child, &value) ||
        !check_sharded(walk, statement, value))
        return false;
    /* The daemon refuses to assign to an argument that is no resident array. */
    const char *name = assigns ? resident_name(walk->group, target->text, walk->arguments) : NULL;
    struct operand *operand = name ? operand_of(walk, name, true) : NULL;
    if (operand) {
        operand->axes = value.axes;
        operand->rows = value.rows;
        operand->is_written = true;
    }
    return going(walk->group);
}

static const struct operand *walk_text(cx_mpi *group, const char *text, enum grammar grammar,
                                       const cx_field *arguments) {
    struct walk walk = {group, arguments, NULL, false};
    struct parsed parsed;
    struct value value;
    if (!text_parse(group, text, "the text", grammar, &parsed))
        return NULL;
    digest_text(group, text);
    digest_fields(group, arguments);
    for (int i = 0; i < parsed.count; i++) {
        const struct syntax *item = parsed.items[i];
        if (grammar == GRAMMAR_STATEMENTS
                ? !walk_statement(&walk, item)
                : !walk_expression(&walk, item, &value) || !check_sharded(&walk, item, value))
            return NULL;
    }
    return going(group) ? walk.operands : NULL;
}

const struct operand *rowwise_expression(cx_mpi *group, const char *text,
                                         const cx_field *arguments) {
    return walk_text(group, text, GRAMMAR_EXPRESSION, arguments);
}

const struct operand *rowwise_statements(cx_mpi *group, const char *text,
                                         const cx_field *arguments) {
    return walk_text(group, text, GRAMMAR_STATEMENTS, arguments);
}
