"""Fixtures for the tests of the packages under systemd, which scripts/test_service.sh starts."""

import os

import pytest

pytest.register_assert_rewrite("machine")

from machine import BootFailed, Machine, Person, Service  # noqa: E402


@pytest.fixture
def packages():
    """The folder that the machine installs from."""
    return "/packages"


@pytest.fixture
def machine(tmp_path, packages):
    """Each test has a fresh one, with the packages just installed."""
    booted = Machine(tmp_path / "console")
    try:
        booted.await_boot()
        booted("useradd", "--create-home", "alice")
        booted("useradd", "--create-home", "bob")
        booted.install(folder=packages)
        yield booted
        print(booted("journalctl", "--lines=60"))  # pytest shows it after a failure
    except BootFailed as error:
        if os.environ.get("CXD_TEST_SERVICE") == "required":
            raise
        pytest.skip(f"this machine cannot boot a container: {error}")
    finally:
        booted.close()


@pytest.fixture
def service(machine):
    return Service(Person(machine, "root"))


@pytest.fixture
def alice(machine):
    return Person(machine, "alice")


@pytest.fixture
def bob(machine):
    return Person(machine, "bob")
