/* Reads rows in one pass, and refuses a table that can be read in two ways. */

#include <math.h>
#include <string.h>

#include "client/formats/elements.h"
#include "client/formats/preamble.h"

struct table {
    struct input *input;
    struct lines lines;
    struct preamble top;
    enum dtype dtype; /* the user's; or else the first that holds the numbers so far */
    int64_t count, rows, begin, end; /* cells outside the last two are empty, or number the rows */
    bool is_named, has_row_numbers;
    bool has_padding; /* a row's spaces are not one fewer than the header's names */
    int64_t mark[2], sure_mark[2], huge;   /* the first line that shows each, or 0 */
    bool sure_pair, inexact, miscounts[2]; /* the last: column 0 does not count from 0, or from 1 */
    /* A bit for each column that has such a number. The first two leave out the first row. */
    uint64_t integers, others, whole, padded;
};

static const struct cell missing = {.text = {"nan", 3}, KIND_REAL, .parts = {NAN}};

/* False if the number does not fit. numpy.savetxt writes integers as 1.0e+00. */
static bool store(void *element, enum dtype dtype, const struct cell *cell) {
    const double *parts = cell->parts;
    bool real = cell->spelling == KIND_REAL, single = dtype_part(dtype) == DTYPE_FLOAT32;
    if (cell->past_float64 || (cell->spelling == KIND_COMPLEX && dtype_kind(dtype) != KIND_COMPLEX))
        return false;
    if (dtype_kind(dtype) >= KIND_REAL) {
        float narrow[2] = {(float)parts[0], (float)parts[1]};
        memcpy(element, single ? (const void *)narrow : parts, dtype_size(dtype));
        return !single ||
               (!isinf(narrow[0]) == !isinf(parts[0]) && !isinf(narrow[1]) == !isinf(parts[1]));
    }
    if (real && !(fabs(parts[0]) < 0x1p53 && parts[0] == floor(parts[0])))
        return false;
    int64_t integer = real ? (int64_t)parts[0] : cell->integer;
    memcpy(element, &integer, dtype_size(dtype));
    return dtype == DTYPE_INT64 ||
           integer == (dtype == DTYPE_BOOL ? integer & 1 : (int32_t)integer);
}

static bool append(struct table *table, const struct cell *cell, struct error *error) {
    static const enum dtype dtypes[] = {DTYPE_BOOL, DTYPE_INT64, DTYPE_FLOAT64, DTYPE_COMPLEX128};
    struct input *input = table->input;
    enum dtype old = table->dtype;
    if (!input->hints.dtype && cell->spelling > dtype_kind(old))
        table->dtype = dtypes[cell->spelling];
    size_t size = dtype_size(table->dtype), count = (size_t)table->count++;
    if (!input_reserve(input, (count + 1) * size, error))
        return false;
    /* From the end, so that no element is overwritten before it has moved. */
    for (size_t i = count; old != table->dtype && i-- > 0;) {
        struct cell moved = {.spelling = KIND_REAL};
        element_at(&(struct host_array){old, .elements = input->heap}, i, moved.parts);
        store((char *)input->heap + i * size, table->dtype, &moved);
    }
    return store((char *)input->heap + count * size, table->dtype, cell) ||
           FAIL_AT(table->lines.number, "%s does not fit %s", quote(cell->text).string,
                   dtype_names[table->dtype]);
}

static void weigh(struct table *table, const struct cell *cell, int64_t column) {
    bool integer = cell->spelling == KIND_INTEGER;
    uint64_t bit = UINT64_C(1) << column % 64;
    for (int mark = DECIMAL_POINT; mark <= DECIMAL_COMMA; mark++) {
        table->mark[mark] += cell->has_mark[mark] && !table->mark[mark] ? table->lines.number : 0;
        table->sure_mark[mark] |= cell->has_mark[mark] && !cell->like_thousands;
    }
    bool huge = cell->past_int64 && cell->spelling == KIND_REAL;
    table->huge += huge && !table->huge ? table->lines.number : 0;
    table->inexact |= cell->spelling >= KIND_REAL && !huge;
    *(integer ? &table->integers : &table->others) |= table->rows > 0 ? bit : 0;
    table->whole |= integer ? bit : 0;
    table->padded |= bit * (cell->like_thousands && cell->text.start[cell->text.length - 1] == '0');
}

