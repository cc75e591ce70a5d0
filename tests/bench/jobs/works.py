"""Users' whole jobs: each is one step of a loop, as a NumPy-style function and as cxd's text."""

import functools
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from inputs import Array

Arrays = dict[str, Array]


@dataclass(frozen=True)
class Job:
    name: str
    make: Callable[[], Arrays]
    step: Callable[..., tuple[Any, ...]]  # (xp, *arrays) gives the next values of the first arrays
    text: str
    numbers: dict[str, int] = field(default_factory=dict)
    steps: int = 10  # sent in a row, and awaited once
    least_ratio: float | None = None  # on a GPU; without one, it is held against a copy
    from_c: tuple[str, ...] = ()  # the words for bench_repeat
    jittable: bool = True
    waits: bool = False  # for the device within a step, so that no graph can hold it
    is_random: bool = False  # so that only its spread is checked
    is_library_call: bool = False  # so it is held against the library called directly
    is_whole: bool = True  # or else one operation, which the mean leaves out


def uniform(shape: tuple[int, ...], dtype: str, seed: int = 0) -> Array:
    """Each real number lies between -0.5 and 0.5."""
    array = np.empty(shape, dtype)
    parts = array.view(array.real.dtype)
    np.random.default_rng([seed, *shape]).random(dtype=parts.dtype, out=parts)
    parts -= 0.5
    return array


def sense(n: int, name: str) -> Job:
    """Conjugate gradients for 20 coils, with a Toeplitz kernel of twice the image's size."""

    def make() -> Arrays:
        r = uniform((n, n), "complex64")
        state = {"x": np.zeros_like(r), "r": r, "p": r, "rr": np.asarray((abs(r) ** 2).sum())}
        kernel = 1 + uniform((2 * n, 2 * n), "float32")
        return state | {"maps": uniform((20, n, n), "complex64") / 2, "kernel": kernel}

    def step(xp: Any, x: Any, r: Any, p: Any, rr: Any, maps: Any, kernel: Any) -> tuple[Any, ...]:
        coils = xp.fft.ifft2(kernel * xp.fft.fft2(maps * p, (2 * n, 2 * n)))[:, :n, :n]
        q = (xp.conj(maps) * coils).sum(0)
        alpha = rr / xp.vdot(p.reshape(-1), q.reshape(-1)).real
        r = r - alpha * q
        new = (xp.abs(r) ** 2).sum()
        return x + alpha * p, r, r + new / rr * p, new

    text = """q = sum(conj(maps) * ifft2(kernel * fft2(maps * p, (2 * n, 2 * n)))[:, :n, :n], 0)
        alpha = rr / vdot(p, q).real; x += alpha * p; r -= alpha * q
        new = sum(abs(r)**2); p = r + new / rr * p; rr = new; del q, alpha, new"""
    return Job(name, make, step, text, {"n": n}, least_ratio=1.3)


def split_step(shape: tuple[int, ...], name: str) -> Job:
    """Of the Gross-Pitaevskii equation."""

    def make() -> Arrays:
        phases = [np.exp(6j * uniform((n,), "float64")) for n in shape]
        k = functools.reduce(np.multiply.outer, phases)
        return {"psi": uniform(shape, "complex128"), "v": uniform(shape, "float64", 1), "k": k}

    def step(xp: Any, psi: Any, v: Any, k: Any) -> tuple[Any, ...]:
        return (xp.fft.ifftn(k * xp.fft.fftn(psi * xp.exp(-0.01j * (v + xp.abs(psi) ** 2)))),)

    text = "psi = ifftn(k * fftn(psi * exp(-0.01j * (v + abs(psi)**2))))"
    return Job(name, make, step, text, least_ratio=1.2)


