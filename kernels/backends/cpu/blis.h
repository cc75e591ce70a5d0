/* BLIS, which is loaded when first needed. Any thread may use it, and it starts none. */
#pragma once

#include "kernels/compiler/ir/product.h"
#include "proto/dtype.h"

/* Blocks the first time. Returns whether it is installed. */
bool blis_load(void);

/* One matrix of a product, whose batch is not looked at. It replaces the target or adds to it. */
void blis_multiply(enum dtype dtype, const struct product *product, void *left, void *right,
                   void *target, bool adds);
