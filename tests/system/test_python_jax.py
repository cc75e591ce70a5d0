"""`cxclient.jax` gives JAX's answers, on the CPU. test_dlpack_gpu.py has a GPU's."""

import importlib.util

import pytest

from harness import DEVICE
from package import run_python

CODE = """
import jax, jax.numpy as jnp, cxclient.jax
jax.config.update("jax_enable_x64", True)
x = jnp.arange(12.0).reshape(3, 4) * (1 + 2j)
i, j = jnp.array([0, -1, 7, 1, -9]), jnp.array([1, 3, 0, -2, 1], "i2")
cases = [("set", (i, j), x.ravel()[:5]), ("add", (..., jnp.array([1, 1])), 2)]
cases += [("mul", (-1, slice(None, None, 2)), 1j)]
cases += [("min", (None, i), 3), ("max", np.array([True, False, True]), 6)]
for op, key, v in cases:
    y = x.real if op in ("min", "max") else x
    got = jax.jit(lambda y: getattr(cxclient.jax.at(y + 1)[key], op)(v) * 2)(y)
    print(bool((got == getattr((y + 1).at[key], op)(v) * 2).all()), end=" ")
with cxclient.private(device="cpu") as cx, cx.batch():
    last = cxclient.jax.at(jnp.zeros(2))[jnp.array([1, 1])].set(jnp.array([1, 2]))
    print(last, cx.status()["connections"])
"""


@pytest.mark.skipif(
    DEVICE != "cpu" or not importlib.util.find_spec("jax"), reason="needs JAX's CPU"
)
def test_updates(daemon, monkeypatch):
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    assert run_python(CODE, daemon.socket) == "True " * 5 + "[0. 2.] 2\n"
