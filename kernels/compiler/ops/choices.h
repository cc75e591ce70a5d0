/* The elementwise functions of three operands. */
#pragma once

#include "kernels/compiler/ops/value.h"

/* (condition, x, y) */
call_function choose_where;
/* (a, a_min, a_max, min, max), with None as it is given. */
call_function choose_clip;
