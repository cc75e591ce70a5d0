"""The published suite of the Array API standard, on our dtypes, with no copy to the host.

array_api_failures.txt lists what fails, and why. CXD_TEST_API_EXAMPLES sets each test's examples.
"""

import json
import os
import sys
from pathlib import Path

import pytest

from harness import DEVICE
from programs import PYTHON_VARIABLES, SANITIZER, run_program

FAILURES = Path(__file__).with_name("array_api_failures.txt")
VARIABLES = {
    "ARRAY_API_TESTS_MODULE": "exec('import cxclient; xp = cxclient.connect().xp')",
    "ARRAY_API_TESTS_SKIP_DTYPES": "int8,int16,uint8,uint16,uint32,uint64",
    "ARRAY_API_TESTS_XFAIL_MARK": "skip",  # or Hypothesis would spend a minute shrinking them
    "PYTHONDONTWRITEBYTECODE": "1",
}


@pytest.mark.skipif(bool(SANITIZER) or DEVICE != "cpu", reason="one run, on the CPU, is enough")
def test_the_suite(data_dir, daemon, tmp_path):
    suite, report = data_dir / "array-api-tests", tmp_path / "report.json"
    words = [suite / "array_api_tests", "--disable-extension", "linalg", "--xfails-file", FAILURES]
    words += ["--derandomize", "--disable-deadline", "-W", "error::cxclient.HostCopyWarning"]
    words += ["--max-examples", os.environ.get("CXD_TEST_API_EXAMPLES", "5")]
    words += ["-q", "-p", "no:cacheprovider", "--json-report", f"--json-report-file={report}"]
    variables = PYTHON_VARIABLES | VARIABLES
    run_program(
        sys.executable,
        "-m",
        "pytest",
        *words,
        socket=daemon.socket,
        cwd=tmp_path,
        variables=variables,
    )
    counts = json.loads(report.read_text())["summary"]
    failing = sum(line.startswith("array_api_tests") for line in FAILURES.read_text().splitlines())
    assert counts["passed"] >= 0.95 * (counts["passed"] + failing) > 1000
