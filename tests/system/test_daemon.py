"""cxd as a program: its flags, its socket file, its signals and `cxd -- COMMAND`."""

import contextlib
import os
import resource
import signal
import socket
import subprocess

import pytest

from harness import BIN_DIR, BUILD, START_TIMEOUT, Client, Daemon
from watching import request

CXD = str(BIN_DIR / "cxd")


@pytest.fixture(autouse=True)
def folder(tmp_path_factory, monkeypatch):
    """Where every default path leads."""
    path = tmp_path_factory.mktemp("run")
    assert len(bytes(path)) < 88, "a longer path would send cxd to the system's socket"
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(path))
    monkeypatch.setenv("TMPDIR", str(path))
    return path


def cxd(*words, **options):
    command = [CXD, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=START_TIMEOUT, **options)


def shell(script, **options):
    return cxd("--device", "cpu", "--", "sh", "-c", script, **options)


@contextlib.contextmanager
def serving(*words):
    """A daemon that has said where it listens, and all that it said up to then."""
    with subprocess.Popen([CXD, *map(str, words)], stderr=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while "listening on" not in said and (line := process.stderr.readline()):
                said += line
            yield process, said
        finally:
            process.terminate()


def devices_at(path):
    with Client(path) as client:
        return {device["name"]: device["memory"] for device in client.call("hello")["devices"]}


def test_help_and_version(daemon):
    assert cxd("--version").stdout == f"cxd {daemon.hello['version']}\n"
    helped = cxd("--help")
    assert helped.returncode == 0
    assert helped.stdout.startswith("Usage: cxd")


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        (["--colour"], 2, "--colour"),
        (["--socket"], 2, "--socket"),
        (["--socket", ""], 2, "socket: the value is empty"),
        (["true"], 2, "a command follows --"),
        (["--"], 2, "a command must follow"),
        (["--memory", "8GB"], 2, "'8GB' is not a size"),
        (["--memory", "-1"], 2, "'-1' is not a size"),
        (["--memory", "0"], 2, "'0' is not a size"),
        (["--memory", "99999999999T"], 2, "is not a size"),
        (["--set", "strategy"], 2, "KEY=VALUE"),
        (["--set", "colour=red"], 2, "unknown setting 'colour'"),
        (["--set", "strategy=fast"], 2, "unknown strategy 'fast'"),
        (["--set", "cpu_threads=two"], 2, "cpu_threads: 'two'"),
        (["--set", "user_memory=M"], 2, "user_memory: 'M'"),
        (["--set", "user_arrays=-1"], 2, "user_arrays: '-1'"),
        (["--config", "absent.conf"], 2, "cannot read absent.conf"),
        (["--config", "."], 2, "cannot read ."),
        (["--device", "tpu:0"], 1, "'tpu:0': expected cpu or cuda:N"),
        (["--device", "cpu,cpu"], 1, "listed twice"),
        (["--device", "cuda:0", "--set", "module_dir=."], 1, "cuda.so"),
        (["--device", "cuda:1", "--set", f"module_dir={BUILD}/tests/mock_device"], 1, "cuda:0"),
        (["--device", "tpu:0", "--", "touch", "ran"], 1, "'tpu:0'"),
        (["--socket", "s" * 108], 1, "107 bytes"),
        (["--socket", "absent/socket"], 1, "cannot listen on absent/socket"),
    ],
)
def test_a_wrong_start_says_why_and_leaves_nothing(folder, words, status, complaint):
    ended = cxd(*words, cwd=folder)
    assert (ended.returncode, ended.stdout) == (status, ""), ended.stderr
    assert complaint in ended.stderr
    assert list(folder.iterdir()) == []


def test_by_default_it_takes_every_gpu_then_the_cpu_in_the_runtime_folder(folder):
    with serving("--set", f"module_dir={BUILD}/tests/mock_device") as (_, said):
        assert list(devices_at(folder / "cxd.sock")) == ["cuda:0", "cpu"]
    assert "device cuda:0" in said
    assert "device cpu" in said


def test_it_says_why_a_back_end_did_not_load_only_where_its_gpu_is(folder):
    (folder / "cuda.so").write_text("not a module")
    with serving("--set", f"module_dir={folder}") as (_, said):
        assert list(devices_at(folder / "cxd.sock")) == ["cpu"]
    assert (f"no cuda devices: {folder}/cuda.so" in said) == os.path.exists("/dev/nvidiactl")
    assert said.count("found no GPU") == 1


