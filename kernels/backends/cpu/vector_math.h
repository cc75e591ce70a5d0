/* AVX2 loops for functions that the compiler cannot vectorise by itself, most from glibc's libmvec.
 */
#pragma once

#include "kernels/backends/cpu/loops.h"

/* NULL where the build or the processor has none for this function and dtype. Its results may
 * differ from the plain loop's in the last places, but depend on nothing but each element. */
loop_function *vector_math_loop(enum function function, enum dtype dtype);
