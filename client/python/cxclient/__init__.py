"""The client of cxd, the daemon that keeps complex arrays resident.

with cxclient.connect() as cx:
    grid = cx.alloc("grid", 4)
    grid.at[[2, 0, 2]].add(1 + 2j)
    print(abs(grid) * 0.5)
"""

from cxclient._array import Array
from cxclient._client import Client, connect
from cxclient._errors import (
    AbortedError,
    BoundsError,
    DeniedError,
    DeviceError,
    DisconnectedError,
    Error,
    ExistsError,
    HostCopyWarning,
    InterruptedArrayError,
    InvalidError,
    LimitError,
    NoMemoryError,
    NotFoundError,
    UnconfirmedError,
    UnsupportedError,
)
from cxclient._fuse import fuse
from cxclient._nufft import nufft1, nufft2, nufft_finish, nufft_spread
from cxclient._private import private
from cxclient._updates import Updates

View = Array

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
    "HostCopyWarning",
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
    "fuse",
    "nufft1",
    "nufft2",
    "nufft_finish",
    "nufft_spread",
    "private",
]
