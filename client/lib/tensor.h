/* Reads a caller's DLPack tensor as data in the wire's form. */
#pragma once

#include "client/lib/dlpack.h"
#include "proto/wire.h"

/* Sets `dtype`, `shape`, `length` and `bytes`, which is NULL if the tensor must be gathered. */
bool tensor_describe(const DLTensor *tensor, struct data *data, struct error *error);
/* For a tensor that was described, and is not empty. */
bool tensor_gather(const DLTensor *tensor, char *destination, struct error *error);

/* Whether a tensor that was described holds its data as the wire would. */
bool tensor_is_dense(const DLTensor *tensor);
/* Each pair is a target and a source, dense and of one size. All lie on one device. On a GPU the
 * copies follow the work on `stream`, and are done when this returns. */
bool tensors_copy(const DLTensor *const *pairs, size_t count, void *stream, struct error *error);

/* The DLPack type of one of cxd's dtypes. */
bool tensor_type_of(struct text dtype, DLDataType *type, struct error *error);

bool shape_from(int rank, const int64_t *extents, struct shape *shape, struct error *error);
