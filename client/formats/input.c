/* Measures input, makes room for it, and says why it is not what was expected. */
#include "client/formats/input.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

int64_t bytes_left(FILE *file) {
    struct stat status;
    if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return status.st_size - ftello(file);
}

/* realloc moves large blocks by remapping them, and room that is not yet used costs no memory. */
bool reserve(void **block, size_t *capacity, size_t bytes, struct error *error) {
    if (*block && bytes <= *capacity)
        return true;
    void *larger = realloc(*block, bytes + bytes / 4 + 1);
    if (!larger)
        return FAIL(error, ERROR_NO_MEMORY, "no memory for its first %zu bytes", bytes);
    *block = larger;
    *capacity = bytes + bytes / 4 + 1;
    return true;
}

bool input_reserve(struct input *input, size_t bytes, struct error *error) {
    return reserve(&input->heap, &input->capacity, bytes, error);
}

bool read_failed(FILE *file, const char *part, struct error *error) {
    if (ferror(file))
        return FAIL(error, ERROR_INVALID, "%s", strerror(errno));
    return FAIL(error, ERROR_INVALID, "the file is cut short: it ends within its %s", part);
}

bool check_not_foreign(struct text start, const char *expected, struct error *error) {
    static const struct {
        const char *signature, *kind, *advice;
    } kinds[] = {
        {"\x93NUMPY", "a .npy file", "give it that extension"},
        {"PK\3\4", "a zip archive (.npz, .xlsx)", "give --format npz, or save the sheet as CSV"},
        {"\xd0\xcf\x11\xe0", "an Office file (.xls)", "save the sheet as CSV"},
        {"\x1f\x8b", "compressed with gzip", "pipe it through zcat"},
        {"\x89PNG", "a PNG picture", "pictures are written but not read"},
        {"\x89HDF", "an HDF5 file", "give --format hdf5"},
        {"MATLAB 5.0 MAT", "a .mat file", "give --format mat"},
        {"MATLAB 7.3 MAT", "a .mat file", "give --format mat"},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        size_t length = strlen(kinds[i].signature);
        if (start.length >= length && memcmp(start.start, kinds[i].signature, length) == 0)
            return FAIL(error, ERROR_INVALID, "this is %s, not %s: %s", kinds[i].kind, expected,
                        kinds[i].advice);
    }
    return true;
}
