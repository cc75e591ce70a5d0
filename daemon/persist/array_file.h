/* The file of a durable array: a header, and then its bytes as they are stored in memory. Every
 * call blocks. Those that change the folder have reached the disk when they return. */
#pragma once

#include <xxhash.h>

#include "daemon/persist/record.h"

enum { ARRAY_FILE_VERSION = 1, ARRAY_FILE_DATA_OFFSET = 4096 };

/* What has changed since the file was written. Each includes those before it. */
enum staleness { STALE_NOTHING, STALE_ELEMENTS, STALE_GRANTS };

struct array_header {
    char magic[12];
    uint32_t version;
    /* Not zero at each staleness that has come about. These alone are written in place, a byte at
     * a time, which needs no room and cannot tear. So the checksum leaves them out. */
    uint8_t marks[8];
    uint64_t checksum; /* XXH3 of `body` */
    struct {
        uint64_t has_data; /* not before the array's first checkpoint */
        uint64_t data_checksum;
        struct record record;
    } body;
};

_Static_assert(sizeof(struct array_header) == 960, "headers are stored");

enum staleness array_header_staleness(const struct array_header *header);

/* A hash stands for the array's name, so that no client's text becomes a path. */
struct file_name {
    char string[96];
};
struct file_name array_file_name(uid_t owner, const char *name);
#define ARRAY_FILE_SUFFIX ".array"
/* After a file's name. The spare holds the room for the next checkpoint, which is written into it.
 */
#define SPARE_SUFFIX ".spare"
struct file_name spare_name(struct file_name name);

static inline size_t array_file_bytes(size_t array_bytes) {
    return ARRAY_FILE_DATA_OFFSET + array_bytes;
}
/* Explains errno, and returns false. */
bool fail_in_state_folder(const char *verb, struct error *error);

/* Set `folder` and `name`, and zero the rest. */
struct array_file {
    int folder;
    struct file_name name;
    bool is_open;
    int descriptor;
    XXH3_state_t *hash;
    struct array_header header;
    struct description description;
};

/* Grows the spare, until it and the file have room for two files of that size. */
bool array_file_reserve(const struct array_file *file, size_t file_bytes, struct error *error);
void array_file_drop_spare(const struct array_file *file);

/* These fill the spare, one writer at a time: begin, any appends, and finish. */
bool array_file_begin(struct array_file *file, const struct record *record, struct error *error);
bool array_file_append(struct array_file *file, const void *data, size_t bytes,
                       struct error *error);
bool array_file_finish(struct array_file *file, bool has_data, struct error *error);
/* Puts the finished spare in the file's place. */
bool array_file_commit(const struct array_file *file, struct error *error);

/* Reads and checks the header; then come any reads, and `verify`. ERROR_INVALID means damage. */
bool array_file_open(struct array_file *file, struct error *error);
bool array_file_read(struct array_file *file, void *data, size_t bytes, struct error *error);
bool array_file_verify(const struct array_file *file, struct error *error);

/* Ends either, at any point. */
void array_file_close(struct array_file *file);

/* Writes a file with no data, so that an array cannot vanish unnoticed before its first checkpoint.
 * Any file of that name is set aside. */
bool array_file_create(struct array_file *file, const struct record *record, struct error *error);
bool array_file_exists(const struct array_file *file);

/* These succeed if there is no file. */
bool array_file_mark(const struct array_file *file, enum staleness staleness, struct error *error);
bool array_file_remove(const struct array_file *file, struct error *error);
/* Renames it so that it is neither loaded nor replaced, and logs why. */
bool array_file_set_aside(const struct array_file *file, const char *why, struct error *error);
