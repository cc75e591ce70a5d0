"""Exports through DLPack."""

from __future__ import annotations

from typing import Any

import numpy as np

from cxclient import _native, _operations
from cxclient._errors import UnsupportedError
from cxclient._session import Session
from cxclient._storage import Resident, lend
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
    if layout.template not in _PARTS or not layout.writable:
        if not copy:
            raise BufferError("a view is not exported: slice the whole array's tensor, or copy it")
        array = _operations.converted(session, array, array._type.dtype)
        session.flush(wait=True)
    flags = _PARTS[_operations.layout_of(array).template] | (_native.COPY if copy else 0)
    versioned, name = max_version is not None and max_version[0] >= 1, array._storage.name
    try:
        capsule, loan = session.call(_native.export, name, flags, versioned)
    except UnsupportedError as error:
        raise BufferError(str(error)) from None
    if not copy:
        lend(name, loan)
    return capsule


def _is_on(session: Session, array: Resident, device: tuple[int, ...]) -> bool:
    return array._type.device == "cpu" if device == CPU else locate(session, array) == device


def _fetch_as_exported(session: Session, array: Resident) -> Any:
    values = fetch(session, "{}", [array])
    if array._layout or session.request("describe", array._storage.name)["layout"] != "planar":
        return values
    return np.stack([values.real, values.imag])