def clean(n: int) -> Job:
    """A minor iteration of Hogbom's CLEAN."""

    def make() -> Arrays:
        beam = np.exp(-np.hypot(*np.indices((2 * n, 2 * n)) - n) / 9).astype(np.float32)
        dirty = np.random.default_rng(0).standard_normal((n, n), np.float32)
        return {"dirty": dirty, "beam": beam, "ramp": np.arange(n)}

    def step(xp: Any, dirty: Any, beam: Any, ramp: Any) -> tuple[Any, ...]:
        at = xp.argmax(xp.abs(dirty)).reshape(1)  # PyTorch would wait for an index with no axes
        shifted = beam[(n - at // n + ramp)[:, None], n - at % n + ramp]
        return (dirty - 0.1 * dirty.reshape(-1)[at] * shifted,)

    text = """at = argmax(abs(dirty)); peak = dirty.reshape(-1)[at]
        dirty -= 0.1 * peak * beam[(n - at // n + arange(n))[:, None], n - at % n + arange(n)]
        del at, peak"""
    return Job("clean", make, step, text, {"n": n}, steps=50, least_ratio=1)


def operation(name: str, text: str, function: Callable[..., Any], **makers: Any) -> Job:
    """`b = text`, where each of `makers` gives an operand."""

    def make() -> Arrays:
        operands = {key: maker() for key, maker in makers.items()}
        return {"b": np.asarray(function(np, *operands.values()))} | operands

    def step(xp: Any, b: Any, *operands: Any) -> tuple[Any, ...]:
        return (function(xp, *operands),)

    return Job(f"op-{name}", make, step, f"b = {text}", least_ratio=0.9, is_whole=False)


def operations(shrink: int) -> list[Job]:
    n, side = 2**24 // shrink**2, 256 // shrink
    line = functools.partial(uniform, (n,), "complex128")
    real = functools.partial(uniform, (n,), "float64")
    coils = functools.partial(uniform, (20, side, side), "complex64")
    order = functools.partial(np.random.default_rng(0).permutation, n)
    s = (2 * side, 2 * side)

    def centred(xp: Any, a: Any) -> Any:
        return xp.fft.fftshift(xp.fft.fft2(xp.fft.ifftshift(a, (1, 2))), (1, 2))

    def window(xp: Any, k: Any) -> Any:
        factor = xp.i0(9 * xp.sqrt(1 - k**2))
        return factor[:, None] * factor

    factor, ramp = "i0(9 * sqrt(1 - k**2))", functools.partial(np.linspace, -1, 1, math.isqrt(n))
    return [
        operation("window", f"{factor}[:, None] * {factor}", window, k=ramp),
        operation("fft", "fft(a)", lambda xp, a: xp.fft.fft(a), a=line),
        operation("rfft", "rfft(a)", lambda xp, a: xp.fft.rfft(a), a=real),
        operation("centred", "fftshift(fft2(ifftshift(a, (1, 2))), (1, 2))", centred, a=coils),
        operation("padded", f"fft2(a, {s})", lambda xp, a: xp.fft.fft2(a, s), a=coils),
        operation("argmax", "argmax(abs(a))", lambda xp, a: xp.argmax(xp.abs(a)), a=coils),
        operation("gather", "a[i]", lambda xp, a, i: a[i], a=line, i=order),
        operation("cumsum", "cumsum(a)", lambda xp, a: xp.cumsum(a, 0), a=line),
    ]


def _sorted(xp: Any, a: Any) -> Any:
    """Each peer's default, which need not be stable."""
    result = xp.sort(a)
    return getattr(result, "values", result)


def _padded(xp: Any, a: Any) -> Any:
    return xp.nn.functional.pad(a, (16,) * 4) if hasattr(xp, "nn") else xp.pad(a, 16)


def _draw(xp: Any, like: Any, seed: Any, function: str) -> Any:
    """`seed` is data, or JAX would draw once for the whole loop."""
    if xp.__name__ == "torch":
        return (xp.randn_like if function == "normal" else xp.rand_like)(like)
    if xp.__name__ == "jax.numpy":
        random = sys.modules["jax"].random
        return getattr(random, function)(random.key(seed), like.shape, like.dtype)
    draw = getattr(_generator(xp.random), "standard_normal" if function == "normal" else "random")
    return draw(like.shape, like.dtype)


@functools.cache
def _generator(random: Any) -> Any:
    return random.default_rng(0)


def rearrangements(shrink: int) -> list[Job]:
    """Sorts, masks and joins; and with them random numbers and `%`."""
    n, side = 2**24 // shrink**2, 2**12 // shrink

    def line(dtype: str, length: int = n) -> Callable[[], Array]:
        return functools.partial(uniform, (length,), dtype)

    def drawn(function: str, dtype: str) -> Job:
        text = f"random.{function}({n}, seed=s, dtype={dtype})"
        job = operation(function, text, lambda xp, s: line(dtype)(), s=lambda: np.array(7))
        return replace(job, step=lambda xp, b, s: (_draw(xp, b, s, function),), is_random=True)

    square = functools.partial(uniform, (side, side), "complex128")
    half = line("complex128", n // 2)
    mask = operation("mask", "a[a.real > 0]", lambda xp, a: a[a.real > 0], a=line("complex128"))
    return [
        operation("sort32", "sort(a)", _sorted, a=line("float32")),
        operation("sort64", "sort(a)", _sorted, a=line("float64")),
        operation("argsort", "argsort(a)", lambda xp, a: xp.argsort(a), a=line("float64")),
        replace(mask, jittable=False, waits=True),
        operation(
            "concatenate",
            "concatenate((a, c))",
            lambda xp, *both: xp.concatenate(both),
            a=half,
            c=half,
        ),
        operation("pad", "pad(a, 16)", _padded, a=square),
        drawn("normal", "float64"),
        drawn("uniform", "float32"),
        operation("remainder", "a % 0.3", lambda xp, a: a % 0.3, a=line("float64")),
    ]


def short_steps() -> list[Job]:
    """On 1000 × 256, where sending a request costs as much as running it."""

    def make_scale() -> Arrays:
        return {"a": uniform((1000, 256), "complex128")}

    def scale(xp: Any, a: Any) -> tuple[Any, ...]:
        a *= 1j
        return (a,)

    def make_set() -> Arrays:
        i, j = np.indices((1000, 256)).reshape(2, -1)
        return make_scale() | {"i": i, "j": j, "v": uniform(i.shape, "complex128")}

    def assign(xp: Any, a: Any, i: Any, j: Any, v: Any) -> tuple[Any, ...]:
        a[i, j] = v
        return (a,)

    short = functools.partial(Job, steps=100, least_ratio=0.6)
    scatter = ("set", "a[i, j]", "v")
    return [
        short("scale", make_scale, scale, "a *= 1j", from_c=("a *= z",)),
        # JAX takes seconds over each of these steps.
        short("set", make_set, assign, "a[i, j] = v", from_c=scatter, jittable=False),
    ]


def gates(qubits: int) -> list[Job]:
    """Dense gates, after a pass that reads and writes the state as a copy does."""
    state = functools.partial(uniform, (1 << qubits,), "complex64")

    def gate(width: int, place: int, name: str, least_ratio: float | None = None) -> Job:
        d, before = 1 << width, 1 << min(place, qubits - width)

        def make() -> Arrays:
            return {"psi": state(), "u": np.linalg.qr(uniform((d, d), "complex64"))[0]}

        def step(xp: Any, psi: Any, u: Any) -> tuple[Any, ...]:
            return (xp.einsum("ij,ajb->aib", u, psi.reshape(before, d, -1)).reshape(-1),)

        text = "psi = einsum('ij,ajb->aib', u, psi.reshape(before, d, -1)).reshape(-1)"
        return Job(name, make, step, text, {"before": before, "d": d}, least_ratio=least_ratio)

    middle = qubits // 2
    return [
        Job("gate-copy", lambda: {"psi": state()}, lambda xp, psi: (-psi,), "psi = -psi"),
        gate(1, 0, "gate-1-first"),
        gate(1, middle, "gate-1-middle"),
        gate(1, qubits, "gate-1-last"),
        gate(2, middle - 1, "gate-2-middle"),
        gate(2, qubits, "gate-2-last"),
        gate(4, middle - 2, "gate-4", 1.5),
    ]


def correlator(antennas: int, spectra: int, channels: int) -> Job:
    def make() -> Arrays:
        vis = np.zeros((channels, antennas, antennas), np.complex64)
        return {"vis": vis, "x": uniform((antennas, spectra, channels), "complex64")}

    def step(xp: Any, vis: Any, x: Any) -> tuple[Any, ...]:
        f = xp.fft.fft(x)
        return (vis + xp.einsum("atf,btf->fab", f, xp.conj(f)),)

    text = "f = fft(x); vis += einsum('atf,btf->fab', f, conj(f)); del f"
    return Job("correlator", make, step, text, least_ratio=1.2)


def product(batch: tuple[int, ...], n: int, dtype: str, name: str) -> Job:
    def make() -> Arrays:
        a, b = (uniform((*batch, n, n), dtype, seed) for seed in (0, 1))
        return {"c": np.zeros_like(a), "a": a, "b": b}

    def step(xp: Any, c: Any, a: Any, b: Any) -> tuple[Any, ...]:
        return (a @ b,)

    steps = 1 if n > 2048 else 10
    return Job(
        name,
        make,
        step,
        "c = a @ b",
        steps=steps,
        least_ratio=0.95,
        is_whole=False,
        is_library_call=True,
    )


def products(shrink: int) -> Iterator[Job]:
    for dtype, letter in (("complex64", "c"), ("complex128", "z")):
        for n in (256, 2048, 8192):
            yield product((), n // shrink, dtype, f"matmul-{letter}{n}")
        for n in (8, 16, 32, 64):
            yield product((max(2**24 // (n * shrink) ** 2, 1),), n, dtype, f"batched-{letter}{n}")


def all_jobs(shrink: int = 1) -> list[Job]:
    """`shrink` divides the sides. The names stay those of the full sizes."""
    cubes = ((128, 2), (1024, 2), (256, 3), (360, 3))
    return [
        *(sense(n // shrink, f"sense-{n}") for n in (192, 256)),
        *(split_step((n // shrink,) * rank, f"split-{n}") for n, rank in cubes),
        clean(1024 // shrink),
        *operations(shrink),
        *rearrangements(shrink),
        *short_steps(),
        *gates(26 - 3 * int(math.log2(shrink))),
        correlator(64 // shrink, 512 // shrink, 1024 // shrink),
        *products(shrink),
    ]
