"""Exports through DLPack."""

from __future__ import annotations

from typing import Any

import numpy as np

from cxclient import _native, _operations
from cxclient._errors import UnsupportedError
from cxclient._session import Session
from cxclient._storage import Resident, lend, resident
from cxclient._transfer import fetch
from cxclient._values import CPU

_PARTS = {"{}": 0, "{}.real": _native.REAL_PART, "{}.imag": _native.IMAGINARY_PART}


def locate(session: Session, array: Resident) -> tuple[int, int]:
    if array._type.device == "cpu":
        return CPU
    session.flush(wait=True)
    try:
        return session.call(_native.locate, array._storage.name)
    except UnsupportedError as error:
        raise BufferError(str(error)) from None


def export(
    session: Session,
    array: Resident,
    max_version: tuple[int, int] | None,
    device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    session.check(array._storage)
    layout, place = _operations.layout_of(array), array._type.device
    if device is not None and not _is_on(session, array, tuple(device)):
        if copy is False or tuple(device) != CPU:
            raise BufferError(f"the array is on {place}: convert it to move it")
        return _fetch_as_exported(session, array).__dlpack__(max_version=max_version)
    view: tuple[Any, ...] = ()
    if copy and layout.template not in _PARTS:
        array = _operations.converted(session, array, array._type.dtype)
        session.flush(wait=True)
    elif not copy and (layout.template not in _PARTS or not layout.writable):
        view = _view_of(session, array)
    flags = _PARTS.get(_operations.layout_of(array).template, 0) | (_native.COPY if copy else 0)
    versioned, name = max_version is not None and max_version[0] >= 1, array._storage.name
    try:
        capsule, loan = session.call(_native.export, name, flags, versioned, *view)
    except UnsupportedError as error:
        raise BufferError(str(error)) from None
    if view:  # the array cannot be replaced from here on, but may have been just before
        fetch(session, "{}.size", [resident(array._storage)])
    if not copy:
        lend(name, loan)
    return capsule


def _view_of(session: Session, array: Resident) -> tuple[int, tuple[tuple[int, int], ...]]:
    """Its offset and axes, where the layout's strides are those of the memory."""
    layout, whole = _operations.layout_of(array), array._storage.type
    stored = session.request("describe", array._storage.name)
    is_dense = (stored["order"], stored["pad"]) == ("C", 0) and stored["layout"] in (
        None,
        "interleaved",
    )
    if (
        not is_dense
        or not layout.writable
        or array._type.dtype != whole.dtype
        or min(layout.strides, default=0) < 0
    ):
        raise BufferError("this view has no tensor: slice the whole array's, or copy it")
    places = f"arange({{}}.size).reshape({whole.shape})"
    template = f"{layout.template.replace('{}', places, 1)}.reshape(-1)[:1]"
    first = fetch(session, template, [resident(array._storage), *layout.numbers])
    return int(first.sum()), tuple(zip(layout.shape, layout.strides, strict=True))


def _is_on(session: Session, array: Resident, device: tuple[int, ...]) -> bool:
    return array._type.device == "cpu" if device == CPU else locate(session, array) == device


def _fetch_as_exported(session: Session, array: Resident) -> Any:
    values = fetch(session, "{}", [array])
    if array._layout or session.request("describe", array._storage.name)["layout"] != "planar":
        return values
    return np.stack([values.real, values.imag])
