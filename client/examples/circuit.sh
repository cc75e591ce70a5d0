#!/bin/sh
# Runs a quantum circuit of two-qubit gates. Each gate is one pass over the state, in place.
#
#   cxd -- circuit.sh [QUBITS [STATE]]
#
# The gate is the Fourier transform of four amplitudes. It goes along a chain of QUBITS (default: 20),
# and then joins the two ends. STATE (default: state.npy) gets the amplitudes, with the first qubit
# as the highest bit. The last line printed is their norm.
set -eu
n=${1:-20}

cxctl eval 'psi = zeros(2**n, complex64); psi[1] = 1; gate = fft(eye(4), norm="ortho").astype(complex64)' n="$n"
for qubit in $(seq 0 $((n - 2))); do
    cxctl eval 'psi = (gate @ psi.reshape(2**q, 4, -1)).reshape(-1)' q="$qubit"
done
cxctl eval 'psi = einsum("ijkl,kal->iaj", gate.reshape(2, 2, 2, 2), psi.reshape(2, -1, 2)).reshape(-1)'

cxctl fetch psi -- "${2:-state.npy}"
cxctl fetch 'linalg.norm(psi)'
cxctl free psi gate
