/* Finds where a msgpack message ends, without allocating. msgpack-c reserves memory from declared
 * counts, so only a frame that has passed this scan may be unpacked. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/error.h"

enum frame_state { FRAME_PARTIAL, FRAME_WHOLE, FRAME_BAD };

/* Zero it for each new frame. It resumes where it stopped, so no byte is scanned twice. */
struct frame_scan {
    size_t length; /* whole: the frame's bytes; partial: at least this many are needed */
    size_t offset;
    uint64_t values_seen, values; /* the second counts those that are declared too */
};

/* `bytes` starts at the frame and holds all that has arrived. A frame is bad when it is not
 * msgpack (ERROR_INVALID), or declares more than `max_bytes` or `max_values` (ERROR_LIMIT). */
enum frame_state frame_scan(struct frame_scan *scan, const uint8_t *bytes, size_t available,
                            size_t max_bytes, uint64_t max_values, struct error *error);
