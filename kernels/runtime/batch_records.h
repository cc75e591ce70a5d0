/* A batch's records, which kernels/backends/cpu/batch writes and a back end applies. */
#pragma once

#include <stdbool.h>

struct batch {
    struct record *records; /* pinned */
    unsigned count;
    int requests;
    bool is_chained; /* some element has more than one record */

    /* Only for filling it. */
    unsigned request_start;
    struct chain_ends *ends;
};
