"""The Python package among signals, threads and forks, and with a daemon of its own."""

import concurrent.futures
import os
import signal
import threading
import time

import numpy as np
import pytest

from harness import BIN_DIR, MOCK_FLAGS, Daemon
from mocking import holding
from package import cxclient, run_python, start_python
from watching import await_value

CXD = BIN_DIR / "cxd"


@pytest.fixture
def held(control):
    """A client of a daemon whose device a test can hold, and a look at that device's queue."""
    with (
        Daemon(*MOCK_FLAGS) as daemon,
        daemon.connect() as observer,
        cxclient.connect(daemon.socket) as cx,
    ):
        yield cx, lambda: observer.device_status()["queued"]


def interrupt_when(look):
    """Python runs in this thread only if the wait has released the GIL."""

    def interrupt():
        await_value(look, True)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt).start()


ENDLESS = "sum(cos(x[:, None] * x))"


@pytest.mark.parametrize(
    "code",
    [
        "cx.fetch(ENDLESS)",
        "cx.eval('a += ' + ENDLESS)",
        "float(np.sum(np.cos(x[:, None] * x)))",
        "a[...] = np.sum(np.cos(x[:, None] * x))",
        "with cx.batch(): cx.eval('a += ' + ENDLESS); a += 1",
    ],
)
def test_ctrl_c_cancels_and_changes_nothing(client, daemon, code):
    with cxclient.connect(daemon.socket) as cx:
        x, a = cx.put("x", np.arange(1e6)), cx.put("a", 1.0)
        kept = cx.asarray(2.0)
        interrupt_when(lambda: any("cos" in job["text"] and job["done"] for job in cx.jobs()))
        # If a string's exec is interrupted, Python exits as if nothing had caught that.
        with pytest.raises(KeyboardInterrupt):
            exec(compile(code, "case", "exec"), globals(), {"cx": cx, "x": x, "a": a})
        assert (a + kept, cx.jobs()) == (3, [])


def test_a_job_is_cancelled_while_its_thread_waits(client, daemon):
    with cxclient.connect(daemon.socket) as cx, concurrent.futures.ThreadPoolExecutor(1) as pool:
        cx.put("x", np.arange(1e6))
        result = pool.submit(cx.fetch, ENDLESS)
        await_value(lambda: [job["text"] for job in cx.jobs()], [ENDLESS])
        assert cx.cancel(cx.jobs()[0]["id"])
        assert isinstance(result.exception(), cxclient.AbortedError)


def test_ctrl_c_ends_a_batch_whose_socket_is_full(held, control):
    cx, _ = held
    a, sent = cx.alloc("a", 1000, int), []

    def is_stuck():
        before = len(sent)
        time.sleep(0.1)
        return 0 < before == len(sent)

    def flood():
        with cx.batch():
            while True:
                sent.append(1)
                cx.eval("a += v", v=np.ones(1000, int))

    with holding(control):
        interrupt_when(is_stuck)
        with pytest.raises(KeyboardInterrupt):
            flood()
    assert len(set(a)) == 1
    assert a[0] < len(sent) - 1


def test_a_signal_handler_cannot_enter_a_call_in_progress(held, control):
    cx, queued = held
    before = signal.signal(signal.SIGINT, lambda *_: cx.sync())
    try:
        with holding(control):
            interrupt_when(lambda: queued() > 0)
            with pytest.raises(RuntimeError, match="signal handler"):
                cx.fetch("arange(3)")
    finally:
        signal.signal(signal.SIGINT, before)
    assert cx.fetch("1 + 1") == 2


def test_threads_share_a_client(client, daemon):
    with cxclient.connect(daemon.socket) as cx:
        total = cx.alloc("total", 4, int)

        def work(n):
            total.at[[n % 4]].add(1)
            return cx.fetch("(arange(size) * 0 + n)", size=n * 500 + 1, n=n)[-1]

        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            assert list(pool.map(work, range(60))) == list(range(60))
        assert list(total) == [15] * 4


def test_a_forked_child_has_a_connection_of_its_own_and_leaves_the_daemon_alone():
    code = """
with cxclient.private(device="cpu") as cx:
    a, own = cx.alloc("a", 2, int), cx.put("_own", 1)
    with cx.batch():
        a.at[[0]].add(1)
        if os.fork() == 0:
            a.at[[1]].add(1)
            sys.exit("_own" in cx)
        print(os.wait()[1])
    print(a[:], own[()])
"""
    assert run_python(code, socket="") == "0\n[1 1] 1\n"


def test_writes_wait_again_after_a_batch_that_could_not_connect(daemon, tmp_path):
    code = """
path = os.environ["CXD_SOCKET"]
cx = cxclient.connect()
if os.fork():
    sys.exit(os.wait()[1] != 0)
os.rename(path, path + ".away")
try:
    with cx.batch():
        pass
except ConnectionError:
    os.rename(path + ".away", path)
print(cx.scatter("add", "a[i]", "1", a=cx.alloc("_a", 1), i=[0]))
"""
    (tmp_path / "socket").symlink_to(daemon.socket)
    assert run_python(code, str(tmp_path / "socket")) == "batch\n"


def test_private_takes_settings_and_leaves_nothing(tmp_path):
    settings = {"program": CXD, "device": "cpu", "memory": "8M", "state_dir": tmp_path}
    with cxclient.private(**settings) as cx:
        assert cx.hello()["devices"][0]["memory"] == 8 << 20
        cx.put("a", [1, 2], durable=True)
    assert not os.path.exists(os.path.dirname(cx.socket))
    with cxclient.private(**settings) as cx:
        assert list(cx["a"]) == [1, 2]


def test_private_says_why_there_is_no_daemon(monkeypatch, tmp_path):
    with pytest.raises(ConnectionError, match=r"did not start.*'colour'"):
        cxclient.private(program=CXD, colour="red").__enter__()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="install cxd"):
        cxclient.private().__enter__()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize(
    "work", ["input()", f"cx.fetch('{ENDLESS}')", f"cx.eval('x += {ENDLESS}')"]
)
def test_a_private_daemon_ends_with_its_program(work, ending):
    code = f"""
with cxclient.private(device='cpu') as cx:
    cx.eval('x = arange(1e6)')
    print(cx.socket)
    {work}"""
    with start_python(code, socket="") as process:
        socket = process.stdout.readline().strip()
        with cxclient.connect(socket) as cx:
            await_value(lambda: len(cx.jobs()), int(work != "input()"))
        process.send_signal(ending)
    await_value(lambda: os.path.exists(os.path.dirname(socket)), False)
