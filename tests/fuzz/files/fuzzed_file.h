/* What the targets for array files share. */
#pragma once

#include "client/formats/format.h"
#include "tests/fuzz/fuzz.h"

/* Reads the bytes as a file. In a pair, the byte 0x1e ends the header. A bounds error must be
 * explained, and what was read must come back the same from a file that we write. */
void fuzz_file(const struct format *format, struct hints hints, const uint8_t *bytes,
               size_t length);
