/* Writes arrays as numpy.loadtxt reads them: a vector with one element a line, and anything of
 * more axes with one run of the last axis a line. */
#include "client/formats/input.h"
#include "client/formats/number_text.h"

static void write_element(FILE *file, const struct host_array *array, size_t index) {
    enum dtype part = dtype_part(array->dtype);
    if (part == array->dtype) {
        fputs(number_format(part, array->elements, index).string, file);
        return;
    }
    struct number_text re = number_format(part, array->elements, 2 * index);
    struct number_text im = number_format(part, array->elements, 2 * index + 1);
    fprintf(file, "%s%s%sj", re.string, im.string[0] == '-' ? "" : "+", im.string);
}

static bool write_rows(const struct output *output, const struct host_array *array,
                       char separator) {
    enum { OBSERVED_STEP = 4096 };
    const struct shape *shape = &array->shape;
    size_t count = (size_t)shape_size(shape), size = dtype_size(array->dtype);
    size_t columns = shape->rank > 1 ? (size_t)shape->extent[shape->rank - 1] : 1;
    for (size_t i = 0; i < count && !ferror(output->file); i++) {
        write_element(output->file, array, i);
        fputc((i + 1) % columns ? separator : '\n', output->file);
        if (i % OBSERVED_STEP == 0)
            observe(output->observer, i * size, count * size);
    }
    return true;
}

static bool text_write(const struct output *output, const struct host_array *array,
                       struct error *error) {
    (void)error;
    return write_rows(output, array, ' ');
}

static bool csv_write(const struct output *output, const struct host_array *array,
                      struct error *error) {
    (void)error;
    return write_rows(output, array, ',');
}

static bool tsv_write(const struct output *output, const struct host_array *array,
                      struct error *error) {
    (void)error;
    return write_rows(output, array, '\t');
}

const struct format text_format = {"text", {".txt", ".dat"}, .read = table_read, text_write, TEXT};
const struct format csv_format = {"csv", {".csv"}, .read = table_read, csv_write, TEXT};
const struct format tsv_format = {"tsv", {".tsv"}, .read = table_read, tsv_write, TEXT};
const struct format touchstone_format = {
    "touchstone", {".s1p", ".s2p"}, .read = table_read, .kind = TEXT};
