"""The functions that are defined from others, each against NumPy's of the same name."""

import numpy as np
import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st

from expr_model import NUMPY_ERRORS, assert_near, numpy_value, refusal, shapes, small_numbers
from harness import DEVICE
from storages import DTYPES, assert_same_values, storages, store

# `a` and `b` have one shape, `k` and `j` are mostly axes of it, and `n` is a small integer.
EXACT = """
conjugate(a); a.conjugate(); bitwise_invert(a); bitwise_not(a); mod(a, b); greater(a, b)
greater_equal(a, 2); logical_and(a, b); logical_or(a, 0); logical_xor(a, b); logical_not(a)
positive(a); square(a); signbit(a); bitwise_count(a); isclose(a, b, 0.3); bitwise_left_shift(a, 2)
bitwise_right_shift(a, 1); isclose(a, b, atol=2, equal_nan=True); round(a * 17, n - 2)
(a / 8).round(n); around(a / 2); a.clip(1); a.clip(max=b); zeros_like(a); ones_like(a, int32)
full_like(a, 3, shape=(n, 2)); empty_like(a).size; eye(n, j + 3, k, a.dtype); identity(n)
array(a, complex128); a.copy(); float32(a.real); empty(n).size; reshape(a, -1); ravel(a)
a.flatten(); transpose(a); permute_dims(a, (k, j)); a.swapaxes(k, j); moveaxis(a, k, j)
moveaxis(a, (0, k), [j, -1]); expand_dims(a, k); expand_dims(a, (j, n)); squeeze(a); a.squeeze(k)
atleast_1d(a); atleast_2d(a); flip(a); flip(a, (k, j)); flip(a, k); broadcast_to(a, (n, 3, 2))
broadcast_to(a, (2,) + a.shape); stack(broadcast_arrays(a, b[..., :1], n))
concatenate((a, b, a), k); concat([a, b], axis=None); concatenate(a); concatenate((a, b.T))
concatenate((a, b), dtype=float32); stack((a, b), k); stack([a, a * 2, b], axis=-1); hstack((a, b))
vstack((a, b)); append(a, b); append(a, b, k); stack(unstack(a, axis=k)); tile(a, n)
tile(a, (2, 1, n)); repeat(a, n); a.repeat(2, k); repeat(a, arange(a.shape[k]) % 3, k)
repeat(a, [n], k); repeat(a, [1, n], 0); pad(a, n); pad(a, (1, n), constant_values=(4, 5))
pad(a, ((0, 1), (n, 2)), constant_values=((1, 2), (3, 4))); pad(a, (n, 7), 'edge')
pad(a, (n, 7), 'wrap'); pad(a, (7, n), 'reflect'); pad(a, (n, 7), mode='symmetric')
take(a, [0, -1, n], k); a.take(n); take(a, [[5], [-7]], k, mode='wrap')
take(a, [9, -2], mode='clip'); take_along_axis(a, argsort(b, k), k)
take_along_axis(a, arange(n), None); tril(a, k); triu(a); count_nonzero(a)
count_nonzero(a, (k, j), keepdims=True); amin(a, k); amax(a); argwhere(a.real > 2)
cumulative_sum(a, axis=k, include_initial=True); cumulative_sum(a); diff(a, n, k); diff(a, 6)
diff(a, prepend=1, append=b); sort(a); sort(a, k); sort(a, None); argsort(a, k, stable=True)
a.argsort(None, 'stable'); isin(a, b); isin(a, [1, 2], invert=True); unique(a, True)[0]
sort(unique_values(a)); searchsorted(ravel(a), b, sorter=argsort(a, None)); unique(a, True)[1]
unique(a, return_inverse=True)[1]; unique(a, return_counts=True, equal_nan=False)[1]
unique_counts(a)[1]; unique_inverse(where(a == a, a, b == 1))[1]; unique_all(a)[1]; sort(unique(a))
a[b.real > 0]; a[..., arange(a.shape[-1]) != 1]; a[arange(a.shape[0]) > 0, None, n]; a[True]
a[n > 1, ...]; a[[0, -1]]; a[[]]; a[:, [[0], [n]]]; a[[True, False]]; a[(0, 0), (n, 0)]
a[b == b, ...]; a[:, b[0].real > 1]; a[None] * [1, 2j]; [[1], [2.5]] < a
where([True, False], a, [3, 4]); a.reshape([-1] + [1] * n); [a, b]; a.sum((k,))
zeros((), result_type(a, b, 1.0, int32)); can_cast(a.dtype, b.dtype)
isdtype(a.dtype, ('integral', 'complex floating')); isdtype(a.dtype, b.dtype); finfo(a.dtype).eps
finfo(a.dtype).min; finfo(a.dtype).smallest_normal; iinfo(a.dtype).max
iinfo(a.dtype).min + iinfo(a.dtype).bits; zeros(broadcast_shapes(a.shape, (n, 1), 1))
"""
NEAR = """
absolute(a); acos(a / 10); asin(a / 10); atan(a / 10); acosh(abs(a) + 1.5); asinh(a); atanh(a / 10)
atan2(a, b); pow(abs(a) + 0.5, 2); true_divide(a, 4); reciprocal(where(a, a, True)); sinc(a / 7)
var(a); a.var(k, ddof=1); std(a, (k, j), keepdims=True); std(a, correction=0.5); median(a)
median(a, k); median(a, (k, j), keepdims=True); cumprod(sign(a * 1), k)
cumulative_prod(a / 9, axis=k, include_initial=True); linspace(a, b, n, axis=k)
linspace(k, 7, n + 3, False); linspace(0, 20, n, dtype=int32); linspace(a.sum(), 1j)
stack(meshgrid(a, b, [1, 2])); meshgrid(a, b, sparse=True, indexing='ij')[0]; sum(a[b.real > 0])
a[a == b].sum()
"""


