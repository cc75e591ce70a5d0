"""Fixtures and Hypothesis settings for the system tests. harness.py lists more variables.

CXD_TEST_EXAMPLES   examples for each property (default: 100)
CXD_TEST_SEED       any text, to draw other examples than the usual ones
CXD_TEST_SHRINK     0 to report a failing example as it was found
CXD_TEST_DATA       the folder of real data; tests that need it are skipped without it
"""

import functools
import os
import shutil
import signal
import tempfile
from pathlib import Path

import hypothesis
import pytest

pytest.register_assert_rewrite(
    "crowd", "crowd_judge", "forcing", "storages", "supervisor", "watching"
)

from forcing import Forced, served_dtypes  # noqa: E402
from harness import Daemon  # noqa: E402
from mocking import control, mocked  # noqa: E402, F401
from programs import Cxctl  # noqa: E402
from supervisor import Supervisor  # noqa: E402

SHRINKS = os.environ.get("CXD_TEST_SHRINK") != "0"

hypothesis.settings.register_profile(
    "cxd",
    max_examples=int(os.environ.get("CXD_TEST_EXAMPLES", "100")),
    derandomize=True,
    database=None,
    deadline=None,
    report_multiple_bugs=False,
    phases=[hypothesis.Phase.explicit, hypothesis.Phase.generate]
    + [hypothesis.Phase.shrink] * SHRINKS,
    # The examples of a test share one connection, and a compiler sets their pace.
    suppress_health_check=[
        hypothesis.HealthCheck.function_scoped_fixture,
        hypothesis.HealthCheck.too_slow,
    ],
)
hypothesis.settings.load_profile("cxd")

# `nohup` and `&` leave these ignored, and the programs that tests send them to would inherit that.
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def keep_to_the_phase(config):
    """A phase of ./run test lists its files in `python_files`, but pytest runs any named file."""

    def belongs(argument):
        path = Path(argument.partition("::")[0])
        return not path.is_file() or any(map(path.match, config.getini("python_files")))

    config.args[:] = filter(belongs, config.args)
    if not config.args:
        pytest.exit("this phase runs none of those files", pytest.ExitCode.NO_TESTS_COLLECTED)


def share_kernel_cache(config):
    """Gives the run one kernel cache, which xdist's workers inherit through the environment."""
    settings = os.environ.get("CXD_TEST_SETTINGS", "").split()
    if any(setting.startswith("cache_dir=") for setting in settings):
        return
    folder = tempfile.mkdtemp(prefix="cxd-kernels-")
    config.add_cleanup(lambda: shutil.rmtree(folder))
    os.environ["CXD_TEST_SETTINGS"] = " ".join([*settings, f"cache_dir={folder}"])


def pytest_configure(config):
    keep_to_the_phase(config)
    share_kernel_cache(config)


@functools.cache
def device_strategies():
    with Daemon() as daemon:
        return sorted({"auto", *daemon.device["strategies"]} - {"batch"})  # `auto` batches


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    """Asks the device once for all of xdist's workers, since starting on a GPU is slow."""
    node.workerinput["strategies"] = device_strategies()


def pytest_generate_tests(metafunc):
    """The session's scope makes pytest group tests by strategy, with one such daemon at a time."""
    if "strategy" in metafunc.fixturenames:
        given = getattr(metafunc.config, "workerinput", {}).get("strategies")
        metafunc.parametrize("strategy", given or device_strategies(), scope="session")


def pytest_collection_modifyitems(items):
    """Leaves out each `op` and `dtype` that a test's forced strategy does not serve."""

    def is_served(item):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if "strategy" not in parameters or "op" not in parameters:
            return True
        dtypes = served_dtypes(parameters["strategy"], parameters["op"])
        return parameters["dtype"] in dtypes if "dtype" in parameters else bool(dtypes)

    items[:] = filter(is_served, items)


def pytest_runtest_setup(item):
    seed = os.environ.get("CXD_TEST_SEED")
    if seed and hypothesis.is_hypothesis_test(item.function):
        hypothesis.seed(f"{seed} {item.nodeid}")(item.function)


@pytest.fixture(scope="session")
def daemon():
    with Daemon() as running:
        yield running


@pytest.fixture
def client(daemon):
    with daemon.connect() as connection:
        yield connection
    # The test may have closed or broken its own connection.
    with daemon.connect() as cleaner:
        cleaner.free_all()


@pytest.fixture
def supervisor():
    with Supervisor() as running:
        yield running


@pytest.fixture(scope="session")
def forced_daemon(strategy):
    with Daemon("--set", f"strategy={strategy}") as running:
        yield running


@pytest.fixture
def forced(forced_daemon, strategy):
    """Runs the test once for each strategy of the device, and once for the picker."""
    with forced_daemon.connect() as connection:
        yield Forced(connection, strategy)
        connection.free_all()


@pytest.fixture
def picker(client):
    return Forced(client)


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("CXD_TEST_DATA"):
        pytest.skip("needs real data: set CXD_TEST_DATA to its folder")
    return Path(os.environ["CXD_TEST_DATA"]).resolve()


@pytest.fixture
def cxctl(client, daemon, tmp_path):
    """Works in the test's own folder. The `client` fixture frees what it made."""
    return Cxctl(daemon.socket, tmp_path)
