/* NumPy's .npz, a zip of .npy files, and SigMF's .sigmf, a tar of recordings. Nothing is unpacked.
 */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <locale.h>
#include <string.h>

#include "client/formats/containers/containers.h"

enum { BLOCK_BYTES = 256 << 10, MAX_METADATA_BYTES = 256 << 20 };

struct reader {
    struct source source;
    struct archive *archive;
    struct archive_entry *entry;
    const char *name;
    locale_t locale;
    char block[BLOCK_BYTES];
};

static bool damaged(struct archive *archive, struct error *error) {
    const char *cause = archive_error_string(archive);
    return FAIL(error, ERROR_INVALID, "the archive is cut short, damaged or of another kind: %s",
                quote(text_of(cause ? cause : "")).string);
}

static bool next_block(struct source *source, struct error *error) {
    struct reader *reader = (struct reader *)source;
    ssize_t length = archive_read_data(reader->archive, reader->block, sizeof reader->block);
    source->piece = reader->block;
    source->length = length < 0 ? 0 : (size_t)length;
    return length >= 0 || damaged(reader->archive, error);
}

/* libarchive gives names in the locale's encoding. */
static locale_t use_utf8(void) {
    return uselocale(newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL));
}

static void restore_locale(locale_t before) {
    locale_t used = uselocale(before);
    if (used != before)
        freelocale(used);
}

/* A zip is read by its directory, which a cut file lacks. Close the reader even if this fails. */
static bool reader_open(struct reader *reader, const struct input *input, struct error *error) {
    reader->source = (struct source){.next = next_block};
    reader->locale = use_utf8();
    reader->archive = archive_read_new();
    if (!reader->archive)
        return FAIL(error, ERROR_NO_MEMORY, "no memory");
    archive_read_support_format_zip_seekable(reader->archive);
    archive_read_support_format_tar(reader->archive);
    archive_read_support_filter_gzip(reader->archive);
    archive_read_support_filter_xz(reader->archive);
    return archive_read_open_filename(reader->archive, input->path, BLOCK_BYTES) == ARCHIVE_OK ||
           damaged(reader->archive, error);
}

static void reader_close(struct reader *reader) {
    archive_read_free(reader->archive);
    restore_locale(reader->locale);
}

/* Goes to the next regular file. At the end, the name is NULL. */
static bool reader_next(struct reader *reader, struct error *error) {
    for (reader->name = NULL; !reader->name;) {
        int status = archive_read_next_header(reader->archive, &reader->entry);
        if (status == ARCHIVE_EOF)
            return true;
        if (status < ARCHIVE_WARN || status == ARCHIVE_RETRY)
            return damaged(reader->archive, error);
        if (archive_entry_filetype(reader->entry) == AE_IFREG)
            reader->name = archive_entry_pathname(reader->entry);
    }
    return true;
}

/* The ._ files that macOS adds have the extension too. */
static bool list(const struct input *input, const char *extension, struct visitor visitor,
                 struct error *error) {
    struct reader reader;
    bool good = reader_open(&reader, input, error);
    while (good && (good = reader_next(&reader, error)) && reader.name) {
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%s", reader.name);
        char *dot = strrchr(name, '.');
        bool is_array = dot && strcmp(dot, extension) == 0 && strncmp(basename(name), "._", 2) != 0;
        if (is_array)
            *dot = '\0';
        visitor.visit(name, is_array, visitor.context);
    }
    reader_close(&reader);
    return good;
}

struct job {
    const struct input *input;
    struct contents contents;
    struct host_array *array;
};

typedef bool member_use(struct input *member, int64_t bytes, struct job *job, struct error *error);

