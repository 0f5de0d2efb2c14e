"""How a runtime reports its work: it opens a span, and the debugger's verdicts decide what happens inside."""

from __future__ import annotations

import contextvars
import math
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from time import perf_counter  # the real one
from typing import TYPE_CHECKING, Any, TypeVar, cast

from ..wire.errors import describe_error, rebuild_error
from ..wire.payloads import Request
from ..wire.protocol import Enter, Exit, Json, Observed, SpanInfo, VerdictMessage
from . import scopes
from .context import carried, setting
from .link import Link
from .overrides import overrides

if TYPE_CHECKING:
    from typing import Unpack

T = TypeVar("T")

link = Link()  # the process's. It is a Channel once the debugger has started this process
current: contextvars.ContextVar[OpenSpan | None] = carried("span", None)
_abandoned: contextvars.ContextVar[tuple[threading.Event, ...]] = contextvars.ContextVar("abandoned", default=())


class OpenSpan:
    """One step of a run. Making it announces the step, and waits for as long as the debugger holds it."""

    def __init__(self, kind: str, name: str, request: Request, **info: Unpack[SpanInfo]) -> None:
        if any(event.is_set() for event in _abandoned.get()):
            raise TimeoutError("the agent's time ran out")
        self.scope = scopes.here()
        self.id, self.kind, self.name, self.parent = next(self.link.ids), kind, name, current.get()
        self.request = cast(Json, request)
        self.opened, self.closed = perf_counter(), math.inf
        self.edited = False
        self.observes = False  # whether the boundary should add what is read inside it to `observed`
        self.is_inside_observer: bool = self.parent is not None and (
            self.parent.observes or self.parent.is_inside_observer
        )
        self.observed: Observed = {}  # this and `facts` go to the debugger with the result of `work`
        self.facts: Json = {}
        self.recorded: Observed = {}  # what was observed of the call whose result is being served
        self._outcome: tuple[Any, Exception | None] = (None, None)
        self._ask(
            {
                "type": "enter",
                "id": self.id,
                "parent": self.parent.id if self.parent else None,
                "kind": kind,
                "name": name,
                "request": self.request,
                "info": info,
            }
        )

    @property
    def link(self) -> Link:
        return self.scope.link or link

    @property
    def action(self) -> str:
        """The verdict in force: go, use, raise or accept."""
        return self._verdict["action"]

    @property
    def redoing(self) -> bool:
        """Whether `work` runs only for what it does to the program's objects. Its outcome is the recorded one."""
        return self._verdict.get("redo", False)

    def run(self, work: Callable[[Json], Any], adopt: Callable[[Any], Any] | None = None) -> Any:
        """Carry out verdicts until one accepts the outcome; then return the result, or raise the error.

        `work` gets the request, perhaps edited. `adopt` gets a result that the debugger hands over instead, for a
        runtime that must do something with it. Both return the span's result as JSON data.
        """
        while self.action != "accept":
            with self._attempt():
                if self.redoing:
                    with suppress(Exception):
                        work(self.request)
                if self.action == "go":
                    self._outcome = work(self.request), None
                elif self.action == "use" and adopt:
                    self._outcome = adopt(self._verdict["result"]), None
        return self._accepted()

    def stream(self, text: str) -> None:
        self.link.tell({"type": "chunk", "id": self.id, "text": text})

    def note(self, text: str) -> None:
        self.link.tell({"type": "note", "id": self.id, "text": text})

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        error = rebuild_error(self._verdict["error"]) if self.action == "raise" else None
        handed_over = self._outcome = self._verdict.get("result"), error
        try:
            with setting(current, self):
                yield
        except Exception as raised:
            self._outcome = None, raised
        if self._outcome is handed_over:
            self._ask({"type": "exit", "id": self.id, "same": True})
            return
        try:
            self._report()
        except (TypeError, ValueError) as unsendable:
            self._outcome = None, unsendable
            self._report()

    def _report(self) -> None:
        result, error = self._outcome
        described = None if error is None else describe_error(error)
        message: Exit = {"type": "exit", "id": self.id, "result": result, "error": described}
        if self.observed:
            message["observed"] = self.observed
        if self.facts:
            message["facts"] = self.facts
        self._ask(message)

    def _ask(self, message: Enter | Exit) -> None:
        self._obey(self.link.ask(message))

    def _obey(self, verdict: VerdictMessage) -> None:
        self._verdict = verdict
        self.recorded = verdict.get("observed", self.recorded)
        if "request" in verdict:
            self.request, self.edited = verdict["request"], True

    def _accepted(self) -> Any:
        self.closed = perf_counter()
        result, error = self._outcome
        if error is not None:
            raise error
        return result


class AsyncOpenSpan(OpenSpan):
    """A span in a coroutine. It never blocks the event loop, which a step on another branch may need."""

    async def run_async(
        self, work: Callable[[Json], Awaitable[Any]], adopt: Callable[[Any], Awaitable[Any]] | None = None
    ) -> Any:
        import asyncio

        while True:
            is_at_hand = overrides.recording and self._awaited.done()  # a service must not give up its turn for us
            self._obey(self._awaited.result() if is_at_hand else await asyncio.wrap_future(self._awaited))
            if self.action == "accept":
                return self._accepted()
            with self._attempt():
                if self.redoing:
                    with suppress(Exception):
                        await work(self.request)
                if self.action == "go":
                    self._outcome = await work(self.request), None
                elif self.action == "use" and adopt:
                    self._outcome = await adopt(self._verdict["result"]), None

    def _ask(self, message: Enter | Exit) -> None:
        self._awaited = self.link.post(message)


def link_here() -> Link:
    return scopes.here().link or link


def attached() -> bool:
    """Whether spans go anywhere: to the debugger, or to a recorder."""
    return overrides.started


def watched() -> bool:
    """Whether a screen would show streamed text."""
    return link_here().watched


def hide(secret: object, for_good: bool = False) -> None:
    """Keep a credential out of the journal, the log and the screen. `for_good` is for all of the process's runs."""
    if isinstance(secret, str) and secret and secret not in scopes.process.hidden:
        if secret not in (scope := scopes.here()).hidden:
            (scope.link or link).tell({"type": "secret", "value": secret})
        (scopes.process if for_good else scope).hidden[secret] = None


def in_thread(work: Callable[[], T]) -> Future[T]:
    """Start `work` beside the caller, inside the caller's span. Unlike a pool's, this thread never delays exit."""
    future: Future[T] = Future()

    def settle() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(settle,), daemon=True).start()
    return future


def within_time_limit(seconds: float, work: Callable[[], T], role: str) -> T:
    """Run `work`, giving up after `seconds` of running time. Abandoned work ends at its next span."""
    abandoned = threading.Event()
    token = _abandoned.set((*_abandoned.get(), abandoned))
    future = in_thread(work)
    _abandoned.reset(token)
    clock = link_here().clock
    deadline = clock() + seconds
    while not future.done():
        remaining = deadline - clock()
        if remaining <= 0:
            abandoned.set()
            raise overtime(role, seconds)
        wait([future], timeout=max(remaining, 0.05))
    return future.result()


def overtime(role: str, seconds: float) -> TimeoutError:
    return TimeoutError(f"{role} ran past its max_execution_time of {seconds:g} s")
