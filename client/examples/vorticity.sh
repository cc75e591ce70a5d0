#!/bin/sh
# A viscous flow on a periodic square of side 2 pi, by the pseudospectral method.
#
#   cxd -- vorticity.sh START STEPS [END]
#
# START is a file of the vorticity on an n x n grid, as (y, x). END (default: vorticity.npy) gets it
# after STEPS steps of 0.001, with a viscosity of 0.01.
set -eu

if [ $# -lt 2 ] || [ $# -gt 3 ]; then
    echo "usage: $0 START STEPS [END]" >&2
    exit 2
fi
steps=$(seq "$2")

# w is the vorticity's spectrum, and psi the stream function's. The top third of the modes would alias.
cxctl put field "$1"
cxctl eval '
n = field.shape[0]; kx = rfftfreq(n, 1 / n); ky = fftfreq(n, 1 / n)[:, None]; k2 = kx**2 + ky**2
kept = maximum(kx, abs(ky)) < n / 3; decay = kept * exp(-0.01 * 0.001 * k2)
w = kept * rfft2(field); del n, kept'

step="psi = w / maximum(k2, 1); \
u = irfft2(1j * ky * psi, field.shape); v = irfft2(-1j * kx * psi, field.shape); \
advection = u * irfft2(1j * kx * w, field.shape) + v * irfft2(1j * ky * w, field.shape); \
w = decay * (w - 0.001 * rfft2(advection)); del psi, u, v, advection"
for _ in $steps; do echo "eval '$step'"; done | cxctl run -

cxctl fetch 'irfft2(w, field.shape)' -- "${3:-vorticity.npy}"
cxctl free field w kx ky k2 decay
