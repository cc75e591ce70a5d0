/* Splits text into tokens, one at a time. */
#pragma once

#include "proto/syntax/syntax.h"

/* Both count from 1, but `line` is 0 in a text of one line. */
struct location {
    int line, column;
};

/* Puts the location before the error's message. */
void error_locate(struct error *error, struct location location);

#define FAIL_AT(error, location, ...) \
    (error_set(error, __VA_ARGS__), error_locate(error, location), false)

enum token_kind { TOKEN_END, TOKEN_NEWLINE, TOKEN_NAME, TOKEN_NUMBER, TOKEN_STRING, TOKEN_SYMBOL };

struct token {
    enum token_kind kind;
    struct text text; /* of a string, without its quotes */
    struct location location;
    struct scalar number;
};

struct lexer {
    struct arena *arena;
    const char *at, *end, *line_start;
    int line;
    int open_brackets;
    bool splits_lines; /* a new line outside brackets is a token */
};

struct lexer lexer_start(struct arena *arena, struct text text, bool splits_lines);
bool lexer_next(struct lexer *lexer, struct token *token, struct error *error);
