/* Recursive descent over Python's grammar of expressions. A chain of operators or subscripts is a
 * loop, so only nesting uses the stack. */
#include "proto/syntax/parser.h"

#include <math.h>

static rule parse_unary, parse_operators;

static struct syntax *nested(struct parser *parser, rule *inner) {
    if (parser->nesting == MAX_NESTING) {
        error_set(parser->error, ERROR_LIMIT, "nesting is past the limit of %d levels",
                  MAX_NESTING);
        error_locate(parser->error, parser->token.location);
        return NULL;
    }
    parser->nesting++;
    const char *first = parser->token.text.start;
    if (parser->token.kind == TOKEN_STRING)
        first--; /* to its quote */
    struct syntax *syntax = inner(parser);
    if (syntax && parser->token.kind == TOKEN_SYMBOL)
        syntax->span = (struct text){first, (size_t)(parser->token.text.start - first)};
    parser->nesting--;
    return syntax;
}

struct syntax *parse_items(struct parser *parser, struct syntax *list, rule *item,
                           const char *closing) {
    while (list && !at_symbol(parser, closing)) {
        list = adopt(list, nested(parser, item));
        if (!list || at_symbol(parser, closing))
            break;
        if (!at_symbol(parser, ","))
            return expected(parser, *closing == ')' ? "',' or ')'" : "',' or ']'");
        if (!advance(parser))
            return NULL;
    }
    return list && advance(parser) ? list : NULL;
}

/* From after the `for`. */
static struct syntax *parse_comprehension(struct parser *parser, struct syntax *item) {
    struct syntax *syntax = adopt(take(parser, SYNTAX_COMPREHENSION), item);
    if (!syntax || !ACCEPT(parser, "in") || !adopt(syntax, parse_operators(parser)))
        return NULL;
    return ACCEPT(parser, "if") ? adopt(syntax, parse_operators(parser)) : syntax;
}

/* One item, or with a comma a tuple; then the closing bracket. */
static struct syntax *parse_group(struct parser *parser, rule *item, const char *closing) {
    struct syntax *first = nested(parser, item);
    if (first && parser->in_definition && ACCEPT(parser, "for"))
        first = parse_comprehension(parser, first);
    if (!first)
        return NULL;
    if (at_symbol(parser, ","))
        return parse_items(parser, adopt(take(parser, SYNTAX_TUPLE), first), item, closing);
    if (!at_symbol(parser, closing))
        return expected(parser, *closing == ')' ? "')'" : "']'");
    return advance(parser) ? first : NULL;
}

static struct syntax *parse_slice_part(struct parser *parser) {
    bool left_out = at_symbol(parser, ":") || at_symbol(parser, ",") || at_symbol(parser, "]");
    return left_out ? start(parser, SYNTAX_NONE) : parse_expression(parser);
}

static struct syntax *parse_index(struct parser *parser) {
    struct syntax *first =
        at_symbol(parser, ":") ? start(parser, SYNTAX_NONE) : parse_expression(parser);
    if (!first || !at_symbol(parser, ":"))
        return first;
    struct syntax *slice = adopt(start(parser, SYNTAX_SLICE), first);
    while (slice && slice->child_count < 3) {
        if (!at_symbol(parser, ":"))
            slice = adopt(slice, start(parser, SYNTAX_NONE));
        else
            slice = advance(parser) ? adopt(slice, parse_slice_part(parser)) : NULL;
    }
    return slice;
}

static bool at_keyword(const struct parser *parser) {
    if (parser->token.kind != TOKEN_NAME)
        return false;
    struct token next = following(parser);
    return next.kind == TOKEN_SYMBOL && text_is(next.text, "=");
}

struct syntax *parse_argument(struct parser *parser) {
    if (!at_keyword(parser))
        return parse_expression(parser);
    struct syntax *keyword = take(parser, SYNTAX_NAME);
    struct syntax *argument = keyword && advance(parser) ? parse_expression(parser) : NULL;
    if (argument)
        argument->keyword = keyword->text;
    return argument;
}

static struct syntax *parse_arguments(struct parser *parser, struct syntax *call,
                                      enum syntax_kind kind) {
    call->kind = kind;
    return advance(parser) ? parse_items(parser, call, parse_argument, ")") : NULL;
}

static struct syntax *mention(struct parser *parser, struct syntax *name) {
    if (!name_check(name->text, parser->error)) {
        error_locate(parser->error, name->location);
        return NULL;
    }
    name->mention = ARENA_NEW(parser->arena, struct mention, parser->error);
    if (!name->mention)
        return NULL;
    name->mention->name = name->text;
    *parser->last_mention = name->mention;
    parser->last_mention = &name->mention->next;
    return name;
}

