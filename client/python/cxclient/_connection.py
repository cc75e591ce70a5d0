"""A link to the daemon, and the account of requests whose outcome is not yet known."""

from __future__ import annotations

import contextlib
import os
import re
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from cxclient import _native
from cxclient._errors import AbortedError, BoundsError, DisconnectedError, Error
from cxclient._program import Plan
from cxclient._storage import Pool, Storage

Result = TypeVar("Result")

_LATE = re.compile(r"write (\d+) of those not waited for failed: ")
_PLACE = re.compile(r"(?:statement (\d+): )?(?:column \d+: )?")


@dataclass(slots=True)
class Sent:
    """A request that computes or writes unnamed arrays."""

    number: int  # among the writes since the last wait, from 1
    plan: Plan | None
    lines: dict[int, str]
    written: dict[int, weakref.ref[Storage]]  # by slot
    made: list[str]

    @property
    def results(self) -> tuple[int, ...] | None:
        """A cancelled request leaves the others that it writes as some line left them."""
        return tuple(slot for _, slot in self.plan.outputs) if self.plan else None


class Connection:
    def __init__(self, socket: str | None) -> None:
        self.socket, self.closed = socket, False
        self.start_afresh()
        self.link: _native.Link | None = self._connect()

    def start_afresh(self) -> None:
        """In a forked child."""
        self.lock = threading.RLock()
        self.link = None
        self.in_batch = False
        self.forget()

    def forget(self) -> None:
        """The daemon has freed all that was this connection's own."""
        self.pool = Pool()
        self.requests = self.confirmed = self.unwaited = 0
        self.sent: list[Sent] = []
        self._counts_agree = True  # `unwaited`, and libcxclient's own
        self._has_cancelled = False

    def _connect(self) -> _native.Link:
        if self.closed:
            raise DisconnectedError("the client is closed")
        if self.socket is None:
            return _native.connect()
        return _native.connect(os.fsencode(self.socket))

    def post(self, function: Callable[..., Result], *arguments: object) -> Result:
        """A call that does not wait."""
        if self.link is None:
            self.link = self._connect()
        return function(self.link, *arguments)

    def write(self, function: Callable[..., object], *arguments: object) -> None:
        """A call with the flag NO_WAIT."""
        self.recover()
        try:
            self.post(function, *arguments)
        except KeyboardInterrupt:
            self._counts_agree = False
            if self.in_batch:
                self._cancel()
            raise
        self.requests += 1
        self.unwaited += 1

    def _cancel(self) -> None:
        self._has_cancelled = True
        with contextlib.suppress(Error):
            self.post(_native.request, "cancel_own", {}, 0)

    def recover(self) -> None:
        """Learns what Ctrl-C has cancelled, of which the caller has been told."""
        if self._has_cancelled:
            with contextlib.suppress(AbortedError):
                self._wait(True, _native.request, "sync", {}, 0)

    def confirm(self, may_cancel: bool = True) -> None:
        self.recover()
        self._wait(may_cancel, _native.request, "sync", {}, 0)

    def call(self, function: Callable[..., Result], *arguments: object) -> Result:
        """A call that waits, and is not made if an earlier result could not be computed."""
        self.recover()
        if self.sent:
            self.confirm()
        return self.wait(function, *arguments)

    def wait(self, function: Callable[..., Result], *arguments: object) -> Result:
        self.recover()
        return self._wait(True, function, *arguments)

    def _wait(
        self, may_cancel: bool, function: Callable[..., Result], *arguments: object
    ) -> Result:
        self.requests += 1
        try:
            result = self.post(function, *arguments)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and may_cancel:
                self._cancel()
            elif isinstance(error, Error) and (self.sent or _LATE.match(str(error))):
                self._blame(error)
                self._settled()
            elif self.unwaited:  # the call may not have got as far as a wait
                self._counts_agree = False
            raise
        self._settled()
        return result

    def _settled(self) -> None:
        self.sent.clear()
        self._has_cancelled = False
        self.confirmed, self.unwaited, self._counts_agree = self.requests, 0, True

    def _blame(self, error: Error) -> None:
        """As if it had been raised at its line: what was computed from there on has no value."""
        message = str(error)
        late = _LATE.match(message)
        number = int(late[1]) if late else self.unwaited + 1
        if not self._counts_agree or isinstance(error, ConnectionError):
            number = 0
        later = [sent for sent in self.sent if sent.number >= number]
        if self._has_cancelled and isinstance(error, AbortedError):
            for sent in later:
                self.spoil(sent, "it was cancelled", sent.results)
            return
        if later and later[0].number == number:
            message = message[late.end() :] if late else message
            self._blame_statement(later.pop(0), error, message)
        elif number and not re.search("more failed|failed too", message):
            return  # it was a write of the caller's own, and no other
        for sent in later:
            self.spoil(sent, str(error))

    def _blame_statement(self, sent: Sent, error: Error, message: str) -> None:
        place = _PLACE.match(message)
        assert place
        message, plan, unwritten = message[place.end() :], sent.plan, None
        if plan:
            failed = int(place[1] or 1) - 1
            lines = dict.fromkeys(sent.lines[n] for risk in plan.risks[failed:][:1] for n in risk)
            message = f"{' or '.join(lines)}: {message}" if lines else message
            if isinstance(error, BoundsError):  # the statements before it stand
                had_value = plan.writes[failed] in (*plan.targets, *plan.writes[:failed])
                unwritten = plan.writes[failed + had_value :]
        error.args = (message,)
        self.spoil(sent, message, unwritten)

    def spoil(self, sent: Sent, why: str, slots: tuple[int, ...] | None = None) -> None:
        self.pool.doubtful.update(sent.made)
        for slot, reference in sent.written.items():
            if (storage := reference()) and (slots is None or slot in slots):
                storage.error = storage.error or why

    def request(self, method: str, *words: str, flags: int = 0, **fields: object) -> Any:
        return self.call(_native.request, method, fields, flags, *words)
