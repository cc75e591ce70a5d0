/* Files that hold arrays by name. They are a module, which cxctl loads when it meets one. */
#pragma once

#include "client/formats/elements.h"
#include "client/formats/input.h"

#define EXPORTED __attribute__((visibility("default")))

/* Bytes that a library gives a piece at a time. */
struct source {
    /* Sets the next piece, which is empty at the end. */
    bool (*next)(struct source *source, struct error *error);
    const char *piece;
    size_t length;
    struct error failure;
};

/* A stream of the pieces, or NULL. */
FILE *source_open(struct source *source);
/* Closes the stream. Where the library failed, its words replace those of the stream's reader. */
bool source_close(struct source *source, FILE *stream, bool was_read, struct error *error);
bool source_read(struct source *source, const struct input *input, const struct contents *contents,
                 struct host_array *array, struct error *error);
/* Large enough that a library which starts afresh for each piece does so only a few times. */
int64_t piece_elements(int64_t total);

/* For a library that must open the file itself. */
struct file_path {
    char string[32];
};
bool output_path(const struct output *output, const struct host_array *array,
                 struct file_path *path, struct error *error);

/* MATLAB has no vectors or scalars, and stores them as a single row. */
void drop_matlab_row(struct shape *shape);
/* Version 7.3 of .mat is HDF5. */
bool hdf5_list(const struct input *input, struct visitor visitor, struct error *error);
bool hdf5_read(struct input *input, const struct contents *contents, struct host_array *array,
               struct error *error);
