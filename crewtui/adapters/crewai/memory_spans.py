"""Look-ups and saves as `memory` spans. Each is recorded whole, since a run changes the store that a replay would read.

CrewAI logs many of their errors and carries on. The span still fails, so that a replay tries the look-up again.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...capture import spans
from ...capture.boundary import unwatched
from ...capture.overrides import overrides
from ...capture.patching import when_imported
from ...wire.payloads import MemoryRequest
from ...wire.protocol import Json, SpanInfo
from .scope import directly_in, here, within

# The modules that swallow errors, and the name under which each keeps what it logs them with.
_SWALLOWERS = {
    "crewai.knowledge.storage.knowledge_storage": "logging",
    "crewai.memory.storage.rag_storage": "logging",
    "crewai.memory.recall_flow": "logger",
}


@functools.cache
def install() -> None:
    for module_name, name in _SWALLOWERS.items():

        def listen(module: Any, name: str = name) -> None:
            if hasattr(module, name):
                setattr(module, name, _OverheardLog(getattr(module, name)))

        when_imported(module_name, listen)


def look_up(name: str, request: MemoryRequest, find: Callable[[], list[Json]], info: SpanInfo) -> list[Json]:
    span = spans.OpenSpan("memory", name, request, **_with_format_1(info))

    def work(_request: Json) -> list[Json]:
        with _listening() as failures:
            return _judged(span, find(), failures)

    with _swallowing(span):
        return span.run(work) or []
    return []


async def alook_up(
    name: str, request: MemoryRequest, find: Callable[[], Awaitable[list[Json]]], info: SpanInfo
) -> list[Json]:
    span = spans.AsyncOpenSpan("memory", name, request, **_with_format_1(info))

    async def work(_request: Json) -> list[Json]:
        with _listening() as failures:
            return _judged(span, await find(), failures)

    with _swallowing(span):
        return await span.run_async(work) or []
    return []


def save(name: str, text: str, store: Callable[[], Any], when_served: Any = None) -> Any:
    if directly_in("memory") or not text:
        return store()
    returned, run = [when_served], here().task
    span = spans.OpenSpan("memory", name, {"task": run.span.name if run else "", "text": text}, **_with_format_1({}))

    def work(_request: Json) -> None:
        with _listening() as failures:
            returned.append(store())
            _judged(span, [], failures)

    with _swallowing(span):
        span.run(work)
    return returned[-1]


def report_failure(error: BaseException | None) -> None:
    """Tell the open memory span of an error that CrewAI won't raise."""
    failures = here().failures
    if isinstance(error, Exception) and failures is not None and directly_in("memory"):
        failures.append(error)


def calling_module() -> str:
    """The module that called a wrapped function: past this frame, the wrapper's and `patching`'s."""
    return str(sys._getframe(3).f_globals.get("__name__"))


class _OverheardLog:
    """Stands in for a module's logger. Unlike a handler, it hears of errors even where logging is turned off."""

    def __init__(self, log: Any) -> None:
        self._log = log

    def __getattr__(self, name: str) -> Any:
        if name in ("warning", "error", "exception"):
            report_failure(sys.exc_info()[1])
        return getattr(self._log, name)


@contextmanager
def _listening() -> Iterator[list[Exception]]:
    """A store's own files and native code are nothing that a tool around the span should depend on."""
    failures: list[Exception] = []
    with within(failures=failures), unwatched():
        yield failures


def _judged(span: spans.OpenSpan, found: list[Json], failures: list[Exception]) -> list[Json]:
    """If one of several stores failed, the span keeps what the others found, and is only marked."""
    span.observed = {"failed": True} if failures else {}
    if failures and not found:
        raise failures[0]
    if failures:
        span.facts["failure"] = f"{type(failures[0]).__name__}: {failures[0]}"
    return found


@contextmanager
def _swallowing(span: spans.OpenSpan) -> Iterator[None]:
    """The program gets an error only if CrewAI itself raised it."""
    try:
        yield
    except Exception:
        if not (span.observed.get("failed") or span.recorded.get("failed")):
            raise


def _with_format_1(info: SpanInfo) -> SpanInfo:
    """Format 1 left the ids of Flows out of a match."""
    old = info.pop("format_1", {})
    if overrides.format_1:
        info["format_1"] = old | {"volatile": list(here().flow_ids)}
    return info
