"""The `request` span, which every kind of traffic shares."""

from __future__ import annotations

import functools
import re
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from ...wire.payloads import OutsideRequest, OutsideResult
from ...wire.protocol import Enter, Exit, Json, SpanInfo
from ...wire.stamps import stamp
from ...wire.system import WINDOWS
from .. import boundary, spans
from ..context import setting
from ..overrides import overrides
from ..values import catchable

if TYPE_CHECKING:
    from typing import Unpack

T = TypeVar("T")
Via = Literal["http", "smtp", "process", "sql", "socket"]

LARGEST_STORED = 10 * 1024 * 1024
NOT_STORED = "(not stored)"
_LARGEST_SHOWN = 1024 * 1024
_LONGEST_NAME = 80


class RequestSpan(spans.OpenSpan):
    """A request's span. It can end later than the function that began it, as a stream or a process does.

    Wait for the verdict with `begin` or `abegin`. Then either take the result from `served`, or, if `is_live`, do the
    work and `finish`.
    """

    def __init__(self, via: Via, name: str, action: str, body: str, **info: Unpack[SpanInfo]) -> None:
        self.is_live = False
        self._unfinished = threading.Lock()
        super().__init__("request", name[:_LONGEST_NAME], OutsideRequest(via=via, action=action, body=body), **info)

    def begin(self) -> RequestSpan:
        self._obey(self._first_verdict.result())
        self.is_live = self.action == "go"
        return self

    async def abegin(self) -> RequestSpan:
        import asyncio

        try:
            if not overrides.recording:
                await asyncio.wrap_future(self._first_verdict)
        except asyncio.CancelledError as cancelled:
            error = cancelled
            spans.in_thread(lambda: self.begin().fail(error))
            raise
        return self.begin()

    def served(self) -> OutsideResult | None:
        """The recorded result. None means that the caller should do nothing, and report success."""
        try:
            result: OutsideResult | None = self.run(_refuse_to_repeat)
        except Exception as error:
            raise _with_errno(catchable(error)) from None
        return result

    def finish(self, result: OutsideResult, failed: bool = False) -> None:
        if failed:
            self.observed["failed"] = True
        self._end(lambda _: result)

    def finish_unstored(self, status: str) -> None:
        if not self._unfinished.locked():
            self.observed["unservable"] = True
            self.finish({"status": status, "text": NOT_STORED})

    def fail(self, error: BaseException) -> None:
        def raise_it(_: Json) -> None:
            raise error if isinstance(error, Exception) else InterruptedError("the program stopped waiting for it")

        self._end(raise_it)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Wrap the live work in this. An error ends the span."""
        try:
            with boundary.unwatched():
                yield
        except BaseException as error:
            self.fail(error)
            raise

    @asynccontextmanager
    async def aworking(self) -> AsyncIterator[None]:
        try:
            with boundary.unwatched():
                yield
        except BaseException as error:
            await off_loop(functools.partial(self.fail, error))
            raise

    def _end(self, outcome: Callable[[Json], Any]) -> None:
        if self._unfinished.acquire(blocking=False):
            with suppress(Exception):
                self.run(outcome)

    def _ask(self, message: Enter | Exit) -> None:
        if message["type"] == "enter":
            self._first_verdict = self.link.post(message)
        else:
            super()._ask(message)


def announce(via: Via, action: str, target: str, host: str = "", body: str = "", reads: bool = False) -> bool:
    """Report something that no recording can stand in for. False means that it must not be done."""
    effect: Literal["reads", "writes"] = "reads" if reads else "writes"
    call = RequestSpan(via, action, action, body, effect=effect, target=target, host=host, unservable=True).begin()
    if is_live := call.is_live:
        call.finish_unstored("let through")
    else:
        call.served()
    return is_live


def not_made(target: str) -> ConnectionRefusedError:
    """The error for a connection that was to be stubbed. There is no way to fake an unknown protocol."""
    return ConnectionRefusedError(f"crewtui did not connect to {target}, since this run may not write to it")


def is_rerun() -> bool:
    """Whether this run may be served, or may not use the network at all."""
    return overrides.replay or overrides.offline


def in_program() -> bool:
    """Like `boundary.watching`, but also true inside a sealed span."""
    with setting(spans.current, None):
        return boundary.watching()


async def off_loop(work: Callable[[], T]) -> T:
    """Wait for the debugger without blocking the event loop."""
    import asyncio

    return work() if overrides.recording else await asyncio.shield(asyncio.wrap_future(spans.in_thread(work)))


def in_asyncio() -> bool:
    import asyncio

    return asyncio._get_running_loop() is not None


def shown(data: bytes) -> str:
    """What is sent, as the text that replay matches."""
    if len(data) <= _LARGEST_SHOWN:
        with suppress(UnicodeDecodeError):
            return data.decode()
    return f"({len(data)} bytes, hash {stamp(data)})"


def as_text(data: bytes) -> tuple[str, str]:
    """Received bytes as text, in which secrets can be found and hidden, and the codec that turns it back."""
    try:
        return data.decode(), "utf-8"
    except UnicodeDecodeError:
        return data.decode("latin-1"), "latin-1"


def _refuse_to_repeat(_: Json) -> None:
    raise RuntimeError("A request can't be tried again by itself. Retry the step that made it.")


def _with_errno(error: Exception) -> Exception:
    if isinstance(error, OSError) and (found := re.match(r"\[Errno (-?\d+)\] ([^:]*)", str(error))):
        error.errno, error.strerror = int(found[1]), found[2]
    elif WINDOWS and isinstance(error, OSError) and (found := re.match(r"\[WinError (\d+)\] ([^:]*)", str(error))):
        same = OSError(0, found[2], None, int(found[1]))  # Windows' own code gives the errno
        for name in ("errno", "strerror", "winerror"):
            setattr(error, name, getattr(same, name))
    return error
