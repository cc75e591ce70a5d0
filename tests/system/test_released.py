"""What worked with an earlier release still works. The folders of tests/released never change."""

import json

import pytest

from harness import BUILD, ROOT
from programs import run_program
from surface import LISTINGS, fresh_daemon, read_lines, replay

RELEASES = sorted(path.parent for path in ROOT.glob("tests/released/*/requests.jsonl"))
FROZEN = sorted(ROOT.glob("tests/released/*/*.txt"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def less_new_keys(today, then):
    if isinstance(today, dict) and isinstance(then, dict):
        return {key: less_new_keys(today[key], then[key]) for key in today if key in then}
    if isinstance(today, list) and isinstance(then, list) and len(today) == len(then):
        return list(map(less_new_keys, today, then))
    return today


@each_release
def test_requests_get_their_replies(release):
    requests = read_lines(release / "requests.jsonl")
    replies = read_lines(release / "replies.jsonl")
    for request, today, then in zip(requests, replay(release), replies, strict=True):
        assert less_new_keys(today, then) == then, request


@each_release
def test_hello_offers_no_less(release, daemon):
    today, then = daemon.hello, json.loads((release / "hello.json").read_text())
    assert today["protocol"] >= then["protocol"]
    for key, limit in then["limits"].items():
        assert today["limits"][key] >= limit, key
    for name, fields in then["methods"].items():
        required, optional = (set(today["methods"][name][key]) for key in ("required", "optional"))
        assert required <= set(fields["required"]), name
        assert required | optional >= {*fields["required"], *fields["optional"]}, name


@pytest.mark.parametrize("listing", FROZEN, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_no_name_is_gone(listing):
    product, list_lines = LISTINGS[listing.name]
    if not (BUILD / product).exists():
        pytest.skip(f"the build has no {product}")
    assert set(listing.read_text().splitlines()) - set(list_lines()) == set()


@each_release
@pytest.mark.parametrize("header", ["own", "current"])
def test_the_c_program(release, header):
    with fresh_daemon() as daemon:
        run_program(BUILD / "tests" / f"released_{release.name}_{header}", socket=daemon.socket)