static bool with_member(struct job *job, const char *extension, member_use *use,
                        struct error *error) {
    char wanted[PATH_MAX];
    snprintf(wanted, sizeof wanted, "%s%s", job->input->name, extension);
    struct reader reader;
    bool good = reader_open(&reader, job->input, error);
    while (good && (good = reader_next(&reader, error)) && reader.name &&
           strcmp(reader.name, wanted) != 0) {
    }
    if (good && !reader.name)
        good = FAIL(error, ERROR_INVALID, "the archive lacks %s", quote(text_of(wanted)).string);
    if (good) {
        struct input member = *job->input;
        member.file = source_open(&reader.source);
        good = member.file && use(&member, archive_entry_size(reader.entry), job, error);
        good = source_close(&reader.source, member.file, good, error);
    }
    reader_close(&reader);
    return good;
}

/* It reads to the member's end, where the checksum is checked. */
static bool read_npy(struct input *member, int64_t bytes, struct job *job, struct error *error) {
    struct contents *contents = &job->contents;
    if (!npy_format.describe(member->file, NULL, contents, error))
        return false;
    contents->may_go_on = false;
    if (shape_size(&contents->shape) > bytes / (int64_t)contents->encoding.part_size)
        return FAIL(error, ERROR_INVALID,
                    "the array is cut short: it has %" PRId64 " bytes for shape %s", bytes,
                    shape_format(&contents->shape).string);
    return elements_read(member, contents, job->array, error);
}

static bool read_metadata(struct input *member, int64_t bytes, struct job *job,
                          struct error *error) {
    if (bytes > MAX_METADATA_BYTES)
        return FAIL(error, ERROR_LIMIT, "its metadata is past the limit of 256 MiB");
    return sigmf_format.describe(member->file, NULL, &job->contents, error);
}

static bool read_samples(struct input *member, int64_t bytes, struct job *job,
                         struct error *error) {
    return elements_read_sized(member, bytes, &job->contents, job->array, error);
}

static bool npz_list(const struct input *input, struct visitor visitor, struct error *error) {
    return list(input, ".npy", visitor, error);
}

static bool sigmf_list(const struct input *input, struct visitor visitor, struct error *error) {
    return list(input, ".sigmf-meta", visitor, error);
}

static bool npz_read(struct input *input, const struct contents *contents, struct host_array *array,
                     struct error *error) {
    (void)contents;
    return with_member(&(struct job){input, .array = array}, ".npy", read_npy, error);
}

static bool sigmf_read(struct input *input, const struct contents *contents,
                       struct host_array *array, struct error *error) {
    (void)contents;
    struct job job = {input, .array = array};
    return with_member(&job, ".sigmf-meta", read_metadata, error) &&
           with_member(&job, ".sigmf-data", read_samples, error);
}

static ssize_t push(void *archive, const char *bytes, size_t length) {
    ssize_t written = archive_write_data(archive, bytes, length);
    return written < 0 ? 0 : written;
}

/* With no size given, the entry is zip64, and may have any. */
static bool write_member(struct archive *archive, struct archive_entry *entry,
                         const struct output *output, const struct host_array *array,
                         struct error *error) {
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s.npy", output->name);
    archive_entry_copy_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    if (archive_write_set_format_zip(archive) || archive_write_zip_set_compression_store(archive) ||
        archive_write_set_bytes_per_block(archive, 0) ||
        archive_write_open_FILE(archive, output->file) || archive_write_header(archive, entry))
        return false;
    struct output member = *output;
    member.file = fopencookie(archive, "w", (cookie_io_functions_t){.write = push});
    if (!member.file)
        return false;
    bool written = npy_format.write(&member, array, error) && !ferror(member.file);
    return fclose(member.file) == 0 && written && archive_write_close(archive) == ARCHIVE_OK;
}

static bool npz_write(const struct output *output, const struct host_array *array,
                      struct error *error) {
    locale_t before = use_utf8();
    struct archive *archive = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    bool written = archive && entry && write_member(archive, entry, output, array, error);
    if (!written)
        error_set(error, ERROR_INVALID, "cannot write it: %s", strerror(errno));
    archive_entry_free(entry);
    archive_write_free(archive);
    restore_locale(before);
    return written;
}

EXPORTED const struct format npz_format = {"npz", .read = npz_read, npz_write, CONTAINER, npz_list};
EXPORTED const struct format tar_format = {"tar", .read = sigmf_read, NULL, CONTAINER, sigmf_list};
