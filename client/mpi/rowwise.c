/* Follows the sharded axis through text, by counting axes. Precedence does not matter to that, so
 * an expression is just operands with operators between them. What is not known to be safe is
 * refused, so that a function which the daemon gains cannot give a wrong answer. */
#include "client/mpi/rowwise.h"

#include <inttypes.h>
#include <sys/param.h>

#include <utlist.h>

#include "client/mpi/blocks.h"
#include "client/mpi/tokens.h"

struct value {
    bool sharded; /* on its first axis; else it is the same on all ranks */
    int axes;
    int64_t rows; /* on this rank */
};

struct walk {
    cx_mpi *group;
    const char *text;
    const cx_field *arguments;
    struct token token;
    struct mention *mentions;
};

static bool stop(struct walk *walk, cx_status status, const char *reason) {
    int line = 1;
    const char *line_start = walk->text;
    for (const char *at = walk->text; at < walk->token.text.start; at++) {
        if (*at == '\n') {
            line++;
            line_start = at + 1;
        }
    }
    const char *prefix =
        strchr(walk->text, '\n') ? call_format(walk->group, "line %d, ", line) : "";
    return REFUSE(walk->group, status, "%scolumn %td: %s", prefix ? prefix : "",
                  walk->token.text.start - line_start + 1, reason);
}

static void advance(struct walk *walk) {
    walk->token = token_after(walk->token);
}

static bool take(struct walk *walk, const char *spelling) {
    if (!token_is(walk->token, spelling))
        return false;
    advance(walk);
    return true;
}

static bool expected(struct walk *walk, const char *what) {
    const char *found = walk->token.kind == TOKEN_END ? "the end" : NULL;
    return stop(walk, CX_INVALID,
                call_format(walk->group, "expected %s, found %s", what,
                            found ? found : quote(walk->token.text).string));
}

static bool at_symbol(const struct walk *walk, const char *symbols) {
    return walk->token.kind == TOKEN_SYMBOL && strchr(symbols, *walk->token.text.start);
}

/* Broadcasts `other` into `value`. */
static bool meet(struct walk *walk, struct value *value, struct value other) {
    struct value sharded = value->sharded ? *value : other, rest = value->sharded ? other : *value;
    if (!sharded.sharded) {
        value->axes = MAX(value->axes, other.axes);
        return true;
    }
    *value = sharded;
    if (!rest.sharded && rest.axes >= sharded.axes)
        return stop(walk, CX_UNSUPPORTED,
                    "an operand that is not sharded needs fewer axes than a sharded one");
    if (rest.sharded && rest.axes != sharded.axes)
        return stop(walk, CX_UNSUPPORTED,
                    "sharded operands need the same number of axes; add some with [:, None]");
    return !rest.sharded || rest.rows == sharded.rows ||
           stop(walk, CX_UNSUPPORTED,
                call_format(walk->group,
                            "the shards are not aligned: blocks have %" PRId64 " and %" PRId64
                            " rows",
                            sharded.rows, rest.rows));
}

static struct mention *mention_of(struct walk *walk, const char *name, bool may_be_new) {
    struct mention *mention;
    LL_FOREACH (walk->mentions, mention) {
        if (strcmp(mention->name, name) == 0)
            return mention;
    }
    struct type type = {0};
    bool is_new =
        may_be_new && block_name_check(walk->group, name) && !local_exists(walk->group, name);
    if (!may_be_new)
        block_describe(walk->group, name, &type);
    mention = call_memory(walk->group, 1, sizeof *mention);
    if (mention) {
        *mention = (struct mention){NULL, name, is_new, type.shape.rank, type.shape.extent[0]};
        LL_PREPEND(walk->mentions, mention);
    }
    return mention;
}

static bool walk_expression(struct walk *walk, struct value *value);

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

