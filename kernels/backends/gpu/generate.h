/* Writes a launch's kernel as source, and its programs' words as that source expects them. Only
 * numbers and names from our own tables reach the source. */
#pragma once

#include <xxhash.h>

#include "kernels/backends/gpu/launches.h"

#define KERNEL_ENTRY_PREFIX "cxd_"

/* Kernel arguments are limited to 4 KiB. */
enum { MAX_DIRECT_WORDS = (4096 - sizeof(struct fixed_arguments)) / sizeof(union word) };

enum spacing spacing_of(const struct access *access);

bool launch_can_flag_completion(const struct launch *launch);
int launch_word_count(const struct launch *launch);
bool launch_has_indirect_words(const struct launch *launch);
void launch_write_words(const struct launch *launch, union word *words);

/* Equal for launches with equal source, and far cheaper than writing that. */
XXH128_hash_t launch_fingerprint(const struct launch *launch, uint64_t seed);
/* The caller frees the result. NULL if the host has no memory. */
char *launch_source(const struct launch *launch, int lanes);

/* For a dividend below 2^31, the quotient is its product with the low half, shifted by the high.
 * A kernel with wide indices divides instead. */
int64_t reciprocal_of(int64_t divisor);