static bool take_cell(struct table *table, const struct cell *cell, int64_t column,
                      struct error *error) {
    int64_t line = table->lines.number;
    if (cell->kind > CELL_UNIT)
        return cell_failed(cell, line, error);
    for (int from = 0; column == 0 && from < 2; from++)
        table->miscounts[from] |=
            cell->spelling != KIND_INTEGER || cell->integer != from + table->rows;
    if (column == 0 && table->has_row_numbers && table->miscounts[0] && table->miscounts[1])
        return FAIL_AT(line,
                       "the first column has no name, and does not number the rows: if it is data, "
                       "give --skip %" PRId64,
                       table->top.row.begin ? 0 : table->top.header.line);
    if (column < table->begin || column >= table->end)
        return true;
    if (cell->kind == CELL_EMPTY && !table->is_named && table->input->hints.empty != EMPTY_NAN)
        return FAIL_AT(line, "a cell is empty: if a number is missing, give --empty nan");
    if (cell->like_two && (table->top.row.separator == ' ' || table->top.row.cells == 1))
        return FAIL_AT(line, "%s may be one number or two: remove the space, or use commas",
                       quote(cell->text).string);
    weigh(table, cell->kind ? cell : &missing, column);
    return append(table, cell->kind ? cell : &missing, error);
}

/* Spreadsheets leave empty rows as spacing, and pandas writes them for rows of NaN. */
static bool settle_empty_rows(struct table *table, struct error *error) {
    enum empty_rows choice = table->input->hints.empty;
    choice = choice == EMPTY_UNKNOWN && table->top.is_nan ? EMPTY_NAN : choice;
    bool good =
        table->top.empty_rows == 0 || choice != EMPTY_UNKNOWN ||
        FAIL_AT(table->top.empty_line, "the row is empty: give --empty skip or --empty nan");
    table->rows += choice == EMPTY_NAN ? table->top.empty_rows : 0;
    table->top.empty_rows = 0;
    while (good && table->count < table->rows * (table->end - table->begin))
        good = append(table, &missing, error);
    return good;
}

static bool read_row(struct table *table, struct error *error) {
    struct preamble *top = &table->top;
    const char *text = table->lines.text, separator = top->row.separator;
    if (!text[strspn(text, " \t\",;|")]) {
        const char *blanks = separator == '\t'                     ? " "
                             : separator == ' ' && table->is_named ? ""
                                                                   : " \t";
        bool has_cells = text[strspn(text, blanks)];
        top->is_nan = strcmp(text, "\"\"") == 0 && top->row.cells == 1 && !top->empty_rows;
        if ((has_cells || top->row.cells == 1) && top->empty_rows++ == 0)
            top->empty_line = table->lines.number;
        return !has_cells || settle_empty_rows(table, error);
    }
    if (!settle_empty_rows(table, error))
        return false;
    struct cell cell = {0};
    int64_t cells = 0, strays = 0, begin = table->begin - table->has_row_numbers;
    for (const char *at = text; !cell.is_last; cells++) {
        at = cell_parse(at, separator, table->input->hints.decimal != DECIMAL_POINT, &cell);
        strays += cell.kind && (cells < begin || cells >= table->end);
        if (!take_cell(table, &cell, cells, error))
            return false;
    }
    const char *advice = cells == top->row.cells ? ": for empty ones, give --empty nan" : "";
    advice = separator == ',' && cells + table->end == 3 ? ": see --decimal comma" : advice;
    if (strays || cells < table->end)
        return FAIL_AT(table->lines.number, "its cells do not line up with line %" PRId64 "%s",
                       top->row.line, advice);
    table->has_padding |= table->lines.spaces != top->header.cells - 1;
    if (!table->sure_pair)
        cell_parse(text, ';', true, &cell);
    table->sure_pair |= cell.kind != CELL_NUMBER || !cell.has_mark[DECIMAL_COMMA] || *text == '"';
    table->rows++;
    return true;
}

static bool read_rows(struct table *table, struct error *error) {
    const struct census *row = &table->top.row, *header = &table->top.header;
    int64_t total = bytes_left(table->input->file);
    if (!preamble_read(&table->lines, table->input, &table->top, error))
        return false;
    int64_t names =
        header->kinds[CELL_WORD] + header->kinds[CELL_UNIT] + header->kinds[CELL_NUMBER];
    bool covers = header->end >= row->end && header->end <= row->cells &&
                  names == header->end - header->begin;
    table->has_row_numbers = header->begin == 1 && ((covers && row->begin == 0) || header->counts);
    table->is_named = covers && (header->begin <= row->begin || table->has_row_numbers);
    bool all = table->input->hints.empty == EMPTY_NAN && !table->is_named;
    table->begin = table->is_named || table->has_row_numbers ? header->begin : all ? 0 : row->begin;
    table->end = table->is_named ? header->end : all ? row->cells : row->end;
    table->top.is_nan &= row->cells == 1;
    table->top.empty_rows *= table->is_named || !header->line; /* under a title, they are spacing */
    while (!table->lines.ended) {
        if (!read_row(table, error) || !next_line(&table->lines, &table->top, error))
            return false;
        observe(table->input->observer, table->lines.bytes_read, total > 0 ? (size_t)total : 0);
    }
    return true;
}

