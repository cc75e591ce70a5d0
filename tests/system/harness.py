"""Starts the real daemon and talks to it in plain msgpack-RPC.

CXD_BUILD           the build folder (default: build)
CXD_TEST_DEVICE     the device under test (default: cpu)
CXD_TEST_SETTINGS   KEY=VALUE settings for every daemon, split by spaces
CXD_TEST_WRAPPER    a command to put before cxd, such as compute-sanitizer
"""

import contextlib
import fcntl
import math
import mmap
import os
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import msgpack
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CXD_BUILD", ROOT / "build")).resolve()
BIN_DIR = BUILD / "bin"
DEVICE = os.environ.get("CXD_TEST_DEVICE", "cpu")
MOCK_FLAGS = ["--device", "cuda:0,cpu", "--set", f"module_dir={BUILD / 'tests' / 'mock_device'}"]
# Sanitized runs set exact_memory, under which buffers have no descriptor and share no slab.
WITH_SLABS = ["--set", "exact_memory=false"]

# Seconds. They only end a hang, so they allow for a sanitizer on a busy machine.
START_TIMEOUT = 120
REPLY_TIMEOUT = 300

INLINE_BYTES = 1 << 20  # larger arrays travel through shared memory
SHARED_BUFFER = 7  # the ID under which a client attaches it


class Refused(Exception):
    """The daemon answered with an error."""

    def __init__(self, kind, message):
        super().__init__(f"{kind}: {message}")
        self.kind = kind
        self.message = message


class DaemonFailed(AssertionError):
    """The daemon died, hung or left with a bad status."""


class Daemon:
    """A cxd on a socket of its own. Leaving the block stops it, and it must exit with 0."""

    def __init__(self, *flags):
        self.flags = [str(flag) for flag in flags]

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="cxd-"))
        self.socket = str(self.folder / "socket")
        with open(self.folder / "log", "wb") as log:
            self.process = subprocess.Popen(
                self._command(), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self.pid = self.process.pid
        try:
            self._await_start()
        except BaseException:
            self._discard()
            raise
        return self

    def __exit__(self, *exception):
        try:
            self._signal(signal.SIGTERM)
            if self._wait(START_TIMEOUT) != 0:
                raise self.failure("did not stop cleanly")
        finally:
            self._discard()

    def connect(self):
        try:
            return Client(self.socket, self)
        except OSError as error:
            raise self.failure("cannot be reached") from error

    def log(self):
        """All that the daemon and its wrapper have printed."""
        return (self.folder / "log").read_text(errors="replace")

    def failure(self, what):
        status = self._wait(2)  # a sanitizer may still be writing its report
        return DaemonFailed(f"cxd {what} (exit status {status}):\n{self.log()[-12000:]}")

    def _command(self):
        command = shlex.split(os.environ.get("CXD_TEST_WRAPPER", ""))
        command += [str(BIN_DIR / "cxd"), "--socket", self.socket]
        if "--device" not in self.flags:
            command += ["--device", DEVICE]
        for setting in os.environ.get("CXD_TEST_SETTINGS", "").split():
            command += ["--set", setting]
        return command + self.flags

    def _await_start(self):
        deadline = time.monotonic() + START_TIMEOUT
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                client = Client(self.socket, self)
            except (FileNotFoundError, ConnectionRefusedError):
                time.sleep(0.01)
                continue
            with client:
                self.hello = client.call("hello")
            self.device = self.hello["devices"][0]
            self.pid = self._pid_under_wrapper()
            return
        raise self.failure("did not start")

    def _pid_under_wrapper(self):
        """A wrapper may run cxd as its child, which our own socket's path identifies."""
        if os.environ.get("CXD_TEST_WRAPPER"):
            ours = os.fsencode(f"{BIN_DIR / 'cxd'}\0--socket\0{self.socket}\0")
            for path in Path("/proc").glob("[0-9]*/cmdline"):
                with contextlib.suppress(OSError):
                    if path.read_bytes().startswith(ours):
                        return int(path.parent.name)
        return self.process.pid

    def _signal(self, number):
        if self.process.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def _wait(self, seconds):
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        return self.process.returncode

    def _discard(self):
        self._signal(signal.SIGKILL)
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)


