/* Recursive descent over Python's grammar of expressions and assignments. A chain of operators or
 * subscripts is a loop, so only nesting uses the stack. */
#include <math.h>

#include "kernels/compiler/syntax/tree.h"
#include "proto/limits.h"

struct parser {
    struct arena *arena;
    struct error *error;
    struct lexer lexer;
    struct token token; /* the next one */
    int nesting, operations;
    struct mention **last_mention;
};

/* These return NULL on an error. */
typedef struct syntax *rule(struct parser *parser);
static rule parse_expression, parse_unary;

static bool advance(struct parser *parser) {
    return lexer_next(&parser->lexer, &parser->token, parser->error);
}

static bool at_symbol(const struct parser *parser, const char *symbol) {
    return parser->token.kind == TOKEN_SYMBOL && parser->token.text.start[0] == symbol[0] &&
           text_is(parser->token.text, symbol);
}

static bool at_word(const struct parser *parser, const char *word) {
    return parser->token.kind == TOKEN_NAME && text_is(parser->token.text, word);
}

static const struct operation *at_operator(const struct parser *parser, int arity) {
    return parser->token.kind == TOKEN_SYMBOL ? operator_find(parser->token.text, arity) : NULL;
}

static const char *advice(const struct parser *parser) {
    if (at_word(parser, "and") || at_word(parser, "or") || at_word(parser, "not"))
        return ": use &, | and ~, with comparisons in parentheses";
    if (at_word(parser, "if"))
        return ": use where(condition, x, y)";
    if (at_symbol(parser, "["))
        return ": there are no lists, so write a shape as a tuple and send data as an argument";
    return "";
}

static struct syntax *expected(struct parser *parser, const char *what) {
    const struct token *token = &parser->token;
    if (token->kind == TOKEN_END || token->kind == TOKEN_NEWLINE)
        error_set(parser->error, ERROR_INVALID, "expected %s, found the end of the %s", what,
                  token->kind == TOKEN_END ? "text" : "line");
    else
        error_set(parser->error, ERROR_INVALID, "expected %s, found %s%s", what,
                  quote(token->text).string, advice(parser));
    error_locate(parser->error, token->location);
    return NULL;
}

static struct syntax *refuse(struct parser *parser, struct location location, const char *message) {
    error_set(parser->error, ERROR_INVALID, "%s", message);
    error_locate(parser->error, location);
    return NULL;
}

/* Syntax that starts at the next token. */
static struct syntax *start(struct parser *parser, enum syntax_kind kind) {
    struct syntax *syntax = ARENA_NEW(parser->arena, struct syntax, parser->error);
    if (!syntax)
        return NULL;
    syntax->kind = kind;
    syntax->location = parser->token.location;
    syntax->text = parser->token.text;
    syntax->number = parser->token.number;
    return syntax;
}

static struct syntax *take(struct parser *parser, enum syntax_kind kind) {
    struct syntax *syntax = start(parser, kind);
    return syntax && advance(parser) ? syntax : NULL;
}

static bool count_operation(struct parser *parser) {
    return ++parser->operations <= MAX_OPERATIONS ||
           FAIL_AT(parser->error, parser->token.location, ERROR_LIMIT,
                   "this statement is past the limit of %d operations", MAX_OPERATIONS);
}

static struct syntax *take_operation(struct parser *parser, enum syntax_kind kind) {
    return count_operation(parser) ? take(parser, kind) : NULL;
}

/* Returns the parent, or NULL if either is. */
static struct syntax *adopt(struct syntax *parent, struct syntax *child) {
    if (!parent || !child)
        return NULL;
    *(parent->last_child ? &parent->last_child->next : &parent->children) = child;
    parent->last_child = child;
    parent->child_count++;
    return parent;
}

static struct syntax *nested(struct parser *parser, rule *inner) {
    if (parser->nesting == MAX_NESTING) {
        error_set(parser->error, ERROR_LIMIT, "nesting is past the limit of %d levels",
                  MAX_NESTING);
        error_locate(parser->error, parser->token.location);
        return NULL;
    }
    parser->nesting++;
    struct syntax *syntax = inner(parser);
    parser->nesting--;
    return syntax;
}

