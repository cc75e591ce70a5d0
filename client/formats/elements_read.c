/* Reads the elements of a binary file, a chunk at a time, and converts them on the way. */
#include <inttypes.h>
#include <sha2.h>
#include <strings.h>

#include "client/formats/elements.h"
#include "client/formats/input.h"
#include "client/formats/walk.h"
#include "proto/float16.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "elements go on the wire as they are");

enum { CHUNK_BYTES = 64 << 10 };

struct transfer {
    struct encoding encoding;
    size_t size, wide; /* of an element in the file, and in memory */
    struct walk walk;
    uint8_t *elements; /* NULL while they go to the input's heap */
    size_t done;       /* bytes of the file */
    SHA2_CTX *hash;    /* or NULL */
};

static void reverse_parts(uint8_t *bytes, size_t length, size_t part) {
    for (uint8_t *first = bytes; first < bytes + length; first += part) {
        for (uint8_t *low = first, *high = first + part - 1; low < high; low++, high--) {
            uint8_t byte = *low;
            *low = *high;
            *high = byte;
        }
    }
}

static bool widen_part(const struct encoding *encoding, bool scaled, uint64_t *bits,
                       struct error *error) {
    uint64_t sign_bit = UINT64_C(1) << (8 * encoding->part_size - 1);
    if (encoding->kind == 'b')
        *bits = *bits != 0;
    else if (encoding->kind == 'f')
        *bits = bits_of_single(widen_half((unsigned)*bits, false));
    else if (encoding->kind == 'i')
        *bits = (*bits ^ sign_bit) - sign_bit;
    else if (*bits > INT64_MAX)
        return FAIL(error, ERROR_INVALID, "its uint64 value %" PRIu64 " does not fit int64", *bits);
    if (scaled) {
        float full = (float)sign_bit;
        *bits = bits_of_single(((float)(int64_t)*bits - (encoding->kind == 'u' ? full : 0)) / full);
    }
    return true;
}

static bool is_scaled(const struct encoding *encoding) {
    return encoding->kind != 'f' && dtype_kind(encoding->dtype) >= KIND_REAL;
}

static bool keeps_bits(const struct transfer *transfer) {
    return transfer->size == transfer->wide && strchr("if", transfer->encoding.kind) &&
           !is_scaled(&transfer->encoding);
}

static bool place(struct transfer *transfer, const uint8_t *chunk, size_t length, uint8_t *elements,
                  struct error *error) {
    const struct encoding *encoding = &transfer->encoding;
    bool same = keeps_bits(transfer), scaled = is_scaled(encoding);
    size_t wide_part = dtype_part_size(encoding->dtype);
    for (size_t at = 0; at < length; at += transfer->size, walk_on(&transfer->walk)) {
        uint8_t *to = elements + (size_t)transfer->walk.place * transfer->wide;
        if (same)
            memcpy(to, chunk + at, transfer->size);
        for (size_t part = 0; !same && part < transfer->size; part += encoding->part_size) {
            uint64_t bits = 0;
            memcpy(&bits, chunk + at + part, encoding->part_size);
            if (!widen_part(encoding, scaled, &bits, error))
                return false;
            to = mempcpy(to, &bits, wide_part);
        }
    }
    return true;
}

/* Stops at `wanted` bytes, or at the file's end. */
static bool pump(struct input *input, struct transfer *transfer, size_t wanted, size_t total,
                 struct error *error) {
    uint8_t chunk[CHUNK_BYTES];
    bool direct = keeps_bits(transfer) && transfer->walk.shape.rank == 0;
    while (transfer->done < wanted && !feof(input->file)) {
        size_t left = wanted - transfer->done, length = left < sizeof chunk ? left : sizeof chunk;
        size_t needed = (transfer->done + length) / transfer->size * transfer->wide;
        if (!transfer->elements && !input_reserve(input, needed, error))
            return false;
        uint8_t *elements = transfer->elements ? transfer->elements : input->heap;
        uint8_t *landing = direct ? elements + transfer->done : chunk;
        length = fread(landing, 1, length, input->file);
        if (ferror(input->file))
            return read_failed(input->file, "data", error);
        if (transfer->hash)
            SHA512Update(transfer->hash, landing, length);
        transfer->done += length;
        length -= length % transfer->size;
        if (transfer->encoding.big_endian)
            reverse_parts(landing, length, transfer->encoding.part_size);
        if (!direct && !place(transfer, chunk, length, elements, error))
            return false;
        observe(input->observer, transfer->done, total);
    }
    return true;
}

static bool skip(struct input *input, struct transfer *transfer, int64_t bytes,
                 struct error *error) {
    for (uint8_t chunk[BUFSIZ]; bytes > 0; bytes -= BUFSIZ) {
        size_t length = bytes < BUFSIZ ? (size_t)bytes : BUFSIZ;
        if (fread(chunk, length, 1, input->file) != 1)
            return read_failed(input->file, "data", error);
        if (transfer->hash)
            SHA512Update(transfer->hash, chunk, length);
    }
    return true;
}

