/* Moves blocks between dense form and arrays of any layout. */
#pragma once

#include "kernels/backends/cpu/block.h"
#include "kernels/compiler/ir/program.h"
#include "kernels/math/functions.h"

/* In place of a function: the new value replaces the old. */
#define REPLACE FUNCTION_COUNT

/* The result lies in `room`, or in the array itself where that has it in dense form. */
const void *cells_load(const struct access *access, struct series positions, int count,
                       union room *room);

/* cell = function(cell, value), in order, so positions may repeat. The function is REPLACE or
 * one that a scatter applies. In half precision, they may repeat only with REPLACE. */
void cells_update(const struct access *access, struct series positions, int count,
                  enum function function, const void *values);
