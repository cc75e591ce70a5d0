"""Scatters on a device whose memory is nearly full."""

import numpy as np
import pytest

from forcing import Forced
from harness import Daemon, Refused
from scatter_data import exact_scatter, rounded_scatter
from storages import PLAIN, assert_same_bits

MEMORY = 16 << 20  # so low that the gaps between arrays do not count
COUNT = 200_000
RESIDENT = {"i": PLAIN, "v": PLAIN}


@pytest.fixture(scope="module")
def small_daemon():
    with Daemon("--memory", "16M") as daemon:
        yield daemon


@pytest.fixture
def cramped(small_daemon):
    with small_daemon.connect() as client:
        yield Forced(client)
        client.free_all()


def fill_memory(client, spare):
    """Leaves `spare` bytes to all but the arrays."""
    arrays = sum(entry["bytes"] for entry in client.call("list"))
    client.call("alloc", name="ballast", shape=[MEMORY - arrays - spare], dtype="bool")


@pytest.mark.parametrize("op", ["set", "add", "mul", "max"])
def test_a_scatter_is_right_with_less_scratch_than_its_keys_would_take(cramped, op):
    scatter = exact_scatter(op, "complex128", COUNT, 300_000, resident=RESIDENT)
    scatter.load(cramped.client)
    fill_memory(cramped.client, spare=3 * COUNT)
    for _ in range(2):
        cramped.check_again(scatter)
    assert cramped.client.device_status()["bytes_used"] <= MEMORY


@pytest.mark.parametrize("op", ["set", "mul"])
def test_a_scatter_in_slices_checks_every_index_first(cramped, op):
    scatter = exact_scatter(op, "complex128", COUNT, 300_000, resident=RESIDENT)
    scatter.args["i"][-1] = 300_000
    scatter.load(cramped.client)
    fill_memory(cramped.client, spare=3 * COUNT)
    assert str(COUNT - 1) in cramped.check_refused(scatter, "bounds")


def test_values_that_alias_the_target_and_cannot_be_copied_are_refused(cramped):
    scatter = exact_scatter("add", "complex128", COUNT, COUNT, values="a", resident=RESIDENT)
    scatter.load(cramped.client)
    fill_memory(cramped.client, spare=3 * COUNT)
    cramped.check_refused(scatter, "no_memory")


def test_reproducible_gives_the_same_bits_or_no_memory(cramped):
    scatter = rounded_scatter("add", "complex128", COUNT, 1000, "zipf", reproducible=True)
    scatter.resident = RESIDENT
    roomy = cramped.run(scatter)
    scatter.load(cramped.client)
    fill_memory(cramped.client, spare=3 * COUNT)
    try:
        scatter.send(cramped.client)
    except Refused:
        cramped.check_refused(scatter, "no_memory")
    else:
        assert_same_bits(scatter.read(cramped.client), roomy)


def test_plans_are_given_up_for_an_array(cramped):
    scatter = exact_scatter("set", "complex128", COUNT, COUNT, resident=RESIDENT)
    scatter.load(cramped.client)
    for _ in range(2):
        cramped.check_again(scatter)
    plan_bytes = cramped.client.device_status()["plan_bytes"]
    assert plan_bytes > 0
    fill_memory(cramped.client, spare=plan_bytes // 2)
    assert cramped.client.device_status()["plan_bytes"] == 0
    cramped.client.call("free", name="ballast")
    scatter.args["v"] = np.conj(scatter.args["v"])
    cramped.client.put("v", scatter.args["v"])
    cramped.check_again(scatter)
