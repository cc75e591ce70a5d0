/* The grammar of statements and targets, and the parser's entry point. */
#include "proto/syntax/parser.h"

static bool may_be_view(const struct syntax *syntax) {
    if (syntax->kind == SYNTAX_METHOD)
        return text_is(syntax->text, "reshape") || text_is(syntax->text, "transpose") ||
               text_is(syntax->text, "ravel") || text_is(syntax->text, "swapaxes") ||
               text_is(syntax->text, "squeeze");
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

static struct syntax *parse_assignment(struct parser *parser) {
    struct syntax *target = parse_left_side(parser);
    if (!target)
        return NULL;
    const struct operation *operation = at_augmentation(parser);
    if (!operation && !at_symbol(parser, "="))
        return expected(parser, "'=', '+=' or another assignment");
    struct syntax *statement = adopt(take(parser, SYNTAX_ASSIGNMENT), target);
    if (!statement)
        return NULL;
    statement->operation = operation;
    return adopt(statement, parse_expression(parser));
}

static struct syntax *parse_delete(struct parser *parser) {
    struct syntax *statement = take(parser, SYNTAX_DELETE);
    do {
        struct syntax *name = statement ? parse_expression(parser) : NULL;
        if (name && name->kind != SYNTAX_NAME)
            return refuse(parser, name->location, "del takes whole arrays, by their names");
        statement = adopt(statement, mark_target(parser, name));
    } while (statement && ACCEPT(parser, ",") && parser->token.kind == TOKEN_NAME);
    return statement;
}

/* Takes `add.at(` or its kin, if that comes next. */
static bool accept_scatter(struct parser *parser, enum scatter_op *op) {
    static const char *const functions[SCATTER_OP_COUNT] = {
        [SCATTER_ADD] = "add",    [SCATTER_SUB] = "subtract", [SCATTER_MUL] = "multiply",
        [SCATTER_DIV] = "divide", [SCATTER_MIN] = "minimum",  [SCATTER_MAX] = "maximum",
    };
    for (*op = 0; *op < SCATTER_OP_COUNT; ++*op) {
        const char *name = functions[*op];
        if (name && (ACCEPT(parser, name, ".", "at", "(") ||
                     ACCEPT(parser, "np", ".", name, ".", "at", "(") ||
                     ACCEPT(parser, "numpy", ".", name, ".", "at", "(")))
            return true;
    }
    return false;
}

/* NumPy's arguments (a, i, values) become (a[i], values). */
static struct syntax *parse_scatter(struct parser *parser, struct location location,
                                    enum scatter_op op) {
    struct syntax *statement = start(parser, SYNTAX_SCATTER);
    if (!parse_items(parser, statement, parse_expression, ")"))
        return NULL;
    statement->location = location;
    statement->op = op;
    struct syntax *first = statement->children;
    if (statement->child_count == 3) {
        struct syntax *subscript = start(parser, SYNTAX_SUBSCRIPT);
        if (!adopt(adopt(subscript, first), first->next))
            return NULL;
        subscript->location = first->next->location;
        subscript->next = statement->last_child;
        subscript->last_child->next = NULL;
        statement->children = subscript;
        statement->child_count = 2;
    } else if (statement->child_count != 2 || first->kind != SYNTAX_SUBSCRIPT) {
        return refuse(parser, location, "a scatter takes (a[i], values) or (a, i, values)");
    }
    return mark_target(parser, statement->children) ? statement : NULL;
}

/* Python's call as a statement, of the one function that writes an argument. */
static struct syntax *parse_spread(struct parser *parser, struct location location) {
    struct syntax *statement = start(parser, SYNTAX_PROCEDURE);
    if (!parse_items(parser, statement, parse_argument, ")"))
        return NULL;
    statement->location = location;
    statement->text = text_of("nufft_spread");
    return !statement->children || mark_target(parser, statement->children) ? statement : NULL;
}

static struct syntax *parse_statement(struct parser *parser) {
    struct location location = parser->token.location;
    struct syntax *statement;
    enum scatter_op op;
    parser->operations = 0;
    if (at_word(parser, "del") && following(parser).kind == TOKEN_NAME)
        statement = parse_delete(parser);
    else if (accept_scatter(parser, &op))
        statement = parse_scatter(parser, location, op);
    else if (ACCEPT(parser, "nufft_spread", "("))
        statement = parse_spread(parser, location);
    else
        statement = parse_assignment(parser);
    if (statement && parser->token.kind != TOKEN_END && !at_separator(parser))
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

static struct syntax *parse_marker(struct parser *parser) {
    struct syntax *marker = take(parser, SYNTAX_STRING);
    if (!marker || parser->token.kind != TOKEN_NAME)
        return marker;
    marker->keyword = parser->token.text;
    return advance(parser) ? marker : NULL;
}

static bool parse_definition(struct parser *parser, struct syntax *list) {
    do {
        bool is_marker = at_symbol(parser, "/") || at_symbol(parser, "*");
        if (!adopt(list, is_marker ? parse_marker(parser) : parse_argument(parser)))
            return false;
    } while (ACCEPT(parser, ",") || ACCEPT(parser, ";"));
    return parser->token.kind == TOKEN_END || expected(parser, "the end of the definition");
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
                            .in_definition = grammar == GRAMMAR_DEFINITION,
                            .last_mention = &parsed->mentions};
    struct syntax list = {.kind = SYNTAX_TUPLE};
    rule *item = grammar == GRAMMAR_TARGET ? parse_target : parse_expression;
    if (!advance(&parser) || !(grammar == GRAMMAR_STATEMENTS ? parse_statements(&parser, &list)
                               : parser.in_definition        ? parse_definition(&parser, &list)
                                                             : parse_whole(&parser, &list, item)))
        return false;

    parsed->items = arena_take(arena, (size_t)list.child_count, sizeof(struct syntax *), error);
    if (!parsed->items)
        return false;
    for (const struct syntax *child = list.children; child; child = child->next)
        parsed->items[parsed->count++] = child;
    return true;
}
