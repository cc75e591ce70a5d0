/* Walks the headers of a msgpack message, counting the values that are still owed. */
#include "proto/frame.h"

#include <inttypes.h>

enum { FIXED_MAP = 0x80, FIXED_ARRAY = 0x90, FIXED_STRING = 0xa0 };
enum { FIRST_FORMAT = 0xc0, NEVER_USED = 0xc1, LAST_FORMAT = 0xdf };

/* A value is a tag, a big-endian count of `count_bytes`, and `fixed_bytes`. Then come the counted
 * things: bytes, or `values_each` values apiece. */
struct format {
    uint8_t count_bytes, fixed_bytes, values_each;
};

/* clang-format off */
static const struct format formats[LAST_FORMAT - FIRST_FORMAT + 1] = {
    {0, 0, 0}, {0, 0, 0}, {0, 0, 0}, {0, 0, 0},             /* nil, never used, false, true */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* bin */
    {1, 1, 0}, {2, 1, 0}, {4, 1, 0},                        /* ext */
    {0, 4, 0}, {0, 8, 0},                                   /* float */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* uint */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* int */
    {0, 2, 0}, {0, 3, 0}, {0, 5, 0}, {0, 9, 0}, {0, 17, 0}, /* fixext */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* str */
    {2, 0, 1}, {4, 0, 1},                                   /* array */
    {2, 0, 2}, {4, 0, 2},                                   /* map */
};
/* clang-format on */

/* The value's own bytes, and how many values it holds. Both are lower bounds until `whole`. */
struct header {
    uint64_t bytes, values;
    bool whole;
};

static struct header read_header(const uint8_t *bytes, size_t available) {
    struct format format = formats[bytes[0] - FIRST_FORMAT];
    uint64_t own_bytes = 1U + format.count_bytes + format.fixed_bytes;
    if (available <= format.count_bytes)
        return (struct header){own_bytes, 0, false};
    uint64_t count = 0;
    for (int i = 1; i <= format.count_bytes; i++)
        count = count << 8 | bytes[i];
    return (struct header){own_bytes + (format.values_each ? 0 : count), count * format.values_each,
                           true};
}

/* Most values are a tag that holds their count. Returns whether it stopped at any other. */
static bool pass_short_forms(struct frame_scan *scan, const uint8_t *bytes, size_t available) {
    for (; scan->values_seen < scan->values && scan->offset < available; scan->values_seen++) {
        size_t tag = bytes[scan->offset];
        if (tag - FIXED_STRING < FIRST_FORMAT - FIXED_STRING)
            scan->offset += tag - FIXED_STRING;
        else if (tag - FIXED_MAP < FIXED_ARRAY - FIXED_MAP)
            scan->values += 2 * (tag - FIXED_MAP);
        else if (tag - FIXED_ARRAY < FIXED_STRING - FIXED_ARRAY)
            scan->values += tag - FIXED_ARRAY;
        else if (tag - FIRST_FORMAT <= LAST_FORMAT - FIRST_FORMAT)
            return true;
        scan->offset++;
    }
    return false;
}

enum frame_state frame_scan(struct frame_scan *scan, const uint8_t *bytes, size_t available,
                            size_t max_bytes, uint64_t max_values, struct error *error) {
    struct frame_scan now = *scan; /* which `bytes` cannot alias */
    now.values += now.values == 0;
    for (;;) {
        bool is_long = pass_short_forms(&now, bytes, available);
        struct header header = {1, 0, false};
        if (is_long)
            header = read_header(bytes + now.offset, available - now.offset);
        uint64_t values = now.values + header.values;
        now.length = now.offset + header.bytes - 1 + values - now.values_seen;
        if (now.length > max_bytes) {
            error_set(error, ERROR_LIMIT,
                      "a message of %zu bytes or more is past the limit of %zu MiB", now.length,
                      max_bytes >> 20);
            return FRAME_BAD;
        }
        if (values > max_values) {
            error_set(error, ERROR_LIMIT, "the message is past the limit of %" PRIu64 " values",
                      max_values);
            return FRAME_BAD;
        }
        if (!header.whole)
            break;
        if (bytes[now.offset] == NEVER_USED) {
            error_set(error, ERROR_INVALID, "byte %zu of the message is not msgpack", now.offset);
            return FRAME_BAD;
        }
        now =
            (struct frame_scan){now.length, now.offset + header.bytes, now.values_seen + 1, values};
    }
    *scan = now;
    return now.values_seen == now.values && now.offset <= available ? FRAME_WHOLE : FRAME_PARTIAL;
}