def test_flags_override_the_configuration_file(folder):
    config = folder / "cxd.conf"
    config.write_text(f"# A comment\nsocket = {folder}/own\n  device = cpu\nmemory = 1G\n")
    with serving("--memory", "3m", "--config", config):
        assert devices_at(folder / "own") == {"cpu": 3 << 20}


@pytest.mark.parametrize(
    ("line", "complaint"),
    [("memory = lots", "memory: 'lots'"), ("size = 1", "unknown setting"), ("memory", "expected")],
)
def test_a_wrong_line_of_the_configuration_is_named(folder, line, complaint):
    config = folder / "cxd.conf"
    config.write_text(f"device = cpu\n\n{line}\ncolour = red\n")
    ended = cxd("--config", config)
    assert ended.returncode == 2
    assert f"{config}, line 3: {complaint}" in ended.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly_with_clients_connected(folder, number):
    with serving("--device", "cpu") as (process, _), Client(folder / "cxd.sock") as client:
        client.eval("a = arange(9); _b = a")
        process.send_signal(number)
        assert process.wait(START_TIMEOUT) == 0
    assert list(folder.iterdir()) == []


def test_a_client_that_does_not_read_cannot_keep_it_from_stopping():
    with Daemon() as daemon, daemon.connect() as deaf:
        deaf.sock.sendall(request(1, "fetch", expr="arange(1000000)") * 3)
        assert deaf.sock.recv(1) == b"\x94"
        os.kill(daemon.pid, signal.SIGTERM)
        assert daemon.process.wait(START_TIMEOUT) == 0


def test_a_dead_socket_is_replaced_and_a_live_one_is_not(folder):
    path = folder / "cxd.sock"
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(str(path))
    with serving("--device", "cpu", "--memory", "5M"):
        second = cxd("--device", "cpu")
        assert second.returncode == 1
        assert "another daemon is listening" in second.stderr
        assert devices_at(path) == {"cpu": 5 << 20}


def test_a_file_that_is_no_socket_is_kept(folder):
    (folder / "cxd.sock").write_text("precious")
    assert "not a socket" in cxd("--device", "cpu").stderr
    assert (folder / "cxd.sock").read_text() == "precious"


def test_it_does_not_remove_a_socket_that_has_replaced_its_own(folder):
    with serving("--device", "cpu") as (first, _):
        (folder / "cxd.sock").unlink()
        with serving("--device", "cpu"):
            first.terminate()
            assert first.wait(START_TIMEOUT) == 0
            assert list(devices_at(folder / "cxd.sock")) == ["cpu"]


@pytest.mark.parametrize(
    ("script", "status"),
    [("true", 0), ("exit 7", 7), ("kill -KILL $$", 137), ("kill -PIPE $$", 141)],
)
def test_it_exits_with_the_commands_status(folder, script, status):
    assert shell(script).returncode == status
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(("name", "status"), [("./absent", 127), ("./", 126)])
def test_a_command_that_cannot_run(folder, name, status):
    ended = cxd("--device", "cpu", "--", name, cwd=folder)
    assert ended.returncode == status
    assert f"cannot run {name}" in ended.stderr
    assert list(folder.iterdir()) == []


def test_the_command_inherits_streams_and_limits_but_no_descriptor():
    def lower_limit():
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
        )

    ended = shell(
        "cat; ulimit -n; ls /proc/$$/fd; echo oh >&2", input="in\n", preexec_fn=lower_limit
    )
    assert ended.stdout.split() == ["in", "200", "0", "1", "2"]
    assert ended.stderr.endswith("oh\n")


@pytest.mark.parametrize("size", [None, "1"])
def test_the_daemon_sizes_its_own_pool_of_workers_and_not_the_commands(size):
    environment = {key: value for key, value in os.environ.items() if key != "UV_THREADPOOL_SIZE"}
    environment |= {"UV_THREADPOOL_SIZE": size} if size else {}
    ended = shell('echo "${UV_THREADPOOL_SIZE-None}" /proc/$PPID/task/*', env=environment)
    inherited, *threads = ended.stdout.split()
    assert inherited == str(size)
    assert len(threads) > 14


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1"])
def test_the_command_has_a_private_socket_and_gets_our_signals(folder, name):
    script = f'trap "exit 9" {name}; echo "$CXD_SOCKET"; while sleep 0.01; do :; done'
    command = [CXD, "--device", "cpu", "--", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            path = process.stdout.readline().strip()
            assert os.stat(os.path.dirname(path)).st_mode & 0o777 == 0o700
            assert list(devices_at(path)) == ["cpu"]
        finally:
            process.send_signal(signal.Signals[f"SIG{name}"])
        assert process.wait(START_TIMEOUT) == 9
    assert list(folder.iterdir()) == []
