/* The Fourier transforms. They take None as it is given. */
#pragma once

#include "kernels/compiler/ops/value.h"

/* (a, n, axis, norm) */
call_function transform_fft, transform_ifft;
/* (a, s, axes, norm) */
call_function transform_fft2, transform_ifft2, transform_fftn, transform_ifftn;
