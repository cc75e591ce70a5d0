"""Runs the programs of tests/client, which test libcxclient from C and C++."""

import sys

import pytest

from harness import BIN_DIR, BUILD, ROOT, WITH_SLABS, Daemon
from programs import PYTHON_VARIABLES, SANITIZER, run_program

PROGRAMS = BUILD / "tests"


@pytest.mark.usefixtures("client")
@pytest.mark.parametrize("spin", ["", "0"])
def test_requests(daemon, spin):
    run_program(PROGRAMS / "client_requests", socket=daemon.socket, variables={"CXD_SPIN_US": spin})


def test_transfers():
    with Daemon("--set", "user_memory=100M") as daemon:
        run_program(PROGRAMS / "client_transfers", socket=daemon.socket)


def test_a_daemon_that_stops_or_dies(daemon):
    socket = daemon.folder / "mortal"
    run_program(PROGRAMS / "client_loss", BIN_DIR / "cxd", socket, socket=socket)


def test_dlpack_and_cancelled_waits():
    with Daemon("--device", "cpu", *WITH_SLABS) as daemon:
        run_program(PROGRAMS / "client_dlpack", socket=daemon.socket)
        run_program(PROGRAMS / "client_cancel", daemon.pid, socket=daemon.socket)


@pytest.mark.skipif(not SANITIZER, reason="without sanitizers, these tests run directly")
@pytest.mark.parametrize(
    "topic", ["export", "python", "python_arrays", "python_fuse", "python_processes"]
)
def test_the_python_package_under_the_sanitizers(topic):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"test_{topic}.py"]
    done = run_program(*command, socket="", variables=PYTHON_VARIABLES, cwd=ROOT / "tests/system")
    assert b"runs within" not in done.stdout


def test_from_cpp(daemon):
    if not (PROGRAMS / "client_from_cpp").exists():
        pytest.skip("the build found no C++ compiler")
    assert run_program(PROGRAMS / "client_from_cpp", socket=daemon.socket).stdout == b"1 2\n2 4\n"


def test_from_fortran(daemon):
    if not (PROGRAMS / "client_from_fortran").exists():
        pytest.skip("the build found no Fortran compiler")
    done = run_program(PROGRAMS / "client_from_fortran", socket=daemon.socket)
    assert done.stdout == b"1 0 1 2 0 2 4\n"
