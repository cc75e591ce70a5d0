/* Writes, reads and marks the files of durable arrays. */
#include "daemon/persist/array_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "daemon/core/log.h"

/* Beyond its file, a spare has room for the folder in which a set is committed. */
enum { BLOCK_BYTES = 4096, SPARE_SLACK_BYTES = 4 * BLOCK_BYTES };

static const char magic[sizeof(struct array_header){0}.magic] = "cxd array";

static uint64_t body_checksum(const struct array_header *header) {
    return XXH3_64bits(&header->body, sizeof header->body);
}

/* Fails with ERROR_UNSUPPORTED for another version, and else with ERROR_INVALID. */
static bool array_header_check(const struct array_header *header, struct description *description,
                               struct error *error) {
    if (memcmp(header->magic, magic, sizeof magic) != 0)
        return FAIL(error, ERROR_INVALID, "it does not start as an array's file does");
    if (header->version != ARRAY_FILE_VERSION)
        return FAIL(error, ERROR_UNSUPPORTED, "it has format %u, and this release reads format %d",
                    header->version, ARRAY_FILE_VERSION);
    if (header->checksum != body_checksum(header))
        return FAIL(error, ERROR_INVALID, "its header does not match its checksum");
    return record_read(&header->body.record, description, error) ||
           FAIL(error, ERROR_INVALID, "%s", error->message);
}

enum staleness array_header_staleness(const struct array_header *header) {
    if (header->marks[STALE_GRANTS])
        return STALE_GRANTS;
    return header->marks[STALE_ELEMENTS] || !header->body.has_data ? STALE_ELEMENTS : STALE_NOTHING;
}

struct file_name array_file_name(uid_t owner, const char *name) {
    XXH128_hash_t hash = XXH3_128bits(name, strlen(name));
    struct file_name file;
    snprintf(file.string, sizeof file.string, "%u-%016" PRIx64 "%016" PRIx64 ARRAY_FILE_SUFFIX,
             owner, hash.high64, hash.low64);
    return file;
}

struct file_name spare_name(struct file_name name) {
    size_t length = strlen(name.string);
    snprintf(name.string + length, sizeof name.string - length, SPARE_SUFFIX);
    return name;
}

bool fail_in_state_folder(const char *verb, struct error *error) {
    bool is_shortage = errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == ENOMEM ||
                       errno == EMFILE || errno == ENFILE;
    return FAIL(error,
                is_shortage       ? ERROR_NO_MEMORY
                : errno == ENOENT ? ERROR_NOT_FOUND
                                  : ERROR_DENIED,
                "cannot %s in the state folder: %s", verb, strerror(errno));
}

static bool sync_folder(const struct array_file *file, struct error *error) {
    return fsync(file->folder) == 0 || fail_in_state_folder("write", error);
}

