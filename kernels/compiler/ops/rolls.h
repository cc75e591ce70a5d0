/* The functions that move elements round their axes. They are index arithmetic, and store nothing.
 */
#pragma once

#include "kernels/compiler/ops/value.h"

/* (a, shift, axis) */
call_function roll_by;
/* (x, axes) */
call_function roll_fftshift, roll_ifftshift;
