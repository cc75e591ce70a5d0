"""The client of cxd, the daemon that keeps complex arrays resident.

with cxclient.connect() as cx:
    grid = cx.alloc("grid", 4)
    grid.at[[2, 0, 2]].add(1 + 2j)
    print(cx.fetch("abs(grid) * s", s=0.5))
"""

from cxclient._array import Array, Updates, View
from cxclient._client import Client, connect
from cxclient._errors import (
    AbortedError,
    BoundsError,
    DeniedError,
    DeviceError,
    DisconnectedError,
    Error,
    ExistsError,
    InterruptedArrayError,
    InvalidError,
    LimitError,
    NoMemoryError,
    NotFoundError,
    UnconfirmedError,
    UnsupportedError,
)
from cxclient._private import private

__all__ = [
    "AbortedError",
    "Array",
    "BoundsError",
    "Client",
    "DeniedError",
    "DeviceError",
    "DisconnectedError",
    "Error",
    "ExistsError",
    "InterruptedArrayError",
    "InvalidError",
    "LimitError",
    "NoMemoryError",
    "NotFoundError",
    "UnconfirmedError",
    "UnsupportedError",
    "Updates",
    "View",
    "connect",
    "private",
]
