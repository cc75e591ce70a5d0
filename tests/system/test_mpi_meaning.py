"""The corners in which sharding could change what a call of libcxmpi means."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ranks import BOUNDS_FLAGS, EVEN, REPLACE, REPRODUCIBLE, SMALL_BUFFER, Each, Job, needs_mpi
from scatter_model import BOUNDS

pytestmark = needs_mpi


@pytest.fixture(scope="module")
def three_ranks():
    with Job(3) as running:
        yield running


@pytest.fixture
def job(three_ranks):
    return three_ranks.fresh(buffer_bytes=SMALL_BUFFER)


def put_grid(job):
    grid = np.arange(60.0).reshape(5, 4, 3)
    job.put("a", np.split(grid, [2, 2]))
    return grid


def test_blocks(job):
    job.call("alloc", "a", integers=(EVEN, 5, 2), dtype="int32")
    assert job.call("locate", "a") == [[0, 2, 5], [2, 2, 5], [4, 1, 5]]
    job.refusal("exists", "alloc", "a", integers=(EVEN, 5))
    job.call("alloc", "a", integers=(Each([0, 7, 0]), 7), flags=REPLACE, layout="planar")
    assert job.call("locate", "a") == [[0, 0, 7], [0, 7, 7], [7, 0, 7]]
    blocks = [np.zeros(0, complex), np.arange(900) * 1j, np.zeros(0, complex)]
    job.put("a", blocks)
    job.open()
    assert_array_equal(job.call("fetch", "a")[1], blocks[1])
    assert [each.call("list")[0]["layout"] for each in job.clients] == ["planar"] * 3
    job.refusal("invalid", "put", "a", block=np.ones(2, complex), dtype="float32")
    assert_array_equal(job.whole("a"), blocks[1])
    assert "add up to 6, not 7" in job.refusal("invalid", "alloc", "b", integers=(2, 7))
    job.call("free", "a")
    assert job.names() == [[]] * 3


@pytest.mark.parametrize("planned", [False, True])
@pytest.mark.parametrize("cells", [300, 30_000], ids=["writers fit", "in turns"])
def test_set_is_won_in_rank_order_across_rounds(job, cells, planned):
    """A lower rank writes each cell in a later round than a higher one, and all to one owner."""
    job.call("alloc", "a", integers=(Each([0, cells, 0]), cells), dtype="int64")
    indices = Each(np.arange(count)[::-1] % 300 for count in (900, 200, 100))
    values = Each(1000 * rank + np.arange(len(indices[rank])) for rank in range(3))
    if planned:
        job.call("plan_create", "a[i]", i=indices)
        job.call("plan_scatter", "set", "a", "v", v=values)
    else:
        job.call("scatter", "set", "a[i]", "v", i=indices, v=values)
    expected = np.zeros(cells, int)
    for index, value in zip(np.concatenate(indices), np.concatenate(values), strict=True):
        expected[index] = value
    assert_array_equal(job.whole("a"), expected)


def test_a_bad_index_in_the_last_round_changes_nothing(job):
    grid = put_grid(job)
    job.put("seen", [np.ones(1)] * 3)
    good, bad = np.ones((30, 40), int), np.ones((30, 40), int)
    bad[29, 38] = -6
    indices = Each([good, bad, good])
    message = "rank 1: index -6 at position (29, 38) is out of bounds for axis 0 with size 5"
    assert job.refusal("bounds", "scatter", "add", "a[i]", "1", i=indices) == message
    assert job.refusal("bounds", "gather", "seen", "a[i]", i=indices) == message
    assert job.refusal("bounds", "plan_create", "a[i]", i=indices) == message
    job.refusal("bounds", "scatter", "add", "a[g, 0, 0]", "t[i]", g=good, i=indices, t=np.ones(2))
    assert_array_equal(job.whole("a"), grid)
    assert_array_equal(job.whole("seen"), np.ones(3))
    assert job.names() == [["a", "seen"]] * 3


@pytest.mark.parametrize(
    ("target", "values", "bounds"),
    [
        ("a[:, i % 4]", "v[:, None]", "raise"),
        ("a[:, :, i]", "v", "clip"),
        ("a[i[:, None], arange(4), ...]", "arange(3)", "wrap"),
        ("g[-1, i, :]", "True", "drop"),
        ("a[4, 3, 2]", "z", "raise"),
        ("a[i, 0, 0]", "v[None, None]", "wrap"),
        ("a[t[i], 0, 0]", "t[i] * v  # a gather", "raise"),
        ("a[t[9 * i], 0, 0]", "v / max(v)", "drop"),
        ("a[[0, 4, 4], 0, 0]", "v[v > 13]", "raise"),
        ("a[large % 5, 0]", "large[:, None]", "raise"),
    ],
)
def test_forms_of_subscripts_and_values(job, client, target, values, bounds):
    job.open(buffer_bytes=1 << 18)
    client.put("a", put_grid(job))
    args = {"i": np.arange(-7, 9, dtype="i4"), "v": np.arange(1.0, 17), "t": np.arange(9) % 5}
    args |= {"g": "a", "z": 0.5, "large": np.arange(20_000)}
    job.call("scatter", "add", target, values, flags=BOUNDS_FLAGS[bounds], **args)
    for _ in range(3):
        client.call("scatter", op="add", target=target, values=values, args=args, bounds=bounds)
    assert_array_equal(job.whole("a"), client.fetch("a"))
    job.call("gather", "seen", target, flags=BOUNDS_FLAGS[bounds], **args)
    expected = client.fetch_any_size(expr=target, args=args, bounds=bounds)
    for each in job.clients:
        assert_array_equal(each.fetch("seen"), expected, strict=True)
    assert job.names() == [["a", "seen"]] * 3


@pytest.mark.parametrize("bounds", BOUNDS)
def test_an_empty_axis_and_a_plain_index(job, bounds):
    flags = BOUNDS_FLAGS[bounds]
    job.call("alloc", "a", integers=(EVEN, 0))
    if bounds == "drop":
        job.call("gather", "seen", "a[arange(2)]", flags=flags)
        assert_array_equal(job.whole("seen"), np.zeros(6, complex), strict=True)
    else:
        job.refusal("bounds", "scatter", "add", "a[arange(2)]", "1", flags=flags)
    put_grid(job)
    job.refusal("bounds", "scatter", "add", "a[5, arange(2)]", "1", flags=flags)


@pytest.mark.parametrize("half", ["complex32", "bcomplex32"])
def test_half_precision(job, half):
    grid = np.arange(10).reshape(5, 2) * (1 + 2j)
    job.put("a", np.split(grid, [2, 2]), dtype=half)
    indices = Each(np.array([4, 0, rank]) for rank in range(3))
    job.call("scatter", "add", "a[i]", "0.5j", i=indices)
    np.add.at(grid, np.concatenate(indices), 0.5j)
    assert [each.call("list")[0]["dtype"] for each in job.clients] == [half] * 3
    job.call("gather", "b", "a[i]", i=indices)
    expected = grid[np.concatenate(indices)].astype(np.complex64)
    assert_array_equal(job.whole("b"), expected, strict=True)


def test_rows_of_no_elements(job):
    job.call("alloc", "a", integers=(EVEN, 5, 0))
    job.call("scatter", "add", "a[arange(5)]", "1")
    job.call("gather", "seen", "a[arange(4)]")
    assert job.whole("seen").shape == (12, 0)
    assert job.call("sum", "a") == [0] * 3


def test_what_reads_the_written_array_sees_it_as_it_was(job):
    array = np.random.default_rng(0).permutation(900)
    job.put("a", np.split(array, [500, 600]))
    job.call("scatter", "add", "a[a]", "same", same="a")
    assert_array_equal(job.whole("a"), array + np.arange(900))
    job.put("i", np.split(array, [100, 700]))
    job.call("gather", "a", "a[i]")
    job.call("gather", "i", "a[i]")
    assert_array_equal(job.whole("i"), (array + np.arange(900))[array][array])


def test_updates_are_combined_only_where_that_pays(job):
    job.open()
    job.call("alloc", "a", integers=(Each([100_000, 0, 0]), 100_000))

    def rows_sent(*call):
        before = job.total("rows_sent")
        job.call(*call)
        return job.total("rows_sent") - before

    assert rows_sent("scatter", "add", "a[arange(50000) % 1000]", "1") == 2 * 1000
    assert rows_sent("scatter", "add", "a[arange(50000) % 45000]", "1") == 2 * 50_000
    assert rows_sent("gather", "seen", "a[arange(50000) % 1000]") == 2 * 1000
    job.call("plan_create", "a[arange(50000) % 1000]")
    before = job.total("bytes_sent")
    job.call("plan_scatter", "add", "a", "1")
    assert job.total("bytes_sent") - before == 2 * 1000 * 16


def test_a_scan_is_computed_once_as_a_function_or_a_method(job):
    job.call("alloc", "a", integers=(EVEN, 900))

    def requests(values):
        before = job.clients[0].call("status")["requests"]
        job.call("scatter", "add", "a[arange(900)]", values)
        return job.clients[0].call("status")["requests"] - before

    requests("abs(1)")  # attaches the buffer, and asks for the table
    assert requests("ones(900).cumsum()") == requests("cumsum(ones(900))")
    assert_array_equal(job.whole("a"), 3 + 6 * np.arange(1, 901))


def test_a_tensor_is_an_operand_like_an_array(job):
    grid, tensor = put_grid(job), np.arange(3.0)
    job.call("eval", "a *= tensor", tensor=tensor)
    assert_array_equal(job.whole("a"), grid * tensor)
    assert job.call("sum", "a + tensor", tensor=tensor) == [(grid * tensor + tensor).sum()] * 3
    job.call("scatter", "set", "a[0, 0]", "tensor", tensor=Each([tensor, tensor, -tensor]))
    assert_array_equal(job.whole("a")[0, 0], -tensor)
    assert "fewer axes" in job.refusal("unsupported", "eval", "a += tensor", tensor=grid[:1])
    others = Each([tensor, tensor, tensor[:1]])
    assert "disagree" in job.refusal("invalid", "eval", "a += tensor", tensor=others)


def test_a_plan_keeps_its_indices_and_checks_its_array(job):
    job.call("alloc", "a", integers=(EVEN, 9))
    job.call("alloc", "narrow", integers=(EVEN, 9), dtype="int32")
    job.call("alloc", "wide", integers=(EVEN, 9, 2))
    job.call("alloc", "uneven", integers=(Each([9, 0, 0]), 9))
    job.put("i", [np.array([8, 8]), np.array([0]), np.array([8])])
    job.call("plan_create", "a[i]")
    job.call("free", "i")
    for _ in range(2):
        job.call("plan_scatter", "add", "narrow", "1")
    assert job.whole("narrow").tolist() == [2, 0, 0, 0, 0, 0, 0, 0, 6]
    assert "up to 16 bytes" in job.refusal("invalid", "plan_scatter", "add", "wide", "1")
    assert "other shards" in job.refusal("invalid", "plan_gather", "seen", "uneven")
    job.call("plan_create", "a[arange(2)]", integers=[1])
    assert "disagree" in job.refusal("invalid", "plan_gather", "s", "a", integers=[Each([0, 1, 0])])
    job.refusal("invalid", "plan_gather", "seen", "a", integers=[Each([0, 0, 2])])


def test_reproducible_gives_the_same_bits_with_and_without_a_plan(job):
    random = np.random.default_rng(0)
    args = {"i": Each(random.integers(0, 9, (3, 600))), "v": Each(random.normal(size=(3, 600)))}
    for name in "ab":
        job.call("alloc", name, integers=(EVEN, 9), dtype="float32")
    job.call("scatter", "add", "a[i]", "v", flags=REPRODUCIBLE, **args)
    job.call("plan_create", "b[i]", **args)
    job.call("plan_scatter", "add", "b", "v", flags=REPRODUCIBLE, **args)
    assert job.whole("a").tobytes() == job.whole("b").tobytes()


NOT_ELEMENTWISE = [
    *("sum(a)", "a / max(a)", "cumsum(a, axis=0)", "roll(a, 1)", "fft(w)", "a + ones(2)"),
    *("a[::-1]", "a[1:]", "a[0]", "a[None]", "w[..., ::-1]", "w[..., None][..., 0, :]"),
    *("a[i]", "t[i]", "a[:, i]", "a.T", "a.reshape(2, 2)", "a / a.size", "arange(a.shape[0])"),
    *("a + w", "w + t", "w + arange(2)", "w + t[:, None]", "w + other", "pi"),
    *("a @ t", "a[a > 0]", "a[:, 0, True]", "a[:, t[0] > 0]", "[w, w]", "w + [1, 2]", "np.sort(w)"),
]


def test_text_that_is_not_elementwise_is_refused(job):
    """Each has a meaning on these square blocks, and another on the logical arrays."""
    job.put("a", [np.ones((2, 2))] * 3)
    job.put("w", [np.ones(2)] * 3)
    job.put("i", [np.ones(2, int)] * 3)
    job.put("other", [np.ones(2), np.ones(1), np.ones(3)])
    for text in NOT_ELEMENTWISE:
        for call in (("eval", f"a += 1; b = {text}"), ("fetch", text), ("sum", text)):
            assert "column" in job.refusal("unsupported", *call, t=np.ones(2)), text
    for text in ("a[0] = 1", "a[i] = 1", "a[...] = w", "a += w", "b = a[:, 0]; a *= b", "del a"):
        job.refusal("unsupported", "eval", text)
    assert_array_equal(job.whole("a"), np.ones((6, 2)))
    assert job.names() == [["a", "i", "other", "w"]] * 3


def test_text_that_is_elementwise(job, client):
    client.put("a", put_grid(job))
    text = """b = where(a[:, -1] >= 1e+1, -a[:, 0] ** 2, .5j).conj()  # sum(a)
    c = clip(g.astype('float32')[..., n - 1 :: 2, None], 1,
             t[1]) * fftfreq(4)[:, None, None];; a[...] = 0x1f; a[:, 1] //= arange(1, 4, dtype=int)
    c = np.round(c * [0.3, np.pi], 1).astype(np.float32)[:, np.newaxis]
    g = logical_or(b.real == a[:, 0], False)"""
    args = {"g": "a", "n": 2, "t": np.arange(9, 12)}
    job.call("eval", text, **args)
    client.eval(text, **args)
    for name in "abc":
        assert_array_equal(job.whole(name), client.fetch(name), strict=True)


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        ("invalid", ("eval", "a = (a")),
        ("invalid", ("eval", "a = a[:")),
        ("invalid", ("eval", "a += 1j")),
        ("invalid", ("eval", None)),
        ("limit", ("eval", "a = " + "(" * 9000 + "a")),
        ("limit", ("eval", "a = a" + " " * 70_000)),
        ("not_found", ("eval", "a = missing")),
        ("not_found", ("scatter", "add", "missing[0]", "1")),
        ("invalid", ("scatter", "xor", "a[0]", "1")),
        ("invalid", ("scatter", None, "a[0]", "1")),
        ("invalid", ("scatter", "add", "a[0]", Each(["1", "1j", "1"]))),
        ("invalid", ("scatter", "add", "a[0]", Each(["1", "1) + (1", None]))),
        ("invalid", ("scatter", "add", "a[0]", "arange(5)")),
        ("invalid", ("scatter", "add", "a[0.5]", "1")),
        ("invalid", ("scatter", "add", "a[arange(2) > 0]", "1")),
        ("invalid", ("scatter", "add", "a[arange(2), arange(3)]", "1")),
        ("invalid", ("scatter", "add", "a[0, 0, 0, 0]", "1")),
        *[("invalid", ("scatter", "add", target, "1")) for target in ("a[0,,]", "a[", "a[]")],
        ("invalid", ("gather", "not a name", "a[0]")),
        ("invalid", ("gather", None, "a[0]")),
        *[
            ("unsupported", ("scatter", "add", target, "1"))
            for target in ("a", "a[1:]", "a[0, :, 0]", "a[..., 0]", "a.T[0]", "a[0].T")
        ],
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_changes_nothing(job, kind, call):
    grid = put_grid(job)
    job.refusal(kind, *call)
    assert_array_equal(job.whole("a"), grid)
    assert job.names() == [["a"]] * 3


def test_limits_and_flags(job):
    job.call("alloc", "a", integers=(EVEN, 3, 1000), dtype="int32")
    assert "buffer_bytes" in job.refusal("limit", "scatter", "add", "a[0]", "1")
    job.refusal("limit", "scatter", "add", "a[zeros(2**41, int), 0]", "1")
    job.refusal("invalid", "scatter", "add", "a[0, 0]", "2**40")
    job.refusal("invalid", "scatter", "add", "a[0, 0]", "1", flags=1)
    job.refusal("invalid", "scatter", "add", "a[0, 0]", "1", flags=2 | 4)