static bool walk_name(struct walk *walk, struct value *value) {
    static const char *const constants[] = {"pi", "inf", "nan", "True", "False", "None", NULL};
    const cx_field *argument = field_named(walk->arguments, walk->token.text);
    if (argument && argument->kind != CX_FIELD_TEXT) {
        value->axes = axes_of_argument(walk->group, argument);
    } else if (!token_among(walk->token, constants)) {
        const char *name = resident_name(walk->group, walk->token.text, walk->arguments);
        const struct mention *mention =
            given(walk->group, name, "an argument's text") ? mention_of(walk, name, false) : NULL;
        if (!mention)
            return false;
        *value = (struct value){true, mention->axes, mention->rows};
    }
    advance(walk);
    return true;
}

static bool walk_dtype(struct walk *walk) {
    if (walk->token.kind != TOKEN_NAME && walk->token.kind != TOKEN_STRING)
        return expected(walk, "a dtype");
    advance(walk);
    return true;
}

/* From after the opening bracket. */
static bool walk_arguments(struct walk *walk, struct value *value) {
    while (!take(walk, ")")) {
        struct token second = token_after(walk->token);
        bool is_dtype = token_is(walk->token, "dtype");
        bool is_keyword = token_is(second, "=") && !token_is(token_after(second), "=");
        struct value argument = {0};
        if (is_keyword)
            walk->token = token_after(second);
        if (!(is_keyword && is_dtype ? walk_dtype(walk) : walk_expression(walk, &argument)) ||
            !meet(walk, value, argument))
            return false;
        if (!take(walk, ",") && !token_is(walk->token, ")"))
            return expected(walk, "',' or ')'");
    }
    return true;
}

static bool walk_call(struct walk *walk, struct value *value) {
    bool counts = token_is(walk->token, "arange") || token_is(walk->token, "fftfreq");
    if (!counts && !names_elementwise_function(walk->token))
        return stop(walk, CX_UNSUPPORTED,
                    call_format(walk->group, "%s is not an elementwise function",
                                quote(walk->token.text).string));
    walk->token = token_after(token_after(walk->token));
    if (!walk_arguments(walk, value))
        return false;
    value->axes += counts;
    return true;
}

static bool walk_member(struct walk *walk) {
    if (take(walk, "real") || take(walk, "imag"))
        return true;
    bool casts = take(walk, "astype");
    if (!casts && !take(walk, "conj"))
        return stop(walk, CX_UNSUPPORTED,
                    "of the members only real, imag, conj and astype are elementwise");
    return (take(walk, "(") || expected(walk, "'('")) && (!casts || walk_dtype(walk)) &&
           (take(walk, ")") || expected(walk, "')'"));
}

enum item { ITEM_WHOLE, ITEM_SLICE, ITEM_INTEGER, ITEM_NEW_AXIS, ITEM_ELLIPSIS };

static bool walk_item(struct walk *walk, enum item *item) {
    *item = take(walk, "None") ? ITEM_NEW_AXIS : take(walk, "...") ? ITEM_ELLIPSIS : ITEM_INTEGER;
    if (*item != ITEM_INTEGER)
        return true;
    bool has_colon = false, has_number = false;
    do {
        struct value bound = {0};
        if (take(walk, ":")) {
            has_colon = true;
            continue;
        }
        has_number = true;
        if (!walk_expression(walk, &bound))
            return false;
        if (bound.axes > 0)
            return stop(walk, CX_UNSUPPORTED,
                        "an index array is not elementwise: use cx_mpi_gather or cx_mpi_scatter");
    } while (!at_symbol(walk, ",]"));
    *item = !has_colon ? ITEM_INTEGER : has_number ? ITEM_SLICE : ITEM_WHOLE;
    return true;
}

/* From after the opening bracket. */
static bool walk_subscript(struct walk *walk, struct value *value) {
    struct token start = walk->token;
    enum item first = ITEM_WHOLE, item;
    int axes = value->axes, indexed = 0;
    for (int n = 0; !take(walk, "]"); n++) {
        if (!walk_item(walk, &item))
            return false;
        first = n == 0 ? item : first;
        indexed += item != ITEM_NEW_AXIS && item != ITEM_ELLIPSIS;
        value->axes += (item == ITEM_NEW_AXIS) - (item == ITEM_INTEGER);
        if (!take(walk, ",") && !token_is(walk->token, "]"))
            return expected(walk, "',' or ']'");
    }
    if (!value->sharded || first == ITEM_WHOLE || (first == ITEM_ELLIPSIS && indexed < axes))
        return true;
    walk->token = start;
    return stop(walk, CX_UNSUPPORTED,
                "a subscript must leave the sharded axis whole and first: use cx_mpi_gather");
}

