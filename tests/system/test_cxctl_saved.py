"""Small files as other programs save them, in saved/."""

from pathlib import Path

import numpy as np
import pytest

SAVED = Path(__file__).parent / "saved"
PAIR = [1 + 2j, 3 - 4j]
READ = {
    "pandas-nan-ends.csv": [np.nan, 1.5, 2.5, np.nan],
    "pandas-nan-cell.csv": [[1.5, 2.5], [np.nan, 3.5], [2.5, 4.5]],
    "pandas-noindex-complex.csv --skip 1": [PAIR, [5j, 6 + 1j]],
    "unit-first.csv": [-1j, 3 + 4j, 2j],
    "fortran-exponent.txt": [[1.5, 2.5e-120], [3, 4]],
    "octave-na.csv": [10, np.nan, 15],
    "msvc-inf.txt": [0.5, np.inf],
    "vna.s1p": [[1e6, 0.5, -0.25], [2e6, 0.4, 0.125]],
    "sdr.cs16": np.array([100 - 200j, 300 + 400j]) / 32768,
    **dict.fromkeys(["savetxt.dat", "gnuradio.cfile", "compound.npy", "header.sigmf-meta"], PAIR),
    **dict.fromkeys(["one.npz", "one.mat", "one.h5"], PAIR),
}
REFUSED = {
    "pandas-noindex-complex.csv": "pandas's names (give --skip 1)",
    "pandas-spaces.txt": "may number the rows",
    "octave-range.txt": "double_range",
    "octave-diagonal.txt": "diagonal matrix",
    "octave-two-variables.txt": "both 'a' and 'b'",
    "matrix-market.txt": "Matrix Market",
    "thousands-point.csv": "line 3: a point may group thousands",
    "matlab-display.txt": "common factor",
}


@pytest.mark.parametrize("words", READ)
def test_is_read(cxctl, client, words):
    name, *options = words.split()
    cxctl("put", "a", SAVED / name, *options)
    assert client.fetch("a").shape == np.shape(READ[words])
    np.testing.assert_array_equal(client.fetch("a"), READ[words])


@pytest.mark.parametrize("name", REFUSED)
def test_is_refused(cxctl, name):
    assert REFUSED[name] in cxctl.fails(1, "put", "a", SAVED / name)
