/* The readers of array files and of the catalog. An input is a list of changes to a good file: two
 * bytes of offset and a new byte each. So the fuzzer need not find checksums by itself. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/persist/array_file.h"
#include "daemon/persist/catalog.h"
#include "tests/fuzz/fuzz.h"

enum { MENDS_CHECKSUM = 1, IS_CATALOG = 2, IS_CUT = 4 };

static const struct description good = {DTYPE_COMPLEX64,   {2, {2, 3}}, ORDER_F, 1,
                                        {LAYOUT_TILED, 4}, .eps = 0};
static char folder_path[] = P_tmpdir "/cxd-fuzz-XXXXXX";
static struct array_file file;

static void remove_folder(void) {
    unlinkat(file.folder, file.name.string, 0);
    rmdir(folder_path);
}

static void change(int descriptor, size_t size, const uint8_t *bytes, size_t length) {
    for (size_t i = 1; i + 3 <= length; i += 3) {
        off_t offset = (off_t)((bytes[i] | (size_t)bytes[i + 1] << 8) % size);
        REQUIRE(pwrite(descriptor, &bytes[i + 2], 1, offset) == 1);
        if (bytes[0] & IS_CUT && i + 6 > length)
            REQUIRE(ftruncate(descriptor, offset) == 0);
    }
}

/* What passes must be stored again as the same array. */
static void require_round_trip(const struct record *record, const struct description *description) {
    struct record again = record_of(record->name, record->owner, description, record->device);
    struct description same;
    struct error error;
    REQUIRE(record_read(&again, &same, &error) && description_equal(description, &same));
}

static const char *good_file(size_t *size) {
    static char whole[ARRAY_FILE_DATA_OFFSET + 128] = "data";
    *size = ARRAY_FILE_DATA_OFFSET + description_bytes(&good);
    if (file.name.string[0])
        return whole;
    struct record record = record_of("a", 1, &good, "cpu");
    struct error error;
    REQUIRE(*size <= sizeof whole && mkdtemp(folder_path) && atexit(remove_folder) == 0);
    file = (struct array_file){open(folder_path, O_RDONLY), .name = array_file_name(1, "a")};
    REQUIRE(array_file_begin(&file, &record, &error) &&
            array_file_append(&file, whole, description_bytes(&good), &error) &&
            array_file_finish(&file, true, &error) && array_file_commit(&file, &error));
    array_file_close(&file);
    REQUIRE(array_file_open(&file, &error) &&
            pread(file.descriptor, whole, *size, 0) == (ssize_t)*size);
    array_file_close(&file);
    return whole;
}

static void fuzz_file(const uint8_t *bytes, size_t length) {
    size_t size;
    const char *whole = good_file(&size);
    int descriptor = openat(file.folder, file.name.string, O_RDWR);
    struct array_header header;
    REQUIRE(write(descriptor, whole, size) == (ssize_t)size);
    change(descriptor, size, bytes, length);
    if (bytes[0] & MENDS_CHECKSUM &&
        pread(descriptor, &header, sizeof header, 0) == sizeof header) {
        header.checksum = XXH3_64bits(&header.body, sizeof header.body);
        REQUIRE(pwrite(descriptor, &header, sizeof header, 0) == sizeof header);
    }
    close(descriptor);

    char data[128];
    struct error error;
    bool is_open = array_file_open(&file, &error);
    size_t data_bytes =
        is_open && file.header.body.has_data ? description_bytes(&file.description) : 0;
    REQUIRE(data_bytes <= sizeof data);
    if (is_open && array_file_read(&file, data, data_bytes, &error) &&
        array_file_verify(&file, &error)) {
        require_round_trip(&file.header.body.record, &file.description);
        REQUIRE(bytes[0] & MENDS_CHECKSUM ||
                (description_equal(&file.description, &good) &&
                 memcmp(data, whole + ARRAY_FILE_DATA_OFFSET, data_bytes) == 0));
    } else {
        require_explained(&error);
    }
    array_file_close(&file);
}

static void fuzz_catalog(const uint8_t *bytes, size_t length) {
    struct record record = record_of("a", 1, &good, "cpu");
    struct catalog catalog;
    struct error error;
    size_t cell;
    REQUIRE(catalog_create(&catalog, &error) && catalog_reserve(&catalog, &cell, &error));
    catalog_publish(&catalog, &cell, &record, "", (struct placement){1, 4096, 0, true}, 0);
    int descriptor = dup(catalog.descriptor);
    catalog_close(&catalog);
    change(descriptor, 4 * sizeof(struct cell), bytes, length);
    if (!catalog_open(&catalog, descriptor, &error)) {
        require_explained(&error);
        return;
    }
    for (size_t index = 1; index < catalog.count; index++) {
        const struct cell *found = &catalog.cells[index];
        struct description description;
        if (found->sequence && record_read(&found->record, &description, &error))
            require_round_trip(&found->record, &description);
        else if (found->sequence)
            require_explained(&error);
    }
    REQUIRE(catalog_reserve(&catalog, &cell, &error) && catalog.cells[cell].sequence == 0);
    catalog_close(&catalog);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (length > 0)
        (bytes[0] & IS_CATALOG ? fuzz_catalog : fuzz_file)(bytes, length);
    return 0;
}
