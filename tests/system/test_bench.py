"""The benchmarks' array groups at a small size, and the pages made from a run. Nothing is timed."""

import json
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from harness import ROOT
from programs import PYTHON_VARIABLES, run_program

BENCH = ROOT / "tests/bench"


def bench(*words, status=0, **variables):
    command = [sys.executable, BENCH / "bench.py", *words]
    return run_program(*command, socket="", status=status, variables=PYTHON_VARIABLES | variables)


def test_a_scatter_row_is_timed_without_a_plan_and_with_one(tmp_path):
    saved = tmp_path / "run.json"
    bench("--device", "cpu", "--groups", "grid", "--no-peers", "--json", saved)
    rows = json.loads(saved.read_text())["rows"]
    uses = [row["cxd"]["auto"] for row in rows]
    assert {(use["first"]["planned"], use["repeated"]["planned"]) for use in uses} == {(0, 1)}


def test_every_array_row_is_right_and_reaches_the_tables(tmp_path):
    saved = tmp_path / "run.json"
    groups = "elementwise,convert,order,sums,long"
    bench("--device", "cpu", "--groups", groups, "--power", 12, "--json", saved)
    rows = json.loads(saved.read_text())["arrays"]
    assert {row["group"] for row in rows} == {"copy", *groups.split(",")}
    assert all(row["ms"] and row["share"] for row in rows)
    assert {name for row in rows for name, t in row["peers"].items() if t["ms"]} == {
        "numpy",
        "numexpr",
    }
    page = bench("--markdown", saved).stdout.decode()
    table = [line for line in page.splitlines() if line.startswith("| ")]
    for row, line in zip(rows, table[1:], strict=True):
        assert f"| {row['ms']:.3f} |" in line


def test_every_job_is_right_in_every_form(tmp_path):
    saved = tmp_path / "run.json"
    words = ["--device", "cpu", "--groups", "jobs", "--shrink", 16, "--no-peers", "--json", saved]
    bench(*words, "--jobs", "sense-192,split-128,clean,gate-2-middle,correlator")
    rows = json.loads(saved.read_text())["jobs"]
    assert [list(row["cxd"]) for row in rows] == [["text", "fused", "plain"]] * 5


def test_every_nufft_row_is_within_its_tolerance(tmp_path):
    saved = tmp_path / "run.json"
    words = ["--device", "cpu", "--groups", "nufft", "--shrink", 16, "--no-peers", "--json", saved]
    bench(*words, CXD_TEST_DATA="")
    rows = json.loads(saved.read_text())["nufft"]
    assert [0 < row["cxd"]["error"] < row["eps"] for row in rows] == [True] * 8


def test_a_row_with_the_wrong_checksums_fails_alone(tmp_path):
    facts = {"nx": 64, "ny": 64, "nz": 64, "checksums": [[554.6, 484.5]] * 6}
    (tmp_path / "npb").mkdir()
    (tmp_path / "npb/ft_checksums.json").write_text(json.dumps({"classes": {"S": facts}}))
    words = ["--device", "cpu", "--groups", "long,nas-ft", "--power", 10, "--ft-class", "S"]
    saved = tmp_path / "run.json"
    bench(*words, "--no-peers", "--json", saved, status=1, CXD_TEST_DATA=str(tmp_path))
    for row in json.loads(saved.read_text())["arrays"]:
        assert ("checksums differ" in row["error"]) == (row["group"] == "nas-ft") == (not row["ms"])


def test_the_check_sees_one_wrong_element(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    from arrays.operands import Operands
    from arrays.works import Storage, Work

    operands = Operands(Work("elementwise", "", "a*b", Storage("complex128")), 10)
    result = (operands.make("a", np.array) * operands.make("b", np.array))[operands.samples]
    operands.check(result)
    result[-1] *= 1 + 1e-12
    with pytest.raises(ValueError, match="1 of 4098"):
        operands.check(result)


def test_the_chart_draws_each_ratio_on_a_logarithmic_axis(tmp_path):
    pattern = {"name": "hot", "distribution": "uniform", "shape": [256]}
    uses = {"first": 4.0, "repeated": 0.25}
    row = {
        "case": {"group": "main", "op": "add", "dtype": "complex128", "pattern": pattern},
        "cxd": {
            "auto": {
                use: {"ms": ms, "strategy": "table", "planned": False} for use, ms in uses.items()
            }
        },
        "errors": {},
        "peers": {"torch": {"ms": 2.0}, "jax": {"ms": 0.1, "capped": True}},
    }
    saved = tmp_path / "run.json"
    saved.write_text(json.dumps({"device": "cuda:0", "model": "a GPU", "rows": [row]}))
    page = bench("--markdown", saved).stdout.decode()
    assert "| hot | 4.000 | 0.50 | table | 0.250 | 8.00 | table | 2.000 | >0.100 |" in page

    shapes = list(ElementTree.fromstring(bench("--chart", saved).stdout))
    ticks = {shape.text: float(shape.get("x")) for shape in shapes}
    ends = [
        (float(bar.get("x")), float(bar.get("x")) + float(bar.get("width"))) for bar in shapes[-2:]
    ]
    assert ends == [(ticks["0.5×"], ticks["1×"]), (ticks["1×"], ticks["8×"])]


def test_the_pickers_sweep_times_each_strategy_that_can_serve(tmp_path):
    saved = tmp_path / "run.json"
    bench("--device", "cpu", "--groups", "picker", "--power", 10, "--json", saved)
    points = json.loads(saved.read_text())["picker"]
    assert {point["op"] for point in points} == {"add", "set"}
    for point in points:
        assert {"auto", "sorted", *point["picked"]} <= point["ms"].keys()
