/* BART's pairs: a .cfl of complex64 in Fortran order, and a .hdr in which the line after
 * "# Dimensions" has the extents. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "client/formats/elements.h"
#include "client/formats/lines.h"

enum { BART_RANK = 16 };

static bool is_section(const char *line, const char *name) {
    if (*line != '#')
        return false;
    line += 1 + strspn(line + 1, " \t");
    return strncmp(line, name, strlen(name)) == 0 && !isalpha((unsigned char)line[strlen(name)]);
}

/* Trailing axes of length 1 are dropped, down to one axis. */
static bool parse_extents(const struct lines *lines, struct shape *shape, struct error *error) {
    const char *at = lines->text + strspn(lines->text, " \t");
    for (int axis = 0; *at || axis == 0; axis++) {
        char *end;
        int64_t extent = strtoll(at, &end, 10);
        if (!isdigit((unsigned char)*at) || extent == 0)
            return FAIL(error, ERROR_INVALID, "line %" PRId64 ": expected an extent above 0 at %s",
                        lines->number, quote(text_of(at)).string);
        if (axis < MAX_RANK)
            shape->extent[axis] = extent;
        else if (extent > 1)
            return FAIL(error, ERROR_LIMIT, "its shape is past the limit of %d axes", MAX_RANK);
        if (extent > 1 || axis == 0)
            shape->rank = axis + 1;
        at = end + strspn(end, " \t");
    }
    return shape_check(shape, error);
}

static bool find_extents(struct lines *lines, struct shape *shape, struct error *error) {
    bool extents_follow = false;
    while (lines_next(lines, "a BART header", error)) {
        if (extents_follow && !parse_extents(lines, shape, error))
            return false;
        if (lines->ended)
            return shape->rank > 0 ||
                   FAIL(error, ERROR_INVALID,
                        "this is not a BART header: it has no line '# Dimensions'");
        if (is_section(lines->text, "Data"))
            return FAIL(error, ERROR_UNSUPPORTED,
                        "line %" PRId64 ": its data is in another file: use `bart copy`",
                        lines->number);
        extents_follow = is_section(lines->text, "Dimensions");
    }
    return false;
}

static bool bart_describe(FILE *header, const struct hints *hints, struct contents *contents,
                          struct error *error) {
    (void)hints;
    *contents = (struct contents){.encoding = {'f', sizeof(float), DTYPE_COMPLEX64, false},
                                  .fortran_order = true};
    struct lines lines = {.file = header};
    bool found = find_extents(&lines, &contents->shape, error);
    lines_release(&lines);
    return found;
}

static bool bart_write(const struct output *output, const struct host_array *array,
                       struct error *error) {
    const struct shape *shape = &array->shape;
    if (shape_size(shape) == 0)
        return FAIL(error, ERROR_INVALID, "BART has no empty arrays");
    if (shape_span(shape, BART_RANK, shape->rank) > 1)
        return FAIL(error, ERROR_LIMIT, "shape %s is past BART's limit of %d axes",
                    shape_format(shape).string, BART_RANK);
    fputs("# Dimensions\n", output->header);
    for (int axis = 0; axis < BART_RANK; axis++)
        fprintf(output->header, "%" PRId64 " ", axis < shape->rank ? shape->extent[axis] : 1);
    fputc('\n', output->header);
    return elements_write_as(output, array, DTYPE_COMPLEX64, true, error);
}

const struct format bart_format = {"bart",        {".cfl", ".hdr"}, true, .describe = bart_describe,
                                   elements_read, bart_write};
