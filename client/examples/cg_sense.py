"""Reconstructs a multi-coil MRI scan by conjugate gradients (CG-SENSE), one text an iteration.

    cxd -- python3 cg_sense.py FOLDER IMAGE.npy

FOLDER has kspace.npy (coil, …), traj.npy (…, 2) in cycles across the image, and dcf.npy (…).
"""

import argparse
from pathlib import Path

import numpy as np

import cxclient

SIDE, ITERATIONS = 192, 10

# A coil's sensitivity is its share of a blurred image, which the middle of k-space gives.
START = """
blurred = nufft1(_k, _w * exp(-20 * sum(_k * _k, axis=1)).astype(float32) * _data, (n, n))
_maps = blurred / sqrt(sum(abs(blurred) ** 2, axis=0))
_r = sum(conj(_maps) * nufft1(_k, _w * _data, (n, n)), axis=0)
_p = _r; _x = 0 * _r; _norm = sum(abs(_r) ** 2)
del blurred
"""

ITERATION = """
q = sum(conj(_maps) * nufft1(_k, _w * nufft2(_k, _maps * _p), _p.shape), axis=0)
step = _norm / sum(conj(_p) * q).real
_x += step * _p; _r -= step * q
norm = sum(abs(_r) ** 2)
_p = _r + norm / _norm * _p; _norm = norm
del q, step, norm
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("image", type=Path)
    options = parser.parse_args()
    data, cycles, density = (
        np.load(options.folder / f"{name}.npy") for name in ("kspace", "traj", "dcf")
    )
    with cxclient.connect() as cx:
        cx.put("_data", data.reshape(len(data), -1).astype(np.complex64))
        cx.put("_k", cycles.reshape(-1, 2) * (2 * np.pi / SIDE))
        cx.put("_w", density.reshape(-1).astype(np.float32))
        cx.eval(START, n=SIDE)
        for iteration in range(1, ITERATIONS + 1):
            cx.eval(ITERATION)
            print(f"iteration {iteration}: residual {float(cx.fetch('sqrt(_norm)')):.3e}")
        np.save(options.image, cx.fetch("_x"))


if __name__ == "__main__":
    main()
