from typing import Any, NewType

# A connection, which serves one call at a time, and hangs up when it is collected.
Link = NewType("Link", object)

# A value is a bool, a number, a str, or a DLPack capsule, which is only borrowed.
Fields = dict[str, Any]

NO_WAIT: int
DROP: int
CLIP: int
WRAP: int
REPRODUCIBLE: int
REPLACE: int
ALL: int
RESTORE: int
COPY: int
FORCE: int
REAL_PART: int
IMAGINARY_PART: int

def connect(socket: bytes = ..., /) -> Link: ...
def request(link: Link, method: str, fields: Fields, flags: int, /, *words: str) -> Any: ...
def alloc(link: Link, name: str, shape: tuple[int, ...], options: Fields, flags: int, /) -> Any: ...
def put(link: Link, name: str, capsule: object, options: Fields, flags: int, /) -> Any: ...

# `room` is a capsule of bytes. Gives the result's dtype, shape and size, even if it did not fit.
def fetch(
    link: Link, expression: str, room: object, arguments: Fields, flags: int, /
) -> tuple[str, tuple[int, ...], int]: ...

# Gives the capsule, and a loan, which is open until the tensor is released. A view has an offset,
# and a length and a stride for each axis.
def export(
    link: Link,
    name: str,
    flags: int,
    versioned: bool,
    offset: int = ...,
    axes: tuple[tuple[int, int], ...] = ...,
    /,
) -> tuple[object, object]: ...
def is_open(loan: object, /) -> bool: ...

# The dtype that it is sent as, its shape and device, and whether its bytes are those that are sent.
def describe_tensor(capsule: object, /) -> tuple[str, tuple[int, ...], tuple[int, int], bool]: ...

# Pairs of a target and a source, each dense and all on one device. It follows `stream`, and waits.
def copy_tensors(capsules: tuple[object, ...], stream: int, /) -> None: ...
def locate(link: Link, name: str, /) -> tuple[int, int]: ...
