#!/bin/sh
# An FX correlator: cuts each antenna's voltages into spectra, and averages the products of all pairs.
#
#   cxd -- correlator.sh VOLTAGES CHANNELS [VISIBILITIES]
#
# VOLTAGES is a file of (antenna, sample), with a multiple of CHANNELS samples. VISIBILITIES (default:
# visibilities.npy) gets (channel, antenna, antenna).
set -eu

if [ $# -lt 2 ] || [ $# -gt 3 ]; then
    echo "usage: $0 VOLTAGES CHANNELS [VISIBILITIES]" >&2
    exit 2
fi

cxctl put voltages "$1"
cxctl eval '
f = fft(voltages.reshape(voltages.shape[0], -1, channels))
visibilities = einsum("atf,btf->fab", f, conj(f)) / f.shape[1]
del f, voltages' channels="$2"
cxctl fetch visibilities -- "${3:-visibilities.npy}"
cxctl free visibilities
