/* What a sample of a scatter's keys says about contention and locality. */
#pragma once

#include "kernels/math/sampling.h"

#include <stdbool.h>
#include <stdint.h>

struct key_statistics {
    bool known;
    double local_share;   /* of updates whose key is close to that of the next */
    double run_share;     /* of updates whose key is that of the next */
    double busiest_share; /* of updates with the commonest key, less what chance explains */
    /* The number of equally likely keys that would meet as often as these do; 0 if none met. */
    int64_t crowded_keys;
    int64_t distinct_keys; /* in the sample */
};

struct key_statistics statistics_of(const int64_t sample[SAMPLE_PAIRS][2]);
