"""Runs the examples of the README and the manual, each among files and arrays such as it names."""

import os
import re
import shutil
import sys
import textwrap

import numpy as np
import pytest

from harness import BUILD, DEVICE, ROOT, WITH_SLABS, Daemon
from manual import PAGES, anchors_in, examples_in
from programs import PYTHON_VARIABLES, SANITIZER, run_program

pytestmark = pytest.mark.skipif(
    bool(SANITIZER) or DEVICE != "cpu", reason="one run, on the plain build's CPU, is enough"
)

EXAMPLES = [example for page in PAGES for example in examples_in(page)]

# A shell example that matches one of these is only parsed.
NOT_RUN = {
    r"\./run |\bpip install": "builds, installs or measures the project",
    r"\b(sudo|systemctl|journalctl)\b": "changes or reads the machine's services",
    r"\b(mpirun|srun)\b": "starts a job on a cluster",
}

FILES = {
    "kspace.npy": np.ones((8, 5), "c8"),
    "y.npy": np.arange(5),
    "x.npy": np.arange(5),
    "weights.npy": np.ones(5),
    "capture.bin": np.ones(4, "c8"),
    "camera.out": np.zeros((10, 480, 640), ">u2"),
    "hits.raw": np.arange(3, dtype="i4"),
}
ARRAYS = {
    "c-api.md": "i = arange(3); v = ones(3)",
    "expressions.md": "a = arange(6).reshape(2, 3) * (1 + 1j)",
    "files.md": "bins = zeros(4); grid = ones((2, 8, 8), complex)",
    "scatter.md": "grid = zeros((8, 5, 5), complex); d = ones((8, 5)); psi = grid; i = arange(3)",
}

# What stands around C that is not a whole program.
FRAME = """#include <stdio.h>
#include <cxclient.h>
int main(void) {
    int64_t count = 2, length = 2;
    size_t bytes = 32;
    cx_array result, one = {"int64", 0, NULL, &count, sizeof count}, indices[] = {one, one};
    FILE *file = fopen("/dev/zero", "r");
    cx_connection *cx;
    if (cx_connect(NULL, &cx))
        return 1;
    {%s}
    return cx_close(cx);
}
"""
MPI_FRAME = """#include <cxmpi.h>
int main(void) {
    int64_t first, rows;
    cx_connection *cx;
    cx_mpi *group;
    MPI_Init(NULL, NULL);
    if (cx_connect(NULL, &cx) || cx_mpi_open(MPI_COMM_WORLD, cx, NULL, &group) ||
        cx_mpi_alloc(group, "grid", 2, (int64_t[]){4, 8}, CX_MPI_EVEN, NULL, 0))
        return 1;
    {%s}
    if (*cx_mpi_error(group))
        return 1;
    cx_mpi_close(group);
    return cx_close(cx) || MPI_Finalize();
}
"""


def examples(*languages):
    chosen = [example for example in EXAMPLES if example.language in languages]
    assert chosen
    return pytest.mark.parametrize("example", chosen, ids=[example.place for example in chosen])


@pytest.fixture(scope="module")
def daemon():
    with Daemon(*WITH_SLABS) as running:
        yield running


@pytest.fixture
def run(example, client, daemon, tmp_path):
    """Runs a command in a folder that looks like the checkout, and returns its output."""
    for name, target in (("client", ROOT / "client"), ("build", BUILD)):
        (tmp_path / name).symlink_to(target)
    for name, array in FILES.items():
        if name in example.code and name.endswith(".npy"):
            np.save(tmp_path / name, array)
        elif name in example.code:
            array.tofile(tmp_path / name)
    if statements := ARRAYS.get(example.place.split(":")[0]):
        client.eval(statements)

    def run_there(*words):
        done = run_program(*words, socket=daemon.socket, cwd=tmp_path, variables=PYTHON_VARIABLES)
        return done.stdout.decode()

    return run_there


def test_every_example_is_in_a_known_language():
    assert {example.language for example in EXAMPLES} <= {"", "ini", "sh", "console", "python", "c"}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_in(target), f"{path}#{anchor}"


def test_the_list_of_functions_is_the_daemons(client):
    """With CXD_TEST_REWRITE=1, this writes the list."""
    groups = {}
    for row in client.call("functions"):
        for group, holds in [
            (row["family"], row["is_function"]),
            ("also methods", row["is_method"]),
            ("also attributes", row["is_attribute"]),
        ]:
            groups.setdefault(group, set()).update([row["name"]] * holds)
    lines = [
        textwrap.fill(
            f"- **{group.removeprefix('also ')}**: `{' '.join(sorted(groups[group]))}`",
            104,
            subsequent_indent="  ",
        )
        for group in sorted(groups, key=lambda group: group.startswith("also"))
    ]
    page = ROOT / "docs/expressions.md"
    pattern = r"(?s)(?<=<!-- functions -->\n).*(?=<!-- end -->)"
    expected = re.sub(pattern, "\n".join(lines) + "\n", page.read_text())
    if os.environ.get("CXD_TEST_REWRITE"):
        page.write_text(expected)
    assert page.read_text() == expected, "run this test with CXD_TEST_REWRITE=1"


@examples("sh")
def test_shell(example, run, tmp_path):
    run("bash", "-n", "-c", example.code)
    if any(re.search(pattern, example.code) for pattern in NOT_RUN):
        return
    if "first.c" in example.code:
        (tmp_path / "first.c").write_text(EXAMPLES[EXAMPLES.index(example) - 1].code)
    run("bash", "-e", "-o", "pipefail", "-c", example.code)


@examples("console")
def test_console(example, run):
    for command, output in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", example.code, re.M):
        assert run("sh", "-c", command) == output


@examples("python")
def test_python(example, run):
    if "cxclient" in example.code and not (BUILD / "python").exists():
        pytest.skip("the build found no headers of Python")
    assert run(sys.executable, "-c", example.code).splitlines() == example.promised_output()


@examples("c")
def test_c(example, run, client, tmp_path):
    uses_mpi = "cx_mpi" in example.code
    if uses_mpi and not (shutil.which("mpicc") and (BUILD / "lib/libcxmpi.so").exists()):
        pytest.skip("the build found no MPI")
    is_whole = "int main(" in example.code
    frame = "%s" if is_whole else MPI_FRAME if uses_mpi else FRAME
    (tmp_path / "example.c").write_text(frame % example.code)
    if frame == FRAME:
        client.call("alloc", name="grid", shape=[4])
    command = ["mpicc" if uses_mpi else "cc", "example.c", "-Werror", "-Iclient/include"]
    command += ["-Iclient/mpi/include"] * uses_mpi
    libraries = ["-lcxmpi"] * uses_mpi + ["-lcxclient"]
    run(*command, "-Lbuild/lib", *libraries, f"-Wl,-rpath,{BUILD / 'lib'}")
    refusals = client.call("status")["errors"]
    assert run("./a.out").splitlines() == example.promised_output()
    if not uses_mpi:  # libcxmpi expects some of its own requests to be refused
        assert client.call("status")["errors"] == refusals
