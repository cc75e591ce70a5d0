/* Python's tokens, as far as expressions need them. */
#include "proto/syntax/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "proto/syntax/operators.h"

void error_locate(struct error *error, struct location location) {
    error_set(error, error->kind, "column %d: %s", location.column, error->message);
    if (location.line > 0)
        error_set(error, error->kind, "line %d, %s", location.line, error->message);
}

struct lexer lexer_start(struct arena *arena, struct text text, bool splits_lines) {
    bool has_lines = text.length > 0 && memchr(text.start, '\n', text.length);
    return (struct lexer){.arena = arena,
                          .at = text.start,
                          .end = text.start + text.length,
                          .line_start = text.start,
                          .line = has_lines ? 1 : 0,
                          .splits_lines = splits_lines};
}

/* The byte `ahead` of the next one, or 0 past the end. */
static int peek(const struct lexer *lexer, size_t ahead) {
    return ahead < (size_t)(lexer->end - lexer->at) ? (unsigned char)lexer->at[ahead] : 0;
}

static bool is_word_letter(int letter) {
    return isalnum(letter) || letter == '_';
}

static void skip_line_end(struct lexer *lexer) {
    lexer->line_start = ++lexer->at;
    lexer->line++;
}

static void skip_blanks(struct lexer *lexer) {
    bool in_comment = false;
    while (lexer->at < lexer->end) {
        int letter = peek(lexer, 0);
        in_comment = letter == '#' || (in_comment && letter != '\n');
        if (letter == '\n' && lexer->splits_lines && lexer->open_brackets == 0)
            return;
        if (letter == '\n')
            skip_line_end(lexer);
        else if (in_comment || isspace(letter))
            lexer->at++;
        else
            return;
    }
}

static struct text take(struct lexer *lexer, size_t length) {
    struct text taken = {lexer->at, length};
    lexer->at += length;
    return taken;
}

static int number_base(const struct lexer *lexer) {
    int letter = peek(lexer, 0) == '0' ? tolower(peek(lexer, 1)) : 0;
    return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
}

/* Takes in the letters that follow, so that `2x` is one bad number. A point is the number's own
 * only after plain digits: in `1.5.real` and `2j.imag` one starts an attribute. */
static size_t number_length(const struct lexer *lexer, int base) {
    bool only_digits = true;
    for (size_t length = 0;; length++) {
        int letter = peek(lexer, length);
        bool signs_exponent = base == 10 && (letter == '+' || letter == '-') &&
                              tolower(peek(lexer, length - 1)) == 'e';
        if (!is_word_letter(letter) && !(letter == '.' && only_digits) && !signs_exponent)
            return length;
        only_digits = only_digits && (isdigit(letter) || letter == '_');
    }
}

/* A terminated copy in lower case, less the underscores that stand between two digits. */
static char *number_digits(struct arena *arena, struct text text, int base, struct error *error) {
    char *digits = arena_take(arena, text.length + 1, 1, error);
    const unsigned char *letters = (const unsigned char *)text.start;
    int (*is_digit)(int) = base == 16 ? isxdigit : isdigit;
    size_t length = 0;
    for (size_t i = base == 10 ? 0 : 2; digits && i < text.length; i++) {
        bool groups = letters[i] == '_' && i + 1 < text.length && is_digit(letters[i - 1]) &&
                      is_digit(letters[i + 1]);
        if (!groups)
            digits[length++] = (char)tolower(letters[i]);
    }
    return digits;
}

static bool lex_number(struct lexer *lexer, struct token *token, struct error *error) {
    int base = number_base(lexer);
    token->text = take(lexer, number_length(lexer, base));
    char *rest, *digits = number_digits(lexer->arena, token->text, base, error);
    if (!digits)
        return false;

    errno = 0;
    token->number = (struct scalar){KIND_INTEGER, .integer = strtoll(digits, &rest, base)};
    if (rest != digits && !*rest) {
        if (errno == ERANGE)
            return FAIL(error, ERROR_INVALID, "the integer %s does not fit int64",
                        quote(token->text).string);
        if (base == 10 && digits[0] == '0' && token->number.integer != 0)
            return FAIL(error, ERROR_INVALID, "expected an integer without leading zeros, found %s",
                        quote(token->text).string);
        return true;
    }
    double real = strtod(digits, &rest);
    if (base != 10 || (*rest && strcmp(rest, "j") != 0))
        return FAIL(error, ERROR_INVALID, "expected a number, found %s", quote(token->text).string);
    token->number = *rest ? (struct scalar){KIND_COMPLEX, .imaginary = real}
                          : (struct scalar){KIND_REAL, .real = real};
    return true;
}

static bool lex_string(struct lexer *lexer, struct token *token, struct error *error) {
    size_t length = 1;
    for (; peek(lexer, length) != peek(lexer, 0); length++) {
        if (peek(lexer, length) == 0 || peek(lexer, length) == '\n')
            return FAIL(error, ERROR_INVALID, "expected a closing quote for this string");
    }
    token->text = (struct text){take(lexer, length + 1).start + 1, length - 1};
    return true;
}

/* The longest symbol that starts here. Any other byte is a symbol too, for the parser to refuse. */
static size_t symbol_length(const struct lexer *lexer) {
    int first = peek(lexer, 0);
    if (first == '.' && peek(lexer, 1) == '.' && peek(lexer, 2) == '.')
        return 3;
    size_t length = peek(lexer, 1) && operator_find((struct text){lexer->at, 2}, 2) ? 2 : 1;
    if (peek(lexer, length) != '=')
        return length;
    const struct operation *operation = operator_find((struct text){lexer->at, length}, 2);
    return operation && operation->precedence != PRECEDENCE_COMPARISON ? length + 1 : length;
}

static bool lex(struct lexer *lexer, struct token *token, struct error *error) {
    int first = peek(lexer, 0);
    if (first == '\n') {
        token->kind = TOKEN_NEWLINE;
        skip_line_end(lexer);
    } else if (isdigit(first) || (first == '.' && isdigit(peek(lexer, 1)))) {
        token->kind = TOKEN_NUMBER;
        return lex_number(lexer, token, error);
    } else if (first == '\'' || first == '"') {
        token->kind = TOKEN_STRING;
        return lex_string(lexer, token, error);
    } else if (is_word_letter(first)) {
        size_t length = 1;
        while (is_word_letter(peek(lexer, length)))
            length++;
        token->kind = TOKEN_NAME;
        token->text = take(lexer, length);
    } else {
        lexer->open_brackets += (first == '(' || first == '[') - (first == ')' || first == ']');
        token->kind = TOKEN_SYMBOL;
        token->text = take(lexer, symbol_length(lexer));
    }
    return true;
}

bool lexer_next(struct lexer *lexer, struct token *token, struct error *error) {
    skip_blanks(lexer);
    *token = (struct token){.kind = TOKEN_END,
                            .location = {lexer->line, (int)(lexer->at - lexer->line_start) + 1}};
    if (lexer->at == lexer->end || lex(lexer, token, error))
        return true;
    error_locate(error, token->location);
    return false;
}