# For empty and 0-d arrays, NumPy checks other things than it otherwise does.
LAX_WHEN_TRIVIAL = ("take(a, [", "a.squeeze", "pad(a, ((", "median(a, (")


def texts(table):
    """A GPU compiles a kernel for each, and so gets a sample."""
    found = [text.strip() for line in table.split("\n") for text in line.split(";") if text]
    return found if DEVICE == "cpu" else found[::11]


def numbers(shape, dtype, seed):
    """Floating ones sometimes hold NaN."""
    a = small_numbers(shape, dtype, seed)
    if a.dtype.kind in "fc" and seed % 3 == 0:
        a[a.real > 5] = np.nan
    return a


def expectation(text, **names):
    """NumPy's result, with None for a refusal. Its sorts are made stable."""
    stable = {"argsort": lambda a, axis=-1, stable=True: np.argsort(a, axis, stable=True)}
    try:
        return np.asarray(numpy_value(text, **names, **stable))
    except NUMPY_ERRORS:
        return None


def check(client, text, compare, resident, **args):
    expected = expectation(text, **resident, **args)
    if expected is None:
        assert refusal(client.fetch, text, **args).kind in ("invalid", "bounds"), text
        return
    actual = client.fetch(text, **args)
    if expected.dtype.name not in DTYPES:  # int8, uint8 or float16
        actual = actual.astype(expected.dtype)
    compare(actual, expected)


@pytest.mark.parametrize("part", range(8))
@settings(max_examples=max(1, settings().max_examples // 7))
@given(shapes, st.tuples(*[st.sampled_from(DTYPES)] * 2), storages, st.integers(0, 1000))
def test_against_numpy(client, part, shape, dtypes, storage, seed):
    rng = np.random.default_rng(seed)
    resident = {name: numbers(shape, dtypes[i], seed + i) for i, name in enumerate("ab")}
    store(client, "a", resident["a"], storage)
    store(client, "b", resident["b"])
    cases = [(text, assert_same_values) for text in texts(EXACT)]
    cases += [(text, lambda x, y: assert_near(x, y, 64)) for text in texts(NEAR)]
    for text, compare in cases[part::8]:
        k, j = map(int, rng.integers(-len(shape), len(shape) + (seed % 5 == 0 or not shape), 2))
        args = {"k": k, "j": j, "n": int(rng.integers(4))}
        if resident["a"].size * len(shape) > 0 or not text.startswith(LAX_WHEN_TRIVIAL):
            note(f"{text} with {args}")
            check(client, text, compare, resident, **args)
