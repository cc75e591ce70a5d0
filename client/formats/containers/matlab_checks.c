/* After its header, a file of version 5 is elements: each a type, a length and so many bytes. */
#include "client/formats/containers/matlab_checks.h"

#include <byteswap.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { HEADER_BYTES = 128, TAG_BYTES = 8, START_WORDS = 2 << 10, BLOCK_BYTES = 64 << 10 };

struct element {
    int descriptor;
    bool swapped;
    int64_t start; /* of its bytes */
    uint32_t type, length;
};

static uint32_t word(const struct element *element, uint32_t stored) {
    return element->swapped ? bswap_32(stored) : stored;
}

/* The header ends with the version and MI, both in the writer's byte order. */
static struct element read_header(FILE *file, enum mat_ft *version) {
    struct element header = {fileno(file), .start = HEADER_BYTES};
    uint16_t marks[2] = {0};
    header.swapped =
        pread(header.descriptor, marks, sizeof marks, HEADER_BYTES - sizeof marks) > 0 &&
        memcmp(&marks[1], "MI", 2) == 0;
    *version = header.swapped                    ? bswap_16(marks[0])
               : memcmp(&marks[1], "IM", 2) == 0 ? marks[0]
                                                 : MAT_FT_UNDEFINED;
    return header;
}

static bool next_element(struct element *element) {
    uint32_t tag[2] = {0};
    bool found =
        pread(element->descriptor, tag, TAG_BYTES, element->start + element->length) == TAG_BYTES;
    element->start += (int64_t)element->length + TAG_BYTES;
    element->type = word(element, tag[0]);
    element->length = word(element, tag[1]);
    return found;
}

bool find_version(FILE *file, enum mat_ft *version, struct error *error) {
    struct element element = read_header(file, version);
    if (*version != MAT_FT_MAT5 && *version != MAT_FT_MAT73)
        return FAIL(error, ERROR_INVALID,
                    "it is cut short, or no .mat file of version 5 or 7.3: for Octave's text, give "
                    "--format text");
    for (int64_t length = bytes_left(file);
         *version == MAT_FT_MAT5 && element.start + element.length != length;) {
        if (!next_element(&element))
            return FAIL(error, ERROR_INVALID, "the file is cut short: it ends within a variable");
    }
    return true;
}

/* Keeps the first words, and runs through the rest, as far as their tag promises. */
static bool inflate_element(const struct element *element, uint32_t words[START_WORDS]) {
    uint8_t packed[BLOCK_BYTES], unpacked[BLOCK_BYTES];
    z_stream stream = {.next_out = (uint8_t *)words, .avail_out = START_WORDS * sizeof *words};
    int status = inflateInit(&stream);
    while (status == Z_OK && stream.total_out <= (uLong)word(element, words[1]) + TAG_BYTES) {
        if (stream.avail_in == 0) {
            ssize_t length = pread(element->descriptor, packed, sizeof packed,
                                   element->start + (int64_t)stream.total_in);
            stream.next_in = packed;
            stream.avail_in = length < 0 ? 0 : (uInt)length;
        }
        if (stream.avail_out == 0) {
            stream.next_out = unpacked;
            stream.avail_out = sizeof unpacked;
        }
        status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

/* A variable holds elements too: flags, extents, a name, and the real parts. One of up to four
 * bytes has its length in the upper half of its type. */
bool check_variable(FILE *file, int index, int64_t count, struct error *error) {
    enum mat_ft version;
    struct element element = read_header(file, &version);
    uint32_t words[START_WORDS] = {0}, type = 0, length = 0;
    for (int i = 0; i <= index; i++)
        next_element(&element);
    bool good = element.type == MAT_T_COMPRESSED
                    ? inflate_element(&element, words)
                    : pread(element.descriptor, words, sizeof words, element.start - TAG_BYTES) > 0;
    for (size_t i = 0, at = 2; i < 4 && (good = good && at + 1 < START_WORDS); i++) {
        type = word(&element, words[at]);
        length = type >> 16 ? type >> 16 : word(&element, words[at + 1]);
        at += type >> 16 ? 2 : 2 + ((size_t)length + 7) / 8 * 2;
    }
    return (good && length == (size_t)count * Mat_SizeOf(type & 0xffff) &&
            (length > 0) == (count > 0)) ||
           FAIL(error, ERROR_INVALID, "the variable is damaged: its length or checksum is wrong");
}
