"""How a runtime reports its work: it opens a span, and the debugger's verdicts decide what happens inside."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from .link import Channel, Link
from .messages import Json, describe_error, rebuild_error

T = TypeVar("T")

link = Link()  # a Channel once the debugger has started this process
current: contextvars.ContextVar[Span | None] = contextvars.ContextVar("crewtui_span", default=None)
_abandoned: contextvars.ContextVar[tuple[threading.Event, ...]] = contextvars.ContextVar("abandoned", default=())


class Span:
    """One step of a run. Making it announces the step, and waits for as long as the debugger holds it."""

    def __init__(self, kind: str, name: str, request: Json, **info: Any) -> None:
        if any(event.is_set() for event in _abandoned.get()):
            raise TimeoutError("the agent's time ran out")
        self.id, self.kind, self.name, self.parent = next(link.ids), kind, name, current.get()
        self.request = request
        self.edited = False
        self._outcome: tuple[Any, Exception | None] = (None, None)
        message = {"type": "enter", "id": self.id, "kind": kind, "name": name, "request": request, "info": info}
        self._ask({**message, "parent": self.parent and self.parent.id})

    @property
    def action(self) -> str:
        """The verdict in force: go, use, raise or accept."""
        return str(self._verdict["action"])

    def run(self, work: Callable[[Json], Any], adopt: Callable[[Any], Any] | None = None) -> Any:
        """Carry out verdicts until one accepts the outcome; then return the result, or raise the error.

        `work` gets the request, perhaps edited. `adopt` gets a result that the debugger hands over instead, for a
        runtime that must do something with it. Both return the span's result as JSON data.
        """
        while self.action != "accept":
            with self._attempt():
                if self.action == "go":
                    self._outcome = work(self.request), None
                elif self.action == "use" and adopt:
                    self._outcome = adopt(self._verdict["result"]), None
        return self._accepted()

    def stream(self, text: str) -> None:
        link.tell({"type": "chunk", "id": self.id, "text": text})

    def note(self, text: str) -> None:
        link.tell({"type": "note", "id": self.id, "text": text})

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        error = rebuild_error(self._verdict["error"]) if self.action == "raise" else None
        handed_over = self._outcome = self._verdict.get("result"), error
        token = current.set(self)
        try:
            yield
        except Exception as raised:
            self._outcome = None, raised
        finally:
            current.reset(token)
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
        self._ask({"type": "exit", "id": self.id, "result": result, "error": described})

    def _ask(self, message: Json) -> None:
        self._obey(link.ask(message))

    def _obey(self, verdict: Json) -> None:
        self._verdict = verdict
        if "request" in verdict:
            self.request, self.edited = verdict["request"], True

    def _accepted(self) -> Any:
        result, error = self._outcome
        if error is not None:
            raise error
        return result


class AsyncSpan(Span):
    """A span in a coroutine. It never blocks the event loop, which a step on another branch may need."""

    async def run_async(
        self, work: Callable[[Json], Awaitable[Any]], adopt: Callable[[Any], Awaitable[Any]] | None = None
    ) -> Any:
        import asyncio

        while True:
            self._obey(await asyncio.wrap_future(self._awaited))
            if self.action == "accept":
                return self._accepted()
            with self._attempt():
                if self.action == "go":
                    self._outcome = await work(self.request), None
                elif self.action == "use" and adopt:
                    self._outcome = await adopt(self._verdict["result"]), None

    def _ask(self, message: Json) -> None:
        self._awaited = link.post(message)


def attached() -> bool:
    """Whether the debugger started this process."""
    return isinstance(link, Channel)


def watched() -> bool:
    """Whether a screen would show streamed text."""
    return link.watched


def hide(secret: object) -> None:
    """Keep a credential out of the journal, the log and the screen."""
    if isinstance(secret, str) and secret:
        link.tell({"type": "secret", "value": secret})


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
    deadline = link.clock() + seconds
    while not future.done():
        remaining = deadline - link.clock()
        if remaining <= 0:
            abandoned.set()
            raise overtime(role, seconds)
        wait([future], timeout=max(remaining, 0.05))
    return future.result()


def overtime(role: str, seconds: float) -> TimeoutError:
    return TimeoutError(f"{role} ran past its max_execution_time of {seconds:g} s")