static bool open_data(struct array_file *file, const struct file_name *name, int flags) {
    file->descriptor = openat(file->folder, name->string, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
    file->is_open = file->descriptor >= 0;
    file->hash = file->is_open ? XXH3_createState() : NULL;
    return file->hash && XXH3_64bits_reset(file->hash) == XXH_OK &&
           lseek(file->descriptor, ARRAY_FILE_DATA_OFFSET, SEEK_SET) >= 0;
}

static bool write_all(int descriptor, const char *data, size_t bytes) {
    for (ssize_t written; bytes > 0; data += written, bytes -= (size_t)written) {
        written = TEMP_FAILURE_RETRY(write(descriptor, data, bytes));
        if (written < 0)
            return false;
    }
    return true;
}

static size_t whole_blocks(size_t bytes) {
    return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

static size_t size_of(const struct array_file *file, struct file_name name) {
    struct stat status;
    return fstatat(file->folder, name.string, &status, AT_SYMLINK_NOFOLLOW) == 0
               ? (size_t)status.st_size
               : 0;
}

bool array_file_reserve(const struct array_file *file, size_t file_bytes, struct error *error) {
    size_t present = whole_blocks(size_of(file, file->name)),
           before = size_of(file, spare_name(file->name));
    file_bytes = whole_blocks(file_bytes);
    size_t wanted =
        file_bytes + (present < file_bytes ? file_bytes - present : 0) + SPARE_SLACK_BYTES;
    int spare = openat(file->folder, spare_name(file->name).string,
                       O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (spare < 0)
        return fail_in_state_folder("reserve room for a checkpoint", error);
    int failure;
    do
        failure = posix_fallocate(spare, 0, (off_t)wanted);
    while (failure == EINTR);
    if (failure && ftruncate(spare, (off_t)before) != 0)
        array_file_drop_spare(file); /* it may have taken all that there was */
    close(spare);
    errno = failure;
    return !failure || fail_in_state_folder("reserve room for a checkpoint", error);
}

void array_file_drop_spare(const struct array_file *file) {
    unlinkat(file->folder, spare_name(file->name).string, 0);
}

bool array_file_begin(struct array_file *file, const struct record *record, struct error *error) {
    struct file_name spare = spare_name(file->name);
    file->header = (struct array_header){.version = ARRAY_FILE_VERSION, .body.record = *record};
    memcpy(file->header.magic, magic, sizeof magic);
    return open_data(file, &spare, O_WRONLY | O_CREAT) || fail_in_state_folder("write", error);
}

bool array_file_append(struct array_file *file, const void *data, size_t bytes,
                       struct error *error) {
    XXH3_64bits_update(file->hash, data, bytes);
    if (!write_all(file->descriptor, data, bytes))
        return fail_in_state_folder("write", error);
    /* Or the last sync would have it all to write, and others' marks would wait behind that. */
    sync_file_range(file->descriptor, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
    return true;
}

bool array_file_finish(struct array_file *file, bool has_data, struct error *error) {
    char page[ARRAY_FILE_DATA_OFFSET] = {0};
    file->header.body.has_data = has_data;
    file->header.body.data_checksum = XXH3_64bits_digest(file->hash);
    file->header.checksum = body_checksum(&file->header);
    memcpy(page, &file->header, sizeof file->header);
    if (ftruncate(file->descriptor, lseek(file->descriptor, 0, SEEK_CUR)) != 0 ||
        lseek(file->descriptor, 0, SEEK_SET) < 0 ||
        !write_all(file->descriptor, page, sizeof page) || fsync(file->descriptor) != 0)
        return fail_in_state_folder("write", error);
    return true;
}

bool array_file_commit(const struct array_file *file, struct error *error) {
    if (renameat(file->folder, spare_name(file->name).string, file->folder, file->name.string) != 0)
        return fail_in_state_folder("write", error);
    return sync_folder(file, error);
}

bool array_file_open(struct array_file *file, struct error *error) {
    struct array_header *header = &file->header;
    struct stat status;
    if (!open_data(file, &file->name, O_RDONLY | O_NONBLOCK) ||
        fstat(file->descriptor, &status) != 0 ||
        pread(file->descriptor, header, sizeof *header, 0) < 0)
        return fail_in_state_folder("read", error);
    if (!array_header_check(header, &file->description, error))
        return false;
    const struct record *record = &header->body.record;
    if (strcmp(array_file_name(record->owner, record->name).string, file->name.string) != 0)
        return FAIL(error, ERROR_INVALID, "it has been renamed");
    size_t bytes =
        array_file_bytes(header->body.has_data ? description_bytes(&file->description) : 0);
    return (size_t)status.st_size == bytes ||
           FAIL(error, ERROR_INVALID, "it has %lld bytes, not %zu", (long long)status.st_size,
                bytes);
}

bool array_file_read(struct array_file *file, void *data, size_t bytes, struct error *error) {
    ssize_t got = TEMP_FAILURE_RETRY(read(file->descriptor, data, bytes));
    if (got < 0)
        return fail_in_state_folder("read", error);
    XXH3_64bits_update(file->hash, data, (size_t)got);
    return (size_t)got == bytes || FAIL(error, ERROR_INVALID, "it is cut short");
}

bool array_file_verify(const struct array_file *file, struct error *error) {
    return XXH3_64bits_digest(file->hash) == file->header.body.data_checksum ||
           FAIL(error, ERROR_INVALID, "its data does not match its checksum");
}

void array_file_close(struct array_file *file) {
    if (file->is_open)
        close(file->descriptor);
    XXH3_freeState(file->hash);
    *file = (struct array_file){.folder = file->folder, .name = file->name};
}

bool array_file_create(struct array_file *file, const struct record *record, struct error *error) {
    bool created =
        array_file_set_aside(file, "it was not loaded, and another array has its name", error) &&
        array_file_begin(file, record, error) && array_file_finish(file, false, error) &&
        array_file_commit(file, error);
    array_file_close(file);
    if (!created)
        array_file_drop_spare(file);
    return created;
}

bool array_file_exists(const struct array_file *file) {
    return faccessat(file->folder, file->name.string, F_OK, 0) == 0;
}

bool array_file_mark(const struct array_file *file, enum staleness staleness, struct error *error) {
    int descriptor = openat(file->folder, file->name.string, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0)
        return errno == ENOENT || fail_in_state_folder("mark the checkpoint as outdated", error);
    off_t offset = (off_t)(offsetof(struct array_header, marks) + staleness);
    bool marked = (pwrite(descriptor, "\xff", 1, offset) == 1 && fdatasync(descriptor) == 0) ||
                  fail_in_state_folder("mark the checkpoint as outdated", error);
    close(descriptor);
    return marked;
}

bool array_file_remove(const struct array_file *file, struct error *error) {
    if (unlinkat(file->folder, file->name.string, 0) != 0 && errno != ENOENT)
        return fail_in_state_folder("remove a file", error);
    array_file_drop_spare(file);
    return sync_folder(file, error);
}

bool array_file_set_aside(const struct array_file *file, const char *why, struct error *error) {
    struct timespec now;
    char aside[sizeof file->name.string + 48];
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(aside, sizeof aside, "%s.kept-%lld.%09ld", file->name.string, (long long)now.tv_sec,
             now.tv_nsec);
    if (renameat(file->folder, file->name.string, file->folder, aside) != 0)
        return errno == ENOENT || fail_in_state_folder("set a file aside", error);
    log_event(LOG_ERR, "file-kept", "a file in the state folder is kept as %s: %s", aside, why);
    return sync_folder(file, error);
}
