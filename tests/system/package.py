"""The Python package as the build made it, and DLPack tensors made by hand.

A sanitized extension loads only where ASan's library came first, so there these tests are skipped,
and test_library.py runs them again in such a process.
"""

import ctypes
import os
import subprocess
import sys

import numpy as np
import pytest

from harness import BIN_DIR, REPLY_TIMEOUT
from programs import PYTHON_VARIABLES, SANITIZER

if SANITIZER and os.environ.pop("LD_PRELOAD", None) != SANITIZER:
    pytest.skip("runs within test_library.py under the sanitizers", allow_module_level=True)
if SANITIZER:
    os.environ.pop("ASAN_OPTIONS", None)  # the daemons must still report their leaks
sys.path.insert(0, PYTHON_VARIABLES["PYTHONPATH"])
cxclient = pytest.importorskip("cxclient", reason="the build found no headers of Python")

CPU, CUDA = 1, 2


def assert_same(got, expected):
    np.testing.assert_array_equal(np.asarray(got), np.asarray(expected), strict=True)


def start_python(code, socket):
    variables = PYTHON_VARIABLES | {"CXD_SOCKET": socket, "PATH": f"{BIN_DIR}:/usr/bin:/bin"}
    return subprocess.Popen(
        [sys.executable, "-u", "-c", "import cxclient, numpy as np, os, sys\n" + code],
        env=os.environ | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def run_python(code, socket):
    with start_python(code, socket) as process:
        output, _ = process.communicate(timeout=REPLY_TIMEOUT)
    assert process.returncode == 0
    return output


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def tensor_in(capsule):
    """The tensor of an unversioned capsule, which a test may alter."""
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return DLTensor.from_address(
        pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    )


class Producer:
    """Offers a view's shape and strides over `base` or its twin, with a byte offset, as before
    DLPack 1.0."""

    def __init__(self, view, base, address=None, device=(CPU, 0), **fields):
        self.view, self.device = view, device
        offset = view.ctypes.data - base.ctypes.data
        self.fields = {"data": address or base.ctypes.data, "byte_offset": offset} | fields

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, stream):
        capsule = self.view.__dlpack__()
        for name, value in (self.fields | {"device": self.device}).items():
            setattr(tensor_in(capsule), name, value)
        return capsule
