/* The formats of array files. A new one is a `struct format` and a row in format.c. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "proto/description.h"

/* Interleaved, in C order, in the machine's byte order. */
struct host_array {
    enum dtype dtype;
    struct shape shape;
    const void *elements;
};

size_t host_array_bytes(const struct host_array *array);

/* Hears how many bytes are done. `total` is 0 if it is not known. */
struct observer {
    void (*advance)(size_t done, size_t total, void *context); /* may be NULL */
    void *context;
};

static inline void observe(struct observer observer, size_t done, size_t total) {
    if (observer.advance)
        observer.advance(done, total, observer.context);
}

/* Gives the memory for elements whose number is known, once; NULL is none. It keeps owning it. */
struct allocator {
    void *(*allocate)(size_t bytes, void *context);
    void *context;
};

enum decimal_mark { DECIMAL_POINT, DECIMAL_COMMA, DECIMAL_UNKNOWN };

enum empty_rows { EMPTY_SKIP, EMPTY_NAN, EMPTY_UNKNOWN };

/* What the user says of a file that does not say it itself. */
struct hints {
    const char *dtype;         /* or NULL */
    const struct shape *shape; /* or NULL */
    enum decimal_mark decimal;
    enum empty_rows empty;
    bool has_skip;
    int64_t skipped_lines;
};

struct input {
    FILE *file;
    const char *path, *name; /* of a container, and of the array in it */
    struct hints hints;
    struct allocator allocator;
    struct observer observer;
    /* Holds the elements if their number shows only at the end. The caller frees it. */
    void *heap;
    size_t capacity;
    struct error doubt; /* what the user should hear of a file that was read, if it has a kind */
};

enum view { VIEW_MAGNITUDE, VIEW_LOG, VIEW_PHASE, VIEW_USUAL };

struct output {
    FILE *file, *header;
    const char *name; /* of the array, in a container */
    enum view view;
    struct observer observer;
};

enum { MAX_GAPS = 1024 };

/* What a header says of the numbers that go with it. */
struct contents {
    struct encoding {
        char kind;        /* of each part, as NumPy's letter: b, i, u or f */
        size_t part_size; /* in the file */
        enum dtype dtype; /* in memory; a complex one has two parts */
        bool big_endian;
    } encoding; /* integers that become floats are scaled to lie from -1 to 1 */
    struct shape shape;
    bool fortran_order;
    bool open_ended;  /* the first extent is a minimum, and the file's length gives the true one */
    bool may_go_on;   /* what follows the elements is not an error */
    char sha512[129]; /* in hex, or "" */
    char data_name[NAME_MAX + 1]; /* of the file beside the header that has the elements, or "" */
    int gap_count;
    struct gap {
        int64_t row, bytes;
    } gaps[MAX_GAPS]; /* what precedes a row and is no element */
    int64_t trailing_bytes;
};

/* Hears of each thing in a container. */
struct visitor {
    void (*visit)(const char *name, bool is_array, void *context);
    void *context;
};

enum { MAX_EXTENSIONS = 4 };

/* Messages leave the file's name to the caller. */
struct format {
    const char *name;
    const char *extensions[MAX_EXTENSIONS];
    bool paired; /* a file of each extension: the elements, and their header */
    /* NULL where there is no header. Unless `paired`, it leaves the file at the first element. */
    bool (*describe)(FILE *header, const struct hints *hints, struct contents *contents,
                     struct error *error);
    /* NULL where the format is only written. */
    bool (*read)(struct input *input, const struct contents *contents, struct host_array *array,
                 struct error *error);
    /* False for an array that the format cannot hold. A stream's failure stays in its own flag.
     * NULL where the format is only read. */
    bool (*write)(const struct output *output, const struct host_array *array, struct error *error);
    /* Which hints it takes. A container takes none, and has its functions from format_load. */
    enum { SELF_DESCRIBED, RAW, TEXT, CONTAINER } kind;
    bool (*list)(const struct input *input, struct visitor visitor, struct error *error);
};

extern const struct format npy_format, bart_format, sigmf_format, raw_format, text_format,
    csv_format, tsv_format, touchstone_format, png_format, cf32_format, cf64_format, cs16_format,
    cs8_format, cu8_format;

/* NULL past the last. */
const struct format *format_at(int index);
/* By its name, or by an extension without the dot. */
bool format_named(const char *name, const struct format **format, struct error *error);
/* By the extension, in any letter case. */
bool format_of_path(const char *path, const struct format **format, struct error *error);
/* Replaces a container's format by the whole one, from the module that links its library. */
bool format_load(const struct format **format, struct error *error);
/* For a stream with no name, by its first byte, which stays unread: npy or text. */
const struct format *format_of_stream(FILE *file);
