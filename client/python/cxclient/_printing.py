"""Prints as NumPy does, and fetches no more than is shown."""

from collections.abc import Callable
from typing import Any

import numpy as np


def abridged(array: Any, show: Callable[[Any], str]) -> str:
    options, shape = np.get_printoptions(), array.shape
    edge = options["edgeitems"]
    if np.prod(shape) <= options["threshold"]:
        return show(np.asarray(array))
    # One element more than both edges is enough to be left out.
    kept = [np.r_[: edge + 1, n - edge : n] if n > 2 * edge else np.arange(n) for n in shape]
    corners = array.at[np.ix_(*kept)].get()
    with np.printoptions(threshold=0):
        return show(corners).replace(f"shape={corners.shape}", f"shape={shape}")
