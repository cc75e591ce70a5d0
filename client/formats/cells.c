/* Numbers as NumPy, MATLAB, Julia, R, C++, Fortran and spreadsheets print them. */
#include "client/formats/cells.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
enum { MAX_CHARACTERS = 800 };

static bool take(const char **at, const char *word) {
    bool found = tolower((unsigned char)**at) == *word && strncasecmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

static bool take_unit(const char **at) {
    return take(at, "im") || take(at, "*im") || take(at, "i") || take(at, "j");
}

static const char *past_sign(const char *at) {
    return at + (*at == '-' || *at == '+');
}

/* Julia adds the width, as in Inf32. Microsoft's C names the kind of NaN, and pads it. */
static const char *parse_special(const char *start, double *value) {
    const char *at = past_sign(start);
    bool infinite = take(&at, "infinity") || take(&at, "inf") || take(&at, "1.#inf");
    if (!infinite && !take(&at, "nan") && !take(&at, "1.#ind") && !take(&at, "1.#qnan"))
        return NULL;
    *value = copysign(infinite ? INFINITY : NAN, *start == '-' ? -1 : 1);
    at += strspn(at, "0");
    (void)(take(&at, "32") || take(&at, "16") || take(&at, "(ind)") || take(&at, "e+000"));
    return at;
}

static const char *parse_real(const char *start, bool comma, double *value, struct cell *cell) {
    const char *digits = past_sign(start), *mark = digits + strspn(digits, DIGITS), *tail = mark;
    if (*mark == '.' || (*mark == ',' && comma && mark > digits && isdigit((uint8_t)mark[1])))
        tail = mark + 1 + strspn(mark + 1, DIGITS);
    cell->spelling = KIND_REAL;
    if (strncmp(digits, "1.#", 3) == 0 || (mark == digits && tail <= mark + 1))
        return parse_special(start, value);
    /* An exponent starts with e, Fortran's d or Julia's f. Fortran drops the letter from 100 up. */
    const char *power = tail + (*tail && strchr("eEdDf", *tail)), *end = past_sign(power);
    end += strspn(end, DIGITS);
    bool bare = mark - digits <= 1 && tail > mark + 1 && end == tail + 4 &&
                strchr("123", tail[1]) && strchr(" \t,;|)\"", *end) && *mark == '.';
    if (end == past_sign(power) || (power == tail && !bare))
        end = power = tail;
    if (end - start > MAX_CHARACTERS)
        return NULL;
    char copy[MAX_CHARACTERS + 2], *to = mempcpy(copy, start, (size_t)(tail - start));
    *to++ = 'e';
    *(char *)mempcpy(to, power, (size_t)(end - power)) = '\0';
    if (tail > mark) {
        copy[mark - start] = '.';
        cell->has_mark[*mark == ','] = true;
    }
    cell->like_thousands = *digits > '0' && mark - digits <= 3 && tail == mark + 4 && end == tail;
    *value = strtod(copy, NULL);
    cell->past_float64 |= isinf(*value);
    if (end == mark && !(*value == 0 && *start == '-')) {
        errno = 0;
        cell->integer = strtoll(copy, NULL, 10);
        cell->past_int64 = errno;
        cell->spelling = cell->past_int64 ? KIND_REAL : KIND_INTEGER;
    }
    return end;
}

/* Such as +2j, " - 2im", +-2j as NumPy once wrote it, or a spreadsheet's +i. */
static const char *parse_imaginary(const char *at, bool comma, struct cell *cell) {
    bool space_before = take(&at, " "), negative = take(&at, "-");
    if (!negative && !take(&at, "+"))
        return NULL;
    cell->like_two = !take(&at, " ") && space_before;
    double value = 1;
    const char *end = negative && *at == '-' ? NULL : parse_real(at, comma, &value, cell);
    at = end ? end : at;
    cell->parts[1] = negative ? -value : value;
    return take_unit(&at) ? at : NULL;
}

static const char *parse_sum(const char *start, bool comma, struct cell *cell) {
    const char *real_end = parse_real(start, comma, &cell->parts[0], cell), *end = real_end;
    struct cell sum = *cell;
    if (end && take_unit(&end)) {
        sum.parts[1] = sum.parts[0];
        sum.parts[0] = 0;
    } else if (!(end = parse_imaginary(end ? end : start, comma, &sum)))
        return real_end;
    *cell = sum;
    cell->spelling = KIND_COMPLEX;
    cell->like_thousands = false;
    return end;
}

/* A lone real in brackets is not taken: in a spreadsheet it is negative. */
static const char *parse_number(const char *at, bool comma, struct cell *cell) {
    cell->parts[0] = (double)(cell->integer = take(&at, "true"));
    if (cell->integer || take(&at, "false"))
        return at;
    if (!take(&at, "( ") && !take(&at, "("))
        return parse_sum(at, comma, cell);
    const char *end = parse_sum(at, comma, cell);
    if (!end || cell->spelling != KIND_COMPLEX) {
        *cell = (struct cell){0};
        end = parse_real(at, false, &cell->parts[0], cell);
        if (!end || !(take(&end, ",") || take(&end, " ,")))
            return NULL;
        end = parse_real(end + (*end == ' '), false, &cell->parts[1], cell);
    }
    cell->spelling = KIND_COMPLEX;
    cell->like_two = cell->like_thousands = false;
    return end && (take(&end, ")") || take(&end, " )")) ? end : NULL;
}

/* A spreadsheet's error, such as #N/A or #DIV/0!, is none. */
bool is_comment(const char *at) {
    size_t capitals = *at == '#' ? strspn(at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0") : 0;
    bool is_error = capitals > 1 && ((at[1 + capitals] && strchr("!?", at[1 + capitals])) ||
                                     take(&at, "#n/") || take(&at, "#nv"));
    return !is_error && strchr("#!", *at);
}

/* In a word, such as ch1, a letter comes before any digit. */
static struct cell cell_of_text(const char *start, const char *end) {
    static const char *const missing[] = {"n/a", "null", "none", "missing", "<na>", "-", "?", "."};
    struct cell cell = {.kind = CELL_WORD, .text = {start, (size_t)(end - start)}};
    if (text_is(cell.text, "NA"))
        return (struct cell){CELL_NUMBER, cell.text, KIND_REAL, .parts = {NAN}};
    if (text_is(cell.text, "i") || text_is(cell.text, "j"))
        return (struct cell){CELL_UNIT, cell.text, KIND_COMPLEX, .parts = {0, 1}};
    const char *at = start;
    while (at < end && !isalnum((unsigned char)*at))
        at++;
    bool spoilt = (at < end && isdigit((uint8_t)*at)) || (*start == '#' && !is_comment(start));
    for (size_t i = 0; i < sizeof missing / sizeof *missing; i++)
        spoilt |= (at = start, take(&at, missing[i])) && at == end;
    cell.kind = start == end ? CELL_EMPTY : spoilt ? CELL_SPOILT : CELL_WORD;
    return cell;
}

const char *cell_parse(const char *at, char separator, bool comma, struct cell *cell) {
    const char *padding = separator == '\t' ? " " : " \t", *start = at + strspn(at, padding);
    const char *close = *start == '"' ? strchr(start + 1, '"') : NULL;
    const char *first = close ? start + 1 + (start[1] == ' ') : start;
    *cell = (struct cell){0};
    const char *end = parse_number(first, comma && (close || separator != ','), cell);
    bool is_number = end && (!close || end + (*end == ' ') == close);
    end = close ? close + 1 : end ? end : start;
    at = end + strspn(end, padding);
    if (*end != separator && *at != separator &&
        !(is_comment(at) && (at > end || at == start || !*at))) {
        for (at = end = strchrnul(end, separator); end > start && end[-1] == ' ';)
            end--;
        close = NULL;
        first = start;
        is_number = false;
    }
    cell->kind = CELL_NUMBER;
    cell->like_two &= !close;
    cell->text = (struct text){first, (size_t)((close ? close : end) - first)};
    if (!is_number)
        *cell = cell_of_text(first, first + cell->text.length);
    at += strspn(at, padding);
    cell->is_last = is_comment(at);
    return at + (*at == separator);
}

bool cell_failed(const struct cell *cell, int64_t line, struct error *error) {
    const char *advice = memchr(cell->text.start, '[', cell->text.length) ? ": use savetxt" : "";
    return FAIL_AT(line, "%s is not a number%s", quote(cell->text).string, advice);
}
