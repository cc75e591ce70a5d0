/* Reads NAME=VALUE as a number, a resident array or a file's array. */
#include "client/cxctl/arguments.h"

#include <ctype.h>
#include <stdlib.h>

#include "client/cxctl/values.h"
#include "proto/syntax/syntax.h"

static size_t identifier_length(const char *word) {
    size_t length = 0;
    while (word[length] == '_' || isalnum((unsigned char)word[length]))
        length++;
    return isdigit((unsigned char)word[0]) ? 0 : length;
}

bool is_argument(const char *word) {
    size_t length = identifier_length(word);
    return length > 0 && word[length] == '=';
}

static bool is_array_name(const char *value) {
    size_t length = identifier_length(value);
    bool whole = value[length] == '\0' || value[length] == '@';
    return length > 0 && whole && strcmp(value, "inf") != 0 && strcmp(value, "nan") != 0;
}

static bool is_whole_number(const char *value) {
    const char *digits = value + (*value == '-' || *value == '+');
    return *digits && digits[strspn(digits, "0123456789")] == '\0';
}

/* Takes 2.5, 2j, 1+2j, and (1+2j) as Python prints it. */
static bool parse_inexact(const char *name, const char *value, cx_field *field) {
    bool bracketed = *value == '(';
    const char *start = value + bracketed;
    char *end;
    double re = strtod(start, &end), im = 0;
    if (end == start)
        return false;
    bool two_parts = *end == '+' || *end == '-';
    if (two_parts)
        im = strtod(end, &end);
    bool imaginary = *end == 'j' || *end == 'J';
    if (imaginary)
        *field = two_parts ? cx_complex(name, re, im) : cx_complex(name, 0, re);
    else
        *field = cx_real(name, re);
    return (imaginary || !two_parts) && strcmp(end + imaginary, bracketed ? ")" : "") == 0;
}

static bool parse_plain_value(const char *name, const char *value, cx_field *field,
                              struct error *error) {
    if (strcmp(value, "True") == 0 || strcmp(value, "False") == 0) {
        *field = cx_bool(name, *value == 'T');
        return true;
    }
    if (is_array_name(value)) {
        *field = cx_text(name, value);
        return true;
    }
    if (is_whole_number(value)) {
        *field = cx_integer(name, 0);
        return parse_integer(value, &field->value.integer) ||
               FAIL(error, ERROR_INVALID, "does not fit int64");
    }
    return parse_inexact(name, value, field) ||
           FAIL(error, ERROR_INVALID, "is not a number, an array's name or @FILE");
}

static enum outcome parse_argument(struct session *session, const struct invocation *invocation,
                                   char *word, cx_field *field, struct arguments *arguments) {
    if (!is_argument(word))
        return complain(session, WRONG_USAGE,
                        "%s is not an argument such as n=3; an expression with spaces needs quotes",
                        quote(text_of(word)).string);
    char *value = word + identifier_length(word);
    *value++ = '\0';
    if (*value != '@') {
        struct error error;
        if (parse_plain_value(word, value, field, &error))
            return DONE;
        return complain(session, WRONG_USAGE, "the value of %s, %s, %s", word,
                        quote(text_of(value)).string, error.message);
    }
    struct loaded_array *array = &arguments->arrays[arguments->array_count];
    enum outcome outcome = load_described(session, invocation, value + 1, NULL, array);
    if (outcome != DONE)
        return outcome;
    arguments->array_count++;
    *field = cx_data(word, array_to_send(array));
    return DONE;
}

/* A text that does not parse is left for the daemon to refuse. */
static bool mark_used(const char *text, enum grammar grammar, const cx_field *fields, bool *used) {
    struct arena arena = {0};
    struct parsed parsed;
    struct error error;
    bool is_parsed = parse(&arena, text_of(text), grammar, &parsed, &error);
    for (const struct mention *mention = is_parsed ? parsed.mentions : NULL; mention;
         mention = mention->next) {
        for (int i = 0; fields[i].name; i++)
            used[i] |= text_is(mention->name, fields[i].name);
    }
    arena_release(&arena);
    return is_parsed;
}

static enum outcome check_used(const struct session *session, const struct invocation *invocation,
                               const cx_field *fields) {
    bool used[MAX_ARGUMENTS] = {0};
    char **texts = invocation->operands;
    const char *command = invocation->command->name;
    bool is_known =
        strcmp(command, "scatter") == 0
            ? mark_used(texts[1], GRAMMAR_TARGET, fields, used) &&
                  mark_used(texts[2], GRAMMAR_EXPRESSION, fields, used)
            : mark_used(texts[0],
                        strcmp(command, "eval") == 0 ? GRAMMAR_STATEMENTS : GRAMMAR_EXPRESSION,
                        fields, used);
    for (int i = 0; is_known && fields[i].name; i++) {
        if (!used[i])
            return complain(session, WRONG_USAGE,
                            "the text does not use the argument %s; an option starts with --",
                            quote(text_of(fields[i].name)).string);
    }
    return DONE;
}

enum outcome arguments_parse(struct session *session, const struct invocation *invocation,
                             int first, struct arguments *arguments) {
    int count = invocation->operand_count - first;
    arguments->array_count = 0;
    if (count > MAX_ARGUMENTS)
        return complain(session, REFUSED, "limit: %d arguments are past the limit of %d", count,
                        MAX_ARGUMENTS);
    enum outcome outcome = DONE;
    for (int i = 0; outcome == DONE && i < count; i++)
        outcome = parse_argument(session, invocation, invocation->operands[first + i],
                                 &arguments->fields[i], arguments);
    arguments->fields[count] = cx_end();
    if (outcome == DONE && count > 0)
        outcome = check_used(session, invocation, arguments->fields);
    if (outcome == DONE && takes_arguments(invocation->command))
        outcome = check_described(session, invocation, WITH(DTYPE) | INPUT_OPTIONS,
                                  arguments->arrays, arguments->array_count);
    return outcome;
}

void arguments_release(const struct session *session, struct arguments *arguments) {
    for (int i = 0; i < arguments->array_count; i++)
        unload_array(session, &arguments->arrays[i]);
}
