/* The table of chips, and what follows from a row. */
#include "kernels/backends/gpu/chips.h"

#include "kernels/backends/gpu/device/arguments.h"
#include "kernels/backends/gpu/vendor.h"
#include "proto/integers.h"

enum { QUARTERS = 4, NVIDIA_RESERVED_SHARED_BYTES = 1024 };

#define CORES_IN_A_MULTIPROCESSOR 16.0 /* that would do its work in the same time */
#define SLICE_NANOSECONDS 2e6

/* Every NVIDIA chip since sm_60 has these. */
#define NVIDIA 32, true, true, 512, 8

/* On gfx10 and later, a multiprocessor is a workgroup processor: two compute units. */
const struct chip chips[] = {
    {"sm_70", NVIDIA, 16, 96, 80, 6},
    {"sm_72", NVIDIA, 16, 96, 8, 1},
    {"sm_75", NVIDIA, 8, 64, 40, 4},
    {"sm_80", NVIDIA, 16, 164, 108, 40},
    {"sm_86", NVIDIA, 12, 100, 82, 6},
    {"sm_87", NVIDIA, 12, 164, 16, 4},
    {"sm_88", NVIDIA, 12, 100, 12, 1},
    {"sm_89", NVIDIA, 12, 100, 128, 72},
    {"sm_90", NVIDIA, 16, 228, 132, 50},
    {"sm_100", NVIDIA, 16, 228, 148, 126},
    {"sm_103", NVIDIA, 16, 228, 148, 126},
    {"sm_110", NVIDIA, 12, 228, 20, 32},
    {"sm_120", NVIDIA, 12, 100, 170, 96},
    {"gfx90a", 64, true, true, 512, 8, 8, 64, 104, 8},
    {"gfx942", 64, true, true, 512, 8, 8, 64, 304, 4},
    {"gfx950", 64, true, true, 512, 8, 8, 160, 256, 4},
    {"gfx1030", 32, false, false, 1024, 16, 16, 128, 40, 4},
    {"gfx1100", 32, true, false, 1536, 24, 16, 128, 48, 6},
    {"gfx1151", 32, true, false, 1536, 24, 16, 128, 20, 2},
    {"gfx1200", 32, true, false, 1536, 24, 16, 128, 16, 4},
    {"gfx1201", 32, true, false, 1536, 24, 16, 128, 32, 8},
    {0},
};

static bool is_nvidia(const char *name) {
    return strncmp(name, "sm_", 3) == 0;
}

const struct chip *chip_named(const char *name) {
    static const struct chip some_nvidia = {"sm_", NVIDIA, 12, 100, 0, 0};
    static const struct chip some_amd = {"gfx", 64, false, false, 256, 4, 8, 64, 0, 0};
    for (const struct chip *chip = chips; chip->name; chip++) {
        if (strcmp(chip->name, name) == 0)
            return chip;
    }
    return is_nvidia(name) ? &some_nvidia : &some_amd;
}

/* Bools need no more than a store. */
struct device_traits chip_traits(const struct chip *chip, size_t cache_bytes, int multiprocessors) {
    unsigned whole = 1U << DTYPE_BOOL | 1U << DTYPE_INT32 | 1U << DTYPE_INT64;
    unsigned singles = chip->adds_float32 ? 1U << DTYPE_FLOAT32 | 1U << DTYPE_COMPLEX64 : 0;
    unsigned doubles = chip->adds_float64 ? 1U << DTYPE_FLOAT64 | 1U << DTYPE_COMPLEX128 : 0;
    return (struct device_traits){
        .atomic_dtypes = {[SCATTER_ADD] = whole | singles | doubles,
                          [SCATTER_MUL] = 1U << DTYPE_BOOL,
                          [SCATTER_MIN] = whole,
                          [SCATTER_MAX] = whole},
        .table_elements = TABLE_SLOTS,
        .cache_bytes = cache_bytes,
        .dense_transforms = GPU_DENSE_TRANSFORMS,
        .has_fft_library = true,
        .least_library_side = GPU_HAS_BLAS ? 32 : 0,
        .has_tiled_products = true,
        .speed = CORES_IN_A_MULTIPROCESSOR * multiprocessors,
        .slice_work = SLICE_NANOSECONDS * CORES_IN_A_MULTIPROCESSOR * multiprocessors,
    };
}

int chip_occupancy_percent(const struct chip *chip, int threads, const struct kernel_usage *usage) {
    int64_t registers = round_up(greater(1, usage->registers), chip->register_grain);
    int64_t block_warps = divide_up(threads, chip->lanes);
    int64_t blocks = QUARTERS * lesser(chip->warps, chip->registers / registers) / block_warps;
    int shared = usage->shared_bytes + (is_nvidia(chip->name) ? NVIDIA_RESERVED_SHARED_BYTES : 0);
    if (shared > 0)
        blocks = lesser(blocks, chip->shared_kibibytes * 1024 / shared);
    return (int)(100 * blocks * block_warps / QUARTERS / chip->warps);
}