class Client:
    """One connection. NumPy arrays and scalars travel as DATA, Python numbers as numbers."""

    def __init__(self, path, daemon=None):
        self.daemon = daemon
        self.sock = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        self.sock.settimeout(REPLY_TIMEOUT)
        try:
            self.sock.connect(str(path))
        except OSError:
            self.sock.close()
            raise
        self._unpacker = msgpack.Unpacker(max_buffer_size=1 << 28)
        self._last_id = 0
        self._shared = b""

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.sock.close()
        self._shared = b""

    def call(self, method, /, *, descriptors=(), **fields):
        """Sends a request, with any file descriptors, and returns its result or raises Refused."""
        self._make_room(sum(_shared_size(array) for array in _arrays_in(fields)))
        self._shared_end = 0
        self._last_id += 1
        self.send([0, self._last_id, method, [self._encode(fields)]], descriptors)
        reply = self.receive()
        assert reply[:2] == [1, self._last_id], f"not the reply to request {self._last_id}: {reply}"
        if reply[2] is not None:
            raise Refused(*reply[2])
        is_array = method == "fetch" and not fields.get("storage") and self._holds_data(reply[3])
        return self._decode(reply[3]) if is_array else reply[3]

    def send(self, message, descriptors=()):
        packed = memoryview(msgpack.packb(message))
        with self._watching_daemon():
            sent = socket.send_fds(self.sock, [packed], descriptors) if descriptors else 0
            if sent < len(packed):
                self.sock.sendall(packed[sent:])

    def receive(self):
        """The next message, as it came."""
        with self._watching_daemon():
            while (message := next(self._unpacker, None)) is None:
                received = self.sock.recv(1 << 18)
                if not received:
                    raise ConnectionResetError("the daemon closed the connection")
                self._unpacker.feed(received)
        return message

    def put(self, name, array, **options):
        return self.call("put", name=name, data=np.asarray(array), **options)

    def eval(self, text, /, **args):
        return self.call("eval", text=text, args=args)

    def fetch(self, expr, /, **args):
        return self.fetch_any_size(expr=expr, args=args)

    def fetch_any_size(self, **fields):
        """`fetch` with all of its fields, through shared memory if the result is large."""
        result = self.call("fetch", at_most=INLINE_BYTES, **fields)
        if isinstance(result, np.ndarray) or self._holds_data(result):
            return result
        sent_bytes = sum(_shared_size(array) for array in _arrays_in(fields))
        self._make_room(sent_bytes + result["bytes"])
        return self.call("fetch", buffer=SHARED_BUFFER, offset=sent_bytes, **fields)

    def stored_bytes(self, name):
        """The array exactly as the daemon stores it."""
        size = next(entry["bytes"] for entry in self.call("list") if entry["name"] == name)
        return self._bytes_of(self.fetch_any_size(expr=name, storage=True), size)

    def free_all(self):
        for entry in self.call("list"):
            self.call("free", name=entry["name"])

    def device_status(self):
        return self.call("status")["devices"][0]

    @contextlib.contextmanager
    def _watching_daemon(self):
        try:
            yield
        except OSError as error:
            if self.daemon is None:
                raise
            raise self.daemon.failure(f"stopped answering: {error}") from error

    def _make_room(self, size):
        if size <= len(self._shared):
            return
        descriptor = os.memfd_create("cxd-test", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        try:
            os.ftruncate(descriptor, size)
            fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
            self.call("attach", buffer=SHARED_BUFFER, descriptors=[descriptor])
            self._shared = mmap.mmap(descriptor, size)
        finally:
            os.close(descriptor)

    def _encode(self, value):
        if isinstance(value, np.ndarray | np.generic):
            return self._encode_array(np.asarray(value))
        if isinstance(value, complex):
            return {"re": value.real, "im": value.imag}
        if isinstance(value, dict):
            return {key: self._encode(item) for key, item in value.items()}
        return value

    def _encode_array(self, array):
        data = {"dtype": array.dtype.name, "shape": list(array.shape)}
        if _shared_size(array) == 0:
            return data | {"data": array.tobytes()}
        offset = self._shared_end
        self._shared_end += _shared_size(array)
        np.ndarray(array.shape, array.dtype, self._shared, offset)[...] = array
        return data | {"buffer": SHARED_BUFFER, "offset": offset}

    def _holds_data(self, result):
        return "data" in result or (bool(self._shared) and result.get("buffer") == SHARED_BUFFER)

    def _bytes_of(self, data, size):
        if "data" in data:
            return data["data"]
        return self._shared[data["offset"] : data["offset"] + size]

    def _decode(self, data):
        dtype = np.dtype(data["dtype"])
        raw = self._bytes_of(data, math.prod(data["shape"]) * dtype.itemsize)
        return np.frombuffer(raw, dtype).reshape(data["shape"]).copy()


def _arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, dict):
        for item in value.values():
            yield from _arrays_in(item)


def _shared_size(array):
    """The room that an array takes in shared memory: none if it travels inline."""
    return 0 if array.nbytes <= INLINE_BYTES else -(-array.nbytes // 256) * 256
