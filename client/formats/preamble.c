/* The first row is the first line that a separator splits into numbers. It judges those above. */
#include "client/formats/preamble.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define MATCHES(line, pattern) (fnmatch(pattern, line, FNM_EXTMATCH) == 0)

bool next_line(struct lines *lines, struct preamble *top, struct error *error) {
    while (lines_next(lines, "text", error)) {
        const char *line = lines->text + strspn(lines->text, " \t");
        if (!*line || (*line != '%' && !is_comment(line)))
            return true;
        if (MATCHES(line, "%%MatrixMarket*"))
            return FAIL_AT(lines->number, "Matrix Market is not read: use scipy.io.mmread");
        if (MATCHES(line, "# name: *") && top->has_type)
            return FAIL_AT(lines->number, "Octave saved both %s and %s: save -v7, as a .mat",
                           top->variable.string, quote(text_of(line + 8)).string);
        top->variable = MATCHES(line, "# name: *") ? quote(text_of(line + 8)) : top->variable;
        if (!*top->variable.string || !MATCHES(line, "# @(type|ndims): *"))
            continue;
        top->has_type = true;
        if (!MATCHES(line, "# type: ?(global )?(float )?(complex )@(scalar|matrix|bool)"))
            return FAIL_AT(lines->number, "Octave's %s is no table: save -v7 a full matrix",
                           quote(text_of(line + 2)).string);
    }
    return false;
}

static struct census count_cells(const char *at, int64_t line, char separator, bool comma) {
    struct census census = {separator, line, .is_indented = *at == ' ', .counts = true};
    for (struct cell cell = {0}; !cell.is_last; census.cells++) {
        at = cell_parse(at, separator, comma, &cell);
        if (cell.kind == CELL_EMPTY)
            continue;
        census.begin = census.end ? census.begin : census.cells;
        census.starts_with_number |= !census.end && cell.kind == CELL_NUMBER;
        census.flaw = census.flaw.kind > CELL_UNIT ? census.flaw : cell;
        census.end = census.cells + 1;
        census.kinds[cell.kind]++;
        census.counts &=
            cell.spelling == KIND_INTEGER && cell.integer == census.cells - census.begin;
    }
    return census;
}

/* Under the first separator that leaves only numbers; or else, that which leaves the most. */
static struct census best_census(const char *text, int64_t line, const char *choices, bool comma) {
    struct census best = count_cells(text, line, *choices, comma);
    while ((best.flaw.kind > CELL_UNIT || best.cells == 1) && *++choices) {
        struct census next = count_cells(text, line, *choices, comma);
        bool is_clean = next.flaw.kind <= CELL_UNIT, has_tabs = *choices == '\t' && next.cells > 1;
        if (best.flaw.kind <= CELL_UNIT
                ? is_clean && has_tabs
                : is_clean || next.kinds[CELL_NUMBER] > best.kinds[CELL_NUMBER])
            best = next;
    }
    return best;
}

/* A title has no figures, or cannot be a row for its width and its words. */
static bool check_title(const char *text, const struct census *title, int64_t width,
                        struct error *doubt, struct error *error) {
    int64_t numbers = title->kinds[CELL_NUMBER], words = title->kinds[CELL_WORD];
    bool has_figures = numbers + title->kinds[CELL_SPOILT] > 0 && !MATCHES(text, "*:");
    bool fits = title->end - title->begin == width || (numbers >= width && numbers >= words);
    if (MATCHES(text, "*[0-9] [*]"))
        return FAIL_AT(title->line, "MATLAB's display has a common factor: use save instead");
    if (has_figures && (fits || title->starts_with_number))
        return cell_failed(&title->flaw, title->line, error) ||
               (words > 0 && words >= numbers && width > 0 &&
                FAIL(error, ERROR_INVALID, "%s; if it is a title, give --skip %" PRId64,
                     error->message, title->line));
    if (has_figures || !MATCHES(text, "*[A-Za-z=_-]*"))
        error_set(doubt, ERROR_INVALID, "line %" PRId64 " was taken for a title", title->line);
    return true;
}

/* Keeps the lines above it, each after its number, with a NUL after each. */
static bool find_row(struct lines *lines, const struct hints *hints, struct preamble *top,
                     FILE *titles, struct error *error) {
    const char *choices = hints->decimal == DECIMAL_COMMA ? ";\t |," : ",;\t |";
    while (next_line(lines, top, error)) {
        const char *text = lines->text;
        if (lines->ended)
            return true;
        if (lines->number <= hints->skipped_lines || !text[ftell(titles) ? 0 : strspn(text, " ")] ||
            sscanf(text + (*text == '"'), "sep=%1[,;|\t ]", top->separator) == 1)
            continue;
        struct census row =
            best_census(text, lines->number, *top->separator ? top->separator : choices,
                        hints->decimal != DECIMAL_POINT);
        bool is_names = row.counts && row.begin == 1 && !ftell(titles) && !hints->has_skip;
        if (row.flaw.kind <= CELL_UNIT && row.kinds[CELL_NUMBER] > 0 && !is_names) {
            top->row = row;
            return true;
        }
        top->has_unnamed |= row.begin == 1;
        top->is_nan = strcmp(text, "\"\"") == 0 && (top->is_nan || !top->empty_rows);
        top->empty_line = top->empty_rows ? top->empty_line : lines->number;
        top->empty_rows = row.end ? 0 : top->empty_rows + 1;
        if (row.end)
            fprintf(titles, "%" PRId64 ":%s%c", lines->number, text, '\0');
    }
    return false;
}

bool preamble_read(struct lines *lines, struct input *input, struct preamble *top,
                   struct error *error) {
    char *titles = NULL, *text;
    size_t length = 0;
    FILE *kept = open_memstream(&titles, &length);
    bool good = kept && find_row(lines, &input->hints, top, kept, error);
    bool comma = input->hints.decimal != DECIMAL_POINT;
    if (!kept || fclose(kept) != 0)
        good = FAIL(error, ERROR_NO_MEMORY, "no memory for its titles");
    for (char *at = titles; good && at < titles + length; at = strchr(at, '\0') + 1) {
        int64_t line = strtoll(at, &text, 10), width = top->row.end - top->row.begin;
        /* A single column shows no separator. */
        top->header = top->row.cells > 1 ? count_cells(++text, line, top->row.separator, comma)
                                         : best_census(++text, line, " ,;\t|", comma);
        good = (top->header.counts && at + strlen(at) + 1 == titles + length) ||
               check_title(text, &top->header, width, &input->doubt, error);
    }
    free(titles);
    return good;
}