/* Finds the first extent of an open-ended shape from the bytes that there are. */
static bool close_shape(struct shape *shape, size_t size, int64_t present, struct error *error) {
    int64_t step = shape_span(shape, 1, shape->rank) * (int64_t)size;
    if (present == 0)
        return FAIL(error, ERROR_INVALID, "the file is empty");
    if (present % step != 0)
        return FAIL(error, ERROR_INVALID,
                    "the file is cut short, or of another type: its %" PRId64
                    " bytes are not a multiple of %" PRId64,
                    present, step);
    if (present / step > shape->extent[0])
        shape->extent[0] = present / step;
    return shape_check(shape, error);
}

static bool check_length(const struct contents *contents, size_t size, int64_t present,
                         struct shape *shape, struct error *error) {
    if (contents->open_ended && !close_shape(shape, size, present, error))
        return false;
    int64_t promised = shape_size(shape) * (int64_t)size;
    if (present == promised || (present > promised && contents->may_go_on))
        return true;
    return FAIL(error, ERROR_INVALID,
                "the file is %s: shape %s needs %" PRId64 " bytes of data, and it has %" PRId64,
                present < promised ? "cut short" : "too long", shape_format(shape).string, promised,
                present);
}

static bool read_known(struct input *input, const struct contents *contents,
                       struct transfer *transfer, struct host_array *array, struct error *error) {
    size_t bytes = host_array_bytes(array);
    size_t wanted = (size_t)shape_size(&array->shape) * transfer->size;
    array->elements = transfer->elements =
        input->allocator.allocate(bytes, input->allocator.context);
    if (!transfer->elements)
        return FAIL(error, ERROR_NO_MEMORY, "no memory for its %zu bytes", bytes);
    for (const struct gap *gap = contents->gaps; gap < contents->gaps + contents->gap_count;
         gap++) {
        size_t before =
            (size_t)(gap->row * shape_span(&array->shape, 1, array->shape.rank)) * transfer->size;
        if (!pump(input, transfer, before, wanted, error) ||
            !skip(input, transfer, gap->bytes, error))
            return false;
    }
    if (!pump(input, transfer, wanted, wanted, error) ||
        !skip(input, transfer, contents->trailing_bytes, error))
        return false;
    if (transfer->done < wanted)
        return read_failed(input->file, "data", error);
    if (contents->may_go_on)
        return true;
    if (getc(input->file) == EOF)
        return !ferror(input->file) || read_failed(input->file, "data", error);
    return FAIL(error, ERROR_INVALID, "the file is too long: shape %s needs only %zu bytes of data",
                shape_format(&array->shape).string, wanted);
}

static bool read_to_end(struct input *input, const struct contents *contents,
                        struct transfer *transfer, struct host_array *array, struct error *error) {
    bool done = pump(input, transfer, SIZE_MAX, 0, error);
    array->elements = input->heap;
    return done &&
           check_length(contents, transfer->size, (int64_t)transfer->done, &array->shape, error);
}

/* Leaves in `present` the bytes of the elements alone. */
static bool deduct_gaps(const struct contents *contents, int64_t *present, struct error *error) {
    for (int i = 0; i <= contents->gap_count; i++) {
        int64_t bytes =
            i < contents->gap_count ? contents->gaps[i].bytes : contents->trailing_bytes;
        if (bytes > 0 && bytes > *present)
            return FAIL(error, ERROR_INVALID, "%s its header and trailing bytes",
                        *present < 0 ? "only a regular file can have"
                                     : "the file is cut short: it lacks");
        *present -= bytes;
    }
    return true;
}

bool elements_read(struct input *input, const struct contents *contents, struct host_array *array,
                   struct error *error) {
    return elements_read_sized(input, bytes_left(input->file), contents, array, error);
}

bool elements_read_sized(struct input *input, int64_t present, const struct contents *contents,
                         struct host_array *array, struct error *error) {
    enum dtype dtype = contents->encoding.dtype;
    *array = (struct host_array){dtype, contents->shape, NULL};
    SHA2_CTX hash;
    SHA512Init(&hash);
    struct transfer transfer = {
        .encoding = contents->encoding,
        .size = contents->encoding.part_size * (dtype_kind(dtype) == KIND_COMPLEX ? 2 : 1),
        .wide = dtype_size(dtype),
        .walk = walk_of(&contents->shape, contents->fortran_order),
        .hash = contents->sha512[0] ? &hash : NULL,
    };
    /* So that a cut file is named as such before memory is asked for all that it promises. */
    if (!deduct_gaps(contents, &present, error))
        return false;
    if (present >= 0 && !check_length(contents, transfer.size, present, &array->shape, error))
        return false;
    if (!(contents->open_ended && present < 0 ? read_to_end : read_known)(input, contents,
                                                                          &transfer, array, error))
        return false;
    char digest[SHA512_DIGEST_STRING_LENGTH];
    return !transfer.hash || strcasecmp(SHA512End(&hash, digest), contents->sha512) == 0 ||
           FAIL(error, ERROR_INVALID,
                "the file is cut short or changed: its SHA-512 is not the one in its header");
}
