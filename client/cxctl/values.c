/* Parses the values on a command line. */
#include "client/cxctl/values.h"

#include <errno.h>
#include <stdlib.h>

bool parse_integer(const char *word, int64_t *integer) {
    char *end;
    errno = 0;
    *integer = strtoll(word, &end, 10);
    return end != word && !*end && errno == 0;
}

enum outcome parse_seconds(const struct session *session, const char *option, const char *word,
                           double *seconds) {
    if (!word)
        return DONE;
    char *end;
    *seconds = strtod(word, &end);
    if (!*end && *seconds >= 0.01 && *seconds <= 1e6)
        return DONE;
    return complain(session, WRONG_USAGE, "--%s needs seconds from 0.01 to 1000000, not %s", option,
                    quote(text_of(word)).string);
}

enum outcome parse_shape(const struct session *session, const char *word, struct shape *shape) {
    shape->rank = 0;
    for (const char *at = word; *at;) {
        char *end;
        errno = 0;
        int64_t extent = strtoll(at, &end, 10);
        if (end == at || extent < 0 || (*end && *end != ','))
            return complain(session, WRONG_USAGE, "%s is not a shape such as 8,512,512",
                            quote(text_of(word)).string);
        if (errno != 0 || shape->rank == MAX_RANK)
            return complain(session, REFUSED,
                            "limit: the shape is past the limit of %d axes or 2^56 elements",
                            MAX_RANK);
        shape->extent[shape->rank++] = extent;
        at = end + (*end == ',');
    }
    return DONE;
}

enum outcome parse_choice(const struct session *session, const struct invocation *invocation,
                          enum option option, int *chosen) {
    const struct option_facts *facts = &option_table[option];
    const char *word = invocation->options[option];
    char what[32];
    snprintf(what, sizeof what, "--%s", facts->name);
    struct error error;
    if (!word ||
        choice_parse(text_of(word), what, facts->choices, facts->choice_count, chosen, &error))
        return DONE;
    return complain(session, WRONG_USAGE, "%s", error.message);
}

enum outcome load_described(struct session *session, const struct invocation *invocation,
                            const char *path, const char *format_name,
                            struct loaded_array *loaded) {
    const char *const *given = invocation->options;
    struct shape shape;
    struct hints hints = {.dtype = given[OPTION_DTYPE],
                          .shape = given[OPTION_SHAPE] ? &shape : NULL};
    if (given[OPTION_SKIP] &&
        (!parse_integer(given[OPTION_SKIP], &hints.skipped_lines) || hints.skipped_lines < 0))
        return complain(session, WRONG_USAGE, "--skip needs a number of lines, not %s",
                        quote(text_of(given[OPTION_SKIP])).string);
    int decimal = DECIMAL_UNKNOWN;
    enum outcome outcome = parse_choice(session, invocation, OPTION_DECIMAL, &decimal);
    int empty = EMPTY_UNKNOWN;
    if (outcome == DONE)
        outcome = parse_choice(session, invocation, OPTION_EMPTY, &empty);
    hints.decimal = decimal;
    hints.empty = empty;
    hints.has_skip = given[OPTION_SKIP];
    if (outcome == DONE && hints.shape)
        outcome = parse_shape(session, given[OPTION_SHAPE], &shape);
    return outcome == DONE ? load_array(session, path, format_name, &hints, loaded) : outcome;
}

enum outcome check_described(const struct session *session, const struct invocation *invocation,
                             uint64_t options, const struct loaded_array *files, int count) {
    const uint64_t of_raw = WITH(DTYPE) | WITH(SHAPE);
    for (int i = 0; i < count; i++) {
        if (files[i].format->kind == RAW)
            options &= ~of_raw;
        else if (files[i].format->kind == TEXT)
            options = 0;
    }
    for (int option = 0; option < OPTION_COUNT; option++) {
        if (invocation->options[option] && options >> option & 1)
            return complain(session, WRONG_USAGE,
                            "--%s describes a %stext file, and none is read%s",
                            option_table[option].name, of_raw >> option & 1 ? "raw or " : "",
                            option == OPTION_DTYPE ? ": to convert a value, use .astype" : "");
    }
    return DONE;
}
