/* Compiles kernel source for one chip, through a cache on disk. */
#pragma once

#include <xxhash.h>

#include "kernels/backends/gpu/disk_cache.h"
#include "kernels/backends/gpu/vendor.h"

struct compiler {
    char architecture[48]; /* the compiler's option */
    uint64_t identity;     /* of all but the source that shapes a binary */
    struct disk_cache disk;
};

struct compiler_name {
    char string[32];
};

/* With its release. */
struct compiler_name compiler_name(void);

/* Comes first, with a name from the driver or from our own table. */
void compiler_set_target(struct compiler *compiler, const char *architecture);
bool compiler_open(struct compiler *compiler, const char *cache_dir, const struct device *device,
                   struct error *error);
void compiler_close(struct compiler *compiler);

/* These block. The caller frees the binary, which the first gives only if it is on disk. */
char *compiler_find(const struct compiler *compiler, const char *source);
char *compiler_compile(struct compiler *compiler, const char *source, struct error *error);

/* These need only a target. */

/* Blocks. `extra` is a few further options, and then NULL. Destroy the program after success. */
bool compiler_run(const struct compiler *compiler, const char *source, const char *const *extra,
                  rtc_program *program, struct error *error);
/* The caller frees it. NULL if the host has no memory. */
char *compiler_log(rtc_program program);
/* As `compiler_compile`, but without the cache. */
char *compiler_build(const struct compiler *compiler, const char *source, size_t *size,
                     struct error *error);
