"""An exception for each of libcxclient's statuses, which is also the built-in one that fits."""


class Error(Exception):
    """Any refusal or loss. `kind` is its name in the protocol."""

    kind = "unknown"
    __module__ = "cxclient"

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.__module__ = "cxclient"

    def __str__(self) -> str:
        return Exception.__str__(self)  # a KeyError would put its message in quotes


class InvalidError(Error, ValueError):
    kind = "invalid"


class NotFoundError(Error, KeyError):
    kind = "not_found"


class ExistsError(Error, ValueError):
    kind = "exists"


class DeniedError(Error, PermissionError):
    kind = "denied"


class BoundsError(Error, IndexError):
    kind = "bounds"


class NoMemoryError(Error, MemoryError):
    kind = "no_memory"


class LimitError(Error):
    kind = "limit"


class UnsupportedError(Error, NotImplementedError):
    kind = "unsupported"


class InterruptedArrayError(Error):
    """Writes to an array may have been cut off. It has nothing to do with signals."""

    kind = "interrupted"


class DeviceError(Error, RuntimeError):
    kind = "device"


class AbortedError(Error):
    """The request was cancelled, or was queued behind one that was."""

    kind = "aborted"


class DisconnectedError(Error, ConnectionError):
    kind = "disconnected"


class UnconfirmedError(Error, ConnectionError):
    """The daemon was lost, and some writes may or may not have taken effect."""

    kind = "unconfirmed"


class HostCopyWarning(UserWarning):
    """A NumPy function that cxd lacks has run on a copy on the host."""

    __module__ = "cxclient"


_BY_KIND = {error.kind: error for error in Error.__subclasses__()}


def error_of(kind: str, message: str) -> Error:
    return _BY_KIND.get(kind, Error)(message)