static bool check_marks(const struct table *table, struct error *error) {
    int64_t point = table->mark[DECIMAL_POINT], comma = table->mark[DECIMAL_COMMA];
    enum decimal_mark given = table->input->hints.decimal;
    char separator = table->top.row.separator;
    if (point && (comma || given == DECIMAL_COMMA))
        return FAIL_AT(point, "it has a point, and the comma is decimal: use only one mark");
    if (given != DECIMAL_UNKNOWN)
        return true;
    if (comma && !table->sure_mark[DECIMAL_COMMA] && separator != ';')
        return FAIL_AT(comma, "a comma may group thousands: remove it, or give --decimal comma");
    if (point && !table->sure_mark[DECIMAL_POINT] &&
        (separator == ';' || table->whole & table->padded))
        return FAIL_AT(point, "a point may group thousands: remove it, or give --decimal point");
    return separator != ',' || table->sure_pair || table->is_named || *table->top.separator ||
           FAIL_AT(table->top.row.line, "it may be two numbers (--decimal point) or one (comma)");
}

static bool check_header(const struct table *table, struct error *error) {
    const struct census *row = &table->top.row, *header = &table->top.header;
    bool counts_rows = table->rows > 1 && !(table->miscounts[0] && table->miscounts[1]);
    bool lacks_name = header->end == row->end - 1 ||
                      (table->top.has_unnamed && header->begin == 0) ||
                      (row->separator == ' ' && header->is_indented > row->is_indented);
    if (header->line && lacks_name && counts_rows)
        return FAIL_AT(header->line,
                       "the first column has no name, and may number the rows: give --skip %" PRId64
                       ", and then take [:, 1:] if it does",
                       header->line);
    bool has_spare_names = header->separator == ' ' && header->cells > row->cells;
    if (has_spare_names && table->rows && !table->has_padding)
        return FAIL_AT(header->line, "spaces below may mark empty cells: save with commas, or if "
                                     "this is a title, give --skip");
    if (header->kinds[CELL_UNIT] == header->cells && header->line &&
        dtype_kind(table->dtype) == KIND_COMPLEX)
        return FAIL_AT(header->line, "i or j may be a name (give --skip) or a number (write 1j)");
    bool is_doubtful = table->others & ~table->integers;
    if (!row->counts || header->line || table->input->hints.has_skip || table->rows < 2 ||
        !(is_doubtful || (row->separator == ',' && row->cells > 1)))
        return true;
    error_set(is_doubtful ? error : &table->input->doubt, ERROR_INVALID,
              "line %" PRId64 " may be pandas's names (give --skip %" PRId64
              ") or a row (--skip 0)",
              row->line, row->line);
    return !is_doubtful;
}

/* As numpy.loadtxt does, it drops axes of length 1. */
static bool find_shape(const struct table *table, struct shape *shape, struct error *error) {
    const struct shape *given = table->input->hints.shape;
    *shape = given ? *given : (struct shape){0};
    if (given)
        return shape_check(shape, error) &&
               (shape_size(shape) == table->count ||
                FAIL(error, ERROR_INVALID, "it has %" PRId64 " numbers, unlike --shape",
                     table->count));
    if (table->rows > 1)
        shape->extent[shape->rank++] = table->rows;
    if (table->count > table->rows)
        shape->extent[shape->rank++] = table->end - table->begin;
    return table->count > 0 || FAIL(error, ERROR_INVALID, "it has no numbers");
}

bool table_read(struct input *input, const struct contents *contents, struct host_array *array,
                struct error *error) {
    (void)contents;
    const char *given = input->hints.dtype;
    struct table table = {input, {.file = input->file}, .dtype = DTYPE_BOOL};
    if (given && !dtype_parse(text_of(given), &table.dtype, error))
        return false;
    table.dtype = dtype_is_half(table.dtype) ? DTYPE_COMPLEX128 : table.dtype; /* rounded later */
    bool whole = input_reserve(input, 0, error) && read_rows(&table, error);
    lines_release(&table.lines);
    array->dtype = table.count || given ? table.dtype : DTYPE_FLOAT64;
    array->elements = input->heap;
    if (whole && table.huge && !table.inexact && !given)
        return FAIL_AT(table.huge, "an integer does not fit int64: give --dtype float64");
    return whole && check_marks(&table, error) && check_header(&table, error) &&
           find_shape(&table, &array->shape, error);
}
