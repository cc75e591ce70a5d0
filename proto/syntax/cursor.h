/* The parser's place among the tokens, and the making of syntax there. */
#pragma once

#include "proto/limits.h"
#include "proto/syntax/tree.h"

struct parser {
    struct arena *arena;
    struct error *error;
    struct lexer lexer;
    struct token token; /* the next one */
    int nesting, operations;
    bool in_definition;
    struct mention **last_mention;
};

/* These return NULL on an error. */
typedef struct syntax *rule(struct parser *parser);

static inline bool advance(struct parser *parser) {
    return lexer_next(&parser->lexer, &parser->token, parser->error);
}

static inline bool at_symbol(const struct parser *parser, const char *symbol) {
    return parser->token.kind == TOKEN_SYMBOL && parser->token.text.start[0] == symbol[0] &&
           text_is(parser->token.text, symbol);
}

static inline bool at_word(const struct parser *parser, const char *word) {
    return parser->token.kind == TOKEN_NAME && text_is(parser->token.text, word);
}

static inline const struct operation *at_operator(const struct parser *parser, int arity) {
    return parser->token.kind == TOKEN_SYMBOL ? operator_find(parser->token.text, arity) : NULL;
}

static inline const char *advice(const struct parser *parser) {
    if (at_word(parser, "and") || at_word(parser, "or") || at_word(parser, "not"))
        return ": use &, | and ~, with comparisons in parentheses";
    if (at_word(parser, "if"))
        return ": use where(condition, x, y)";
    return "";
}

static inline struct syntax *expected(struct parser *parser, const char *what) {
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

static inline struct syntax *refuse(struct parser *parser, struct location location,
                                    const char *message) {
    error_set(parser->error, ERROR_INVALID, "%s", message);
    error_locate(parser->error, location);
    return NULL;
}

/* Syntax that starts at the next token. */
static inline struct syntax *start(struct parser *parser, enum syntax_kind kind) {
    struct syntax *syntax = ARENA_NEW(parser->arena, struct syntax, parser->error);
    if (!syntax)
        return NULL;
    syntax->kind = kind;
    syntax->location = parser->token.location;
    syntax->text = parser->token.text;
    syntax->number = parser->token.number;
    return syntax;
}

static inline struct syntax *take(struct parser *parser, enum syntax_kind kind) {
    struct syntax *syntax = start(parser, kind);
    return syntax && advance(parser) ? syntax : NULL;
}

static inline bool count_operation(struct parser *parser) {
    return ++parser->operations <= MAX_OPERATIONS ||
           FAIL_AT(parser->error, parser->token.location, ERROR_LIMIT,
                   "this statement is past the limit of %d operations", MAX_OPERATIONS);
}

static inline struct syntax *take_operation(struct parser *parser, enum syntax_kind kind) {
    return count_operation(parser) ? take(parser, kind) : NULL;
}

/* Returns the parent, or NULL if either is. */
static inline struct syntax *adopt(struct syntax *parent, struct syntax *child) {
    if (!parent || !child)
        return NULL;
    *(parent->last_child ? &parent->last_child->next : &parent->children) = child;
    parent->last_child = child;
    parent->child_count++;
    return parent;
}

/* Takes the next tokens if they spell `words`, a NULL-terminated list of names and symbols. */
static inline bool accept_words(struct parser *parser, const char *const *words) {
    struct parser ahead = *parser;
    struct error met_again_later;
    ahead.error = &met_again_later;
    for (; *words; words++) {
        if (!(at_word(&ahead, *words) || at_symbol(&ahead, *words)) || !advance(&ahead))
            return false;
    }
    parser->lexer = ahead.lexer;
    parser->token = ahead.token;
    return true;
}

#define ACCEPT(parser, ...) accept_words(parser, (const char *const[]){__VA_ARGS__, NULL})

/* The token after the next one. A bad one reads as the end, and is met again later. */
static inline struct token following(const struct parser *parser) {
    struct lexer ahead = parser->lexer;
    struct token token;
    struct error met_again_later;
    return lexer_next(&ahead, &token, &met_again_later) ? token : (struct token){.kind = TOKEN_END};
}
