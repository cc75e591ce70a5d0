"""8 GiB on a real GPU outlive a kill and a kernel that traps."""

import time

import numpy as np
import pytest

from chips import needs_export
from harness import BUILD, DEVICE
from watching import await_value, interrupted, refused

ARRAYS, ELEMENTS = 8, 1 << 26  # of complex128
PATTERN = "(arange(n) * 0.37 + k) * z"

pytestmark = [
    needs_export,
    pytest.mark.huge,
    pytest.mark.skipif(DEVICE != "cuda:0", reason="needs a real GPU"),
]


def operands(number):
    return {"n": ELEMENTS, "k": number + 1, "z": 1 - 0.3j}


def check(client):
    """No element is zero or NaN, so equal values are equal bits."""
    for number in range(ARRAYS):
        assert client.fetch(f"sum(a{number} == {PATTERN})", **operands(number)) == ELEMENTS
    assert client.fetch("small").tolist() == [0, 1, 2]


def restart(supervisor, record_property, cause, since):
    client = supervisor.start()
    assert client.fetch("a0[:1]") == 1 - 0.3j
    record_property(f"seconds from {cause} to the first result", time.monotonic() - since)
    check(client)
    return client


def test_a_kill_and_a_trap(supervisor, tmp_path, record_property):
    order = tmp_path / "trap"
    client = supervisor.start()
    if client.call("hello")["devices"][0]["memory"] < 10 << 30:
        pytest.skip("needs a GPU with 10 GiB of memory")
    for number in range(ARRAYS):
        client.eval(f"a{number} = {PATTERN}", **operands(number))
    client.put("small", np.arange(3))
    client.put("written", np.arange(3))
    check(client)

    supervisor.environment |= {
        "LD_PRELOAD": str(BUILD / "tests/trap.so"),
        "CXD_TRAP_ORDER": str(order),
    }
    since = time.monotonic()
    supervisor.kill()
    client = restart(supervisor, record_property, "the kill", since)

    client.eval("written += 1")  # loads its kernel, which a lost device could not
    order.touch()
    await_value(order.exists, False)
    since = time.monotonic()
    assert "the trap ended with error 7" in supervisor.log()
    with refused("device"):
        client.eval("written += 1")
    assert supervisor.wait() == 1
    client = restart(supervisor, record_property, "the trap", since)
    assert interrupted(client) == ["written"]
