/* Reads a text file, whose first byte chooses the options. */
#include "tests/fuzz/files/fuzzed_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (length == 0)
        return 0;
    struct hints hints = {
        .dtype = bytes[0] % 8 <= DTYPE_COMPLEX128 ? dtype_names[bytes[0] % 8] : NULL,
        .decimal = bytes[0] / 8 % (DECIMAL_UNKNOWN + 1),
        .empty = bytes[0] / 24 % (EMPTY_UNKNOWN + 1),
    };
    fuzz_file(&text_format, hints, bytes + 1, length - 1);
    return 0;
}
