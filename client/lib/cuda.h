/* The little that a client needs of the CUDA driver, which is loaded when it is first used. Devices
 * have this process's numbers, and work is done in their primary contexts, as PyTorch's, CuPy's and
 * JAX's is. The calling thread's own context is left as it was. */
#pragma once

#include <stddef.h>

#include "proto/names.h"

/* `uuid` has 32 hexadecimal digits. */
bool cuda_find(struct text uuid, int *ordinal, struct error *error);

bool cuda_enter(int ordinal, struct error *error);
void cuda_leave(int ordinal);
/* Between those two. It follows the work on the legacy default stream, and waits. */
bool cuda_download(void *host, const void *device, size_t bytes, struct error *error);

/* Likewise. Queues a copy within the device on a CUstream, or with NULL on that default one. */
bool cuda_copy(void *to, const void *from, size_t bytes, void *stream, struct error *error);
bool cuda_wait(void *stream, struct error *error);

/* Maps all of an allocation that another process exported. The caller keeps the descriptor. */
bool cuda_map(int ordinal, int descriptor, size_t bytes, void **address, struct error *error);
/* First waits for all of this process's work on the device, since some may use the memory. */
void cuda_unmap(int ordinal, void *address, size_t bytes);