static struct syntax *parse_word(struct parser *parser) {
    static const struct {
        const char *word;
        struct scalar number;
    } constants[] = {
        {"pi", {KIND_REAL, .real = M_PI}},    {"inf", {KIND_REAL, .real = INFINITY}},
        {"nan", {KIND_REAL, .real = NAN}},    {"True", {KIND_BOOL, .integer = 1}},
        {"False", {KIND_BOOL, .integer = 0}},
    };
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++) {
        if (at_word(parser, constants[i].word)) {
            parser->token.number = constants[i].number;
            return take(parser, SYNTAX_NUMBER);
        }
    }
    if (at_word(parser, "None"))
        return take(parser, SYNTAX_NONE);
    struct syntax *name = take(parser, SYNTAX_NAME);
    if (!name)
        return NULL;
    if (!at_symbol(parser, "("))
        return mention(parser, name);
    return count_operation(parser) ? parse_arguments(parser, name, SYNTAX_CALL) : NULL;
}

static struct syntax *parse_atom(struct parser *parser) {
    if (parser->token.kind == TOKEN_NAME && !at_word(parser, "not"))
        return parse_word(parser);
    if (parser->token.kind == TOKEN_NUMBER)
        return take(parser, SYNTAX_NUMBER);
    if (parser->token.kind == TOKEN_STRING)
        return take(parser, SYNTAX_STRING);
    if (at_symbol(parser, "..."))
        return take(parser, SYNTAX_ELLIPSIS);
    if (at_symbol(parser, "["))
        return parse_items(parser, take(parser, SYNTAX_LIST), parse_expression, "]");
    if (!at_symbol(parser, "("))
        return expected(parser, "an operand");
    if (!advance(parser))
        return NULL;
    return at_symbol(parser, ")") ? take(parser, SYNTAX_TUPLE)
                                  : parse_group(parser, parse_expression, ")");
}

static struct syntax *parse_member(struct parser *parser, struct syntax *object) {
    if (!advance(parser))
        return NULL;
    if (parser->token.kind != TOKEN_NAME)
        return expected(parser, "a name after '.'");
    struct syntax *member = adopt(take_operation(parser, SYNTAX_ATTRIBUTE), object);
    return member && at_symbol(parser, "(") ? parse_arguments(parser, member, SYNTAX_METHOD)
                                            : member;
}

static struct syntax *parse_subscript(struct parser *parser, struct syntax *object) {
    struct syntax *subscript = adopt(take_operation(parser, SYNTAX_SUBSCRIPT), object);
    return subscript ? adopt(subscript, parse_group(parser, parse_index, "]")) : NULL;
}

static struct syntax *parse_postfix(struct parser *parser) {
    struct syntax *object = parse_atom(parser);
    while (object && (at_symbol(parser, ".") || at_symbol(parser, "[")))
        object =
            at_symbol(parser, ".") ? parse_member(parser, object) : parse_subscript(parser, object);
    return object;
}

static struct syntax *take_operator(struct parser *parser, const struct operation *operation) {
    struct syntax *syntax = take_operation(parser, SYNTAX_OPERATOR);
    if (syntax)
        syntax->operation = operation;
    return syntax;
}

/* A sign binds less tightly than a ** on its right, and more tightly than one on its left. */
static struct syntax *parse_unary(struct parser *parser) {
    struct syntax *syntax;
    if (at_operator(parser, 1) || at_symbol(parser, "+")) {
        syntax = take_operator(parser, at_operator(parser, 1));
    } else {
        struct syntax *base = parse_postfix(parser);
        if (!base || !at_symbol(parser, "**"))
            return base;
        syntax = adopt(take_operator(parser, at_operator(parser, 2)), base);
    }
    return syntax ? adopt(syntax, nested(parser, parse_unary)) : NULL;
}

static struct syntax *parse_binary(struct parser *parser, enum precedence loosest) {
    struct syntax *left = parse_unary(parser);
    bool compared = false;
    while (left) {
        const struct operation *operation = at_operator(parser, 2);
        if (!operation || operation->precedence < loosest)
            break;
        if (compared)
            return refuse(parser, parser->token.location,
                          "comparisons do not chain: write (a < b) & (b < c)");
        compared = operation->precedence == PRECEDENCE_COMPARISON;
        left = adopt(take_operator(parser, operation), left);
        if (left)
            left = adopt(left, parse_binary(parser, operation->precedence + 1));
    }
    return left;
}

static struct syntax *parse_operators(struct parser *parser) {
    return parse_binary(parser, PRECEDENCE_COMPARISON);
}

struct syntax *parse_expression(struct parser *parser) {
    struct syntax *first = parse_operators(parser);
    if (!first || !parser->in_definition || !at_word(parser, "if"))
        return first;
    struct syntax *syntax = adopt(take(parser, SYNTAX_CONDITIONAL), first);
    syntax = syntax ? adopt(syntax, parse_operators(parser)) : NULL;
    return syntax && ACCEPT(parser, "else") ? adopt(syntax, parse_expression(parser)) : NULL;
}
