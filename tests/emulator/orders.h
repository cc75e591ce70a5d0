/* Tests steer the emulator through files in the folder CXD_MOCK_CONTROL, each with a number:
 *   arch           the chip: 70 for sm_70, or 1100 for gfx1100
 *   swap           1 for the two GPUs to trade ordinals
 *   no-export      1 for a driver that says it cannot export, 2 for one that fails to
 *   no-blas        1 for a machine without cuBLAS
 *   old-driver     1 for a driver that loads no kernel
 *   hip-release    603 for ROCm 6.3
 *   launch-error   what launches fail with, but for the first `good-launches` after it is set
 *   fft-error      what cuFFT's transforms fail with */
#pragma once

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static inline int ordered(const char *order, int usual) {
    const char *folder = getenv("CXD_MOCK_CONTROL");
    char text[PATH_MAX];
    FILE *file = folder && snprintf(text, sizeof text, "%s/%s", folder, order) > 0
                     ? fopen(text, "re")
                     : NULL;
    if (!file)
        return usual;
    int number = fgets(text, sizeof text, file) ? (int)strtol(text, NULL, 10) : usual;
    fclose(file);
    return number;
}
