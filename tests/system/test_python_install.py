"""pip installs the package outside the checkout, and the README's example then runs."""

import re
import shutil
import sys

import pytest

from harness import BIN_DIR, DEVICE, ROOT
from manual import examples_in
from programs import SANITIZER, run_program

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        bool(SANITIZER) or DEVICE != "cpu", reason="one run, on the plain build's CPU, is enough"
    ),
]

PIP = ["-m", "pip", "--disable-pip-version-check", "--no-cache-dir", "--quiet"]
RUNTIMES = {f"lib{name}" for name in "c m mvec dl rt pthread resolv gcc_s stdc++".split()}


QUICKLY = ["-Ccmake.define.CXD_CUDA=OFF", "-Ccmake.define.CXD_HIP=OFF", "-Ccmake.build-type=None"]


def run(*words, cwd, status=0, **variables):
    """With no cxd on PATH."""
    variables = {"PYTHONPATH": "", "PATH": "/usr/bin:/bin"} | variables
    done = run_program(*words, socket="", cwd=cwd, status=status, variables=variables)
    return done.stderr if status else done.stdout.decode()


@pytest.fixture
def repository(tmp_path):
    """The working tree as a repository, whether or not its changes are committed."""
    folder = tmp_path / "cxd"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "build", "tests"))
    run("git", "init", "--quiet", cwd=folder)
    run("git", "add", ".", cwd=folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@cxd.invalid"]
    run("git", *identity, "commit", "--quiet", "--no-gpg-sign", "--message=All", cwd=folder)
    return folder


def install(folder, *requirement, **variables):
    """Returns the package's folder."""
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run("venv/bin/python", *PIP, "install", "--no-compile", *requirement, cwd=folder, **variables)
    (package,) = folder.glob("venv/lib/*/site-packages/cxclient")
    assert (package / "py.typed").exists()
    return package


def check_the_readme(folder, **variables):
    example = next(each for each in examples_in(ROOT / "README.md") if each.language == "python")
    output = run("venv/bin/python", "-c", example.code, cwd=folder, **variables)
    assert output.splitlines() == example.promised_output()


def licence_of(package):
    (metadata,) = package.parent.glob("cxclient-*.dist-info/METADATA")
    return re.search("^License-Expression: (.*)", metadata.read_text(), re.M)[1]


def test_a_wheel_carries_the_daemon_and_its_libraries(tmp_path, repository):
    run(
        sys.executable,
        *PIP,
        "wheel",
        "--no-deps",
        *QUICKLY,
        f"git+{repository.as_uri()}",
        cwd=tmp_path,
    )
    shutil.rmtree(repository)
    package = install(tmp_path, *tmp_path.glob("cxclient-*-cp310-abi3-*.whl"))
    check_the_readme(tmp_path)
    assert run("venv/bin/cxd", "--", "venv/bin/cxctl", "fetch", "6 * 7", cwd=tmp_path) == "42\n"

    files = [*package.glob("bin/*"), *package.glob("lib/cxd/*"), package / "_native.abi3.so"]
    found = re.findall(r"(\S+)\.so\S* => (\S+)", run("ldd", *files, cwd=tmp_path))
    assert {name for name, path in found if not path.startswith(str(package))} <= RUNTIMES
    assert list(package.glob("lib/libblis.so.*"))
    assert "GPL-2.0-or-later" in licence_of(package)
    (terms,) = package.parent.glob("cxclient-*.dist-info/licenses/libraries")
    for library in package.glob("lib/*.so*"):
        assert "libcxclient" in library.name or (terms / f"{library.name}.txt").read_text()


def test_the_client_alone_needs_only_the_c_library(tmp_path, repository):
    package = install(tmp_path, *QUICKLY, f"git+{repository.as_uri()}", CXD_CLIENT_ONLY="1")
    check_the_readme(tmp_path, PATH=f"{BIN_DIR}:/usr/bin:/bin")
    assert (licence_of(package), list(tmp_path.glob("venv/bin/cx*"))) == ("MIT", [])
    linked = run("readelf", "-d", package / "_native.abi3.so", cwd=tmp_path)
    assert {"libc"} <= set(re.findall(r"NEEDED.*\[(lib.*?)\.so", linked)) <= RUNTIMES


def test_a_build_that_lacks_a_package_names_the_command(tmp_path):
    (tmp_path / "fftw3.h").write_text("#error as if it were not there\n")
    said = run(
        "cmake",
        "-DSKBUILD=2",
        f"-DPython_EXECUTABLE={sys.executable}",
        "-S",
        ROOT,
        "-B",
        "build",
        cwd=tmp_path,
        status=1,
        CPATH=str(tmp_path),
    )
    assert "sudo apt-get satisfy 'libfftw3-dev'" in said
