/* Spells values as cells, and aligns them. */
#include "client/cxctl/columns.h"

#include <ctype.h>
#include <stdbool.h>

#include "client/cxctl/json.h"

enum { MAX_COLUMNS = 32 };

/* A grant is the one object that a cell may hold. */
static int write_grant(FILE *file, const json_t *grant) {
    bool group = json_object_get(grant, "group");
    int width = write_plain(file, group ? "group:" : "user:");
    width += write_plain(file, text_at(grant, group ? "group" : "user"));
    width += write_plain(file, ":");
    return width + write_plain(file, text_at(grant, "access"));
}

/* So a shape is spelt as alloc takes it. */
static int write_list(FILE *file, const json_t *list) {
    int width = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        width += write_plain(file, i ? "," : "");
        width += write_cell(file, json_array_get(list, i));
    }
    return width;
}

int write_cell(FILE *file, const json_t *value) {
    if (json_is_string(value))
        return write_plain(file, json_string_value(value));
    if (json_is_boolean(value))
        return write_plain(file, json_is_true(value) ? "yes" : "no");
    if (json_is_object(value))
        return write_grant(file, value);
    if (json_array_size(value) > 0)
        return write_list(file, value);
    char number[24] = "-";
    if (json_is_integer(value))
        snprintf(number, sizeof number, "%lld", json_integer_value(value));
    return write_plain(file, number);
}

struct column {
    const char *key;
    int width;
    bool numeric; /* so aligned to the right */
};

static bool is_figure(const json_t *value) {
    return json_is_integer(value) ||
           (json_is_string(value) && isdigit((unsigned char)*json_string_value(value)));
}

static struct column column_of(const json_t *rows, const char *key) {
    struct column column = {key, write_plain(NULL, key), true};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *value = json_object_get(json_array_get(rows, i), key);
        int width = write_cell(NULL, value);
        column.width = width > column.width ? width : column.width;
        column.numeric &= is_figure(value);
    }
    return column;
}

static int write_entry(FILE *file, const json_t *row, const char *key) {
    return row ? write_cell(file, json_object_get(row, key)) : write_plain(file, key);
}

/* A NULL row is the heading. */
static void write_row(FILE *file, const struct column *columns, int count, const json_t *row) {
    for (int i = 0; i < count; i++) {
        int spare = columns[i].width - write_entry(NULL, row, columns[i].key);
        fprintf(file, "%*s", columns[i].numeric ? spare : 0, "");
        write_entry(file, row, columns[i].key);
        if (i + 1 < count)
            fprintf(file, "%*s  ", columns[i].numeric ? 0 : spare, "");
        else
            fputc('\n', file);
    }
}

void write_table(FILE *file, const json_t *rows) {
    struct column columns[MAX_COLUMNS];
    int count = 0;
    json_t *first = json_array_get(rows, 0);
    for (void *at = json_object_iter(first); at && count < MAX_COLUMNS;
         at = json_object_iter_next(first, at))
        columns[count++] = column_of(rows, json_object_iter_key(at));
    write_row(file, columns, count, NULL);
    for (size_t i = 0; i < json_array_size(rows); i++)
        write_row(file, columns, count, json_array_get(rows, i));
}