/* Gives `list` the items up to the closing bracket, and takes that. */
static struct syntax *parse_items(struct parser *parser, struct syntax *list, rule *item,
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

/* One item, or with a comma a tuple; then the closing bracket. */
static struct syntax *parse_group(struct parser *parser, rule *item, const char *closing) {
    struct syntax *first = nested(parser, item);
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
    struct lexer ahead = parser->lexer;
    struct token following;
    struct error met_again_later;
    return parser->token.kind == TOKEN_NAME && lexer_next(&ahead, &following, &met_again_later) &&
           following.kind == TOKEN_SYMBOL && text_is(following.text, "=");
}

static struct syntax *parse_argument(struct parser *parser) {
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

static struct syntax *parse_expression(struct parser *parser) {
    return parse_binary(parser, PRECEDENCE_COMPARISON);
}

static bool may_be_view(const struct syntax *syntax) {
    if (syntax->kind == SYNTAX_METHOD)
        return text_is(syntax->text, "reshape") || text_is(syntax->text, "transpose");
    return syntax->kind == SYNTAX_SUBSCRIPT || syntax->kind == SYNTAX_ATTRIBUTE;
}

static struct syntax *mark_target(struct parser *parser, struct syntax *target) {
    if (!target)
        return NULL;
    const struct syntax *root = target;
    while (may_be_view(root))
        root = root->children;
    if (root->kind != SYNTAX_NAME)
        return refuse(parser, root->location, "expected an array, or a view of one, to write to");
    root->mention->written = true;
    return target;
}

static struct syntax *parse_target(struct parser *parser) {
    return mark_target(parser, parse_expression(parser));
}

/* A target, or a tuple of names with or without its brackets. */
static struct syntax *parse_left_side(struct parser *parser) {
    struct syntax *left = parse_expression(parser);
    if (left && at_symbol(parser, ","))
        left = adopt(start(parser, SYNTAX_TUPLE), left);
    while (left && at_symbol(parser, ",")) {
        if (!advance(parser))
            return NULL;
        if (!at_symbol(parser, "="))
            left = adopt(left, parse_expression(parser));
    }
    if (!left || left->kind != SYNTAX_TUPLE)
        return mark_target(parser, left);
    for (const struct syntax *name = left->children; name; name = name->next) {
        if (name->kind != SYNTAX_NAME)
            return refuse(parser, name->location, "expected names alone between the commas");
        name->mention->written = true;
    }
    return left;
}

/* The operator of a `+=` or its kin. */
static const struct operation *at_augmentation(const struct parser *parser) {
    struct text text = parser->token.text;
    if (parser->token.kind != TOKEN_SYMBOL || text.start[text.length - 1] != '=')
        return NULL;
    return operator_find((struct text){text.start, text.length - 1}, 2);
}

static bool at_separator(const struct parser *parser) {
    return parser->token.kind == TOKEN_NEWLINE || at_symbol(parser, ";");
}

static struct syntax *parse_statement(struct parser *parser) {
    parser->operations = 0;
    struct syntax *target = parse_left_side(parser);
    if (!target)
        return NULL;
    const struct operation *operation = at_augmentation(parser);
    if (!operation && !at_symbol(parser, "="))
        return expected(parser, "'=', '+=' or another assignment");
    struct syntax *statement = adopt(take(parser, SYNTAX_ASSIGNMENT), target);
    if (!statement || !adopt(statement, parse_expression(parser)))
        return NULL;
    statement->operation = operation;
    if (parser->token.kind != TOKEN_END && !at_separator(parser))
        return expected(parser, "an operator or the end of the statement");
    return statement;
}

static bool parse_statements(struct parser *parser, struct syntax *list) {
    while (parser->token.kind != TOKEN_END) {
        if (at_separator(parser) ? !advance(parser) : !adopt(list, parse_statement(parser)))
            return false;
    }
    return list->child_count > 0 || expected(parser, "a statement");
}

static bool parse_whole(struct parser *parser, struct syntax *list, rule *item) {
    return adopt(list, item(parser)) && (parser->token.kind == TOKEN_END ||
                                         expected(parser, "an operator or the end of the text"));
}

bool parse(struct arena *arena, struct text text, enum grammar grammar, struct parsed *parsed,
           struct error *error) {
    *parsed = (struct parsed){0};
    if (text.length > MAX_TEXT_BYTES)
        return FAIL(error, ERROR_LIMIT, "a text of %zu bytes is past the limit of %d (64 KiB)",
                    text.length, MAX_TEXT_BYTES);
    struct parser parser = {.arena = arena,
                            .error = error,
                            .lexer = lexer_start(arena, text, grammar == GRAMMAR_STATEMENTS),
                            .last_mention = &parsed->mentions};
    struct syntax list = {.kind = SYNTAX_TUPLE};
    rule *item = grammar == GRAMMAR_TARGET ? parse_target : parse_expression;
    if (!advance(&parser) || !(grammar == GRAMMAR_STATEMENTS ? parse_statements(&parser, &list)
                                                             : parse_whole(&parser, &list, item)))
        return false;

    parsed->items = arena_take(arena, (size_t)list.child_count, sizeof(struct syntax *), error);
    if (!parsed->items)
        return false;
    for (const struct syntax *child = list.children; child; child = child->next)
        parsed->items[parsed->count++] = child;
    return true;
}
