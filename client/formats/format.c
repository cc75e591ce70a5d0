/* The table of formats. */
#include "client/formats/format.h"

#include <dlfcn.h>
#include <libgen.h>
#include <strings.h>
#include <unistd.h>

static const struct format npz = {"npz", {".npz"}, .kind = CONTAINER},
                           mat = {"mat", {".mat"}, .kind = CONTAINER},
                           mat73 = {"mat73", .kind = CONTAINER},
                           hdf5 = {"hdf5", {".h5", ".hdf5", ".hdf", ".he5"}, .kind = CONTAINER},
                           sigmf_archive = {"tar", {".sigmf"}, .kind = CONTAINER};

static const struct format *const formats[] = {
    &npy_format,   &npz,           &mat,         &mat73,       &hdf5,        &bart_format,
    &sigmf_format, &sigmf_archive, &raw_format,  &cf32_format, &cf64_format, &cs16_format,
    &cs8_format,   &cu8_format,    &text_format, &csv_format,  &tsv_format,  &touchstone_format,
    &png_format};
enum { FORMAT_COUNT = sizeof formats / sizeof(const struct format *) };

const struct format *format_at(int index) {
    return index < FORMAT_COUNT ? formats[index] : NULL;
}

static bool find_extension(const char *letters, const struct format **format) {
    for (int i = 0; i < FORMAT_COUNT; i++) {
        for (int n = 0; n < MAX_EXTENSIONS && formats[i]->extensions[n]; n++) {
            *format = formats[i];
            if (strcasecmp(letters, formats[i]->extensions[n] + 1) == 0)
                return true;
        }
    }
    return false;
}

bool format_named(const char *name, const struct format **format, struct error *error) {
    if (strcasecmp(name, "sigmf") != 0 && find_extension(name, format))
        return true;
    const char *names[FORMAT_COUNT];
    for (int i = 0; i < FORMAT_COUNT; i++)
        names[i] = formats[i]->name;
    int chosen;
    if (!choice_parse(text_of(name), "format", names, FORMAT_COUNT, &chosen, error))
        return false;
    *format = formats[chosen];
    return true;
}

bool format_of_path(const char *path, const struct format **format, struct error *error) {
    const char *dot = strrchr(path, '.');
    if (dot && find_extension(dot + 1, format))
        return true;
    error_set(error, ERROR_INVALID, "the format is not known: give --format, or end the name with");
    for (int i = 0; i < FORMAT_COUNT; i++) {
        if (formats[i]->extensions[0])
            error_set(error, ERROR_INVALID, "%s %s%s", error->message,
                      i + 1 == FORMAT_COUNT ? "or " : "", formats[i]->extensions[0]);
    }
    return false;
}

/* Loading those libraries takes longer than all the rest of a command. */
bool format_load(const struct format **format, struct error *error) {
    if (!*format || (*format)->kind != CONTAINER)
        return true;
    char symbol[32], program[PATH_MAX] = "", path[PATH_MAX + 32];
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "the module for this format cannot be found without /proc");
    snprintf(path, sizeof path, "%s/../lib/cxd/containers.so", dirname(program));
    snprintf(symbol, sizeof symbol, "%s_format", (*format)->name);
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    *format = module ? dlsym(module, symbol) : NULL;
    return *format || FAIL(error, ERROR_UNSUPPORTED, "%s", dlerror());
}

const struct format *format_of_stream(FILE *file) {
    int first = ungetc(getc(file), file);
    return first == 0x93 || first == EOF ? &npy_format : &text_format;
}

size_t host_array_bytes(const struct host_array *array) {
    return (size_t)shape_size(&array->shape) * dtype_size(array->dtype);
}