static bool walk_primary(struct walk *walk, struct value *value) {
    if (walk->token.kind == TOKEN_NAME)
        return token_is(token_after(walk->token), "(") ? walk_call(walk, value)
                                                       : walk_name(walk, value);
    if (take(walk, "("))
        return walk_expression(walk, value) && (take(walk, ")") || expected(walk, "')'"));
    if (walk->token.kind != TOKEN_NUMBER)
        return expected(walk, "an operand");
    advance(walk);
    return true;
}

static bool walk_operand(struct walk *walk, struct value *value) {
    if (walk->token.depth > MAX_NESTING)
        return stop(walk, CX_LIMIT,
                    call_format(walk->group, "nested past the limit of %d", MAX_NESTING));
    *value = (struct value){0};
    bool sound = walk_primary(walk, value);
    while (sound && (token_is(walk->token, ".") || token_is(walk->token, "[")))
        sound =
            take(walk, ".") ? walk_member(walk) : take(walk, "[") && walk_subscript(walk, value);
    return sound;
}

/* Takes `=` for an operator too, since a write broadcasts as one does. */
static bool walk_expression(struct walk *walk, struct value *value) {
    static const char operators[] = "+-*/%&|^~<>=!";
    *value = (struct value){0};
    do {
        struct value operand;
        while (at_symbol(walk, operators))
            advance(walk);
        if (!walk_operand(walk, &operand) || !meet(walk, value, operand))
            return false;
    } while (at_symbol(walk, operators));
    return true;
}

static bool walk_sharded(struct walk *walk, struct value *value) {
    return walk_expression(walk, value) &&
           (value->sharded || stop(walk, CX_UNSUPPORTED,
                                   "no operand is a sharded array: use cx_mpi_alloc to make one"));
}

static bool walk_statement(struct walk *walk) {
    struct token target = walk->token, second = token_after(target);
    bool assigns = target.kind == TOKEN_NAME && token_is(second, "=");
    struct value value;
    if (assigns)
        walk->token = token_after(second);
    if (!walk_sharded(walk, &value))
        return false;
    /* The daemon refuses to assign to an argument that is no resident array. */
    const char *name = assigns ? resident_name(walk->group, target.text, walk->arguments) : NULL;
    struct mention *mention = name ? mention_of(walk, name, true) : NULL;
    if (mention) {
        mention->axes = value.axes;
        mention->rows = value.rows;
    }
    return going(walk->group) && (walk->token.kind == TOKEN_END || at_symbol(walk, ";\n") ||
                                  expected(walk, "an operator"));
}

static bool walk_begin(struct walk *walk, cx_mpi *group, const char *text,
                       const cx_field *arguments) {
    if (!text_check(group, text, "the text"))
        return false;
    digest_text(group, text);
    digest_fields(group, arguments);
    *walk = (struct walk){group, text, arguments, token_first(text), NULL};
    return true;
}

const struct mention *rowwise_expression(cx_mpi *group, const char *text,
                                         const cx_field *arguments) {
    struct walk walk;
    struct value value;
    if (!walk_begin(&walk, group, text, arguments))
        return NULL;
    /* As within brackets, a line's end is a blank. */
    walk.token = token_after((struct token){.text = {text, 0}, .depth = 1});
    return walk_sharded(&walk, &value) &&
                   (walk.token.kind == TOKEN_END || expected(&walk, "an operator"))
               ? walk.mentions
               : NULL;
}

const struct mention *rowwise_statements(cx_mpi *group, const char *text,
                                         const cx_field *arguments) {
    struct walk walk;
    if (!walk_begin(&walk, group, text, arguments))
        return NULL;
    while (walk.token.kind != TOKEN_END) {
        if (!take(&walk, ";") && !take(&walk, "\n") && !walk_statement(&walk))
            return NULL;
    }
    return walk.mentions;
}
