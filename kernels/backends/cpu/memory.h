/* The CPU's mappings: each is a memfd, or on a device whose grain is 1 a block of the heap. */
#pragma once

#include "kernels/runtime/backend.h"

bool cpu_map(struct device *device, size_t bytes, struct mapping *mapping, struct error *error);
bool cpu_adopt(struct device *device, struct mapping *mapping, struct error *error);
void cpu_unmap(struct device *device, const struct mapping *mapping);
