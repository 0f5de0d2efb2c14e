"""Model calls are made both in plain functions and in coroutines. Their logic is written once, as coroutines."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, cast

from ...wire.protocol import Json
from .. import spans

T = TypeVar("T")
Work = Callable[[Json], Coroutine[Any, Any, Any]]


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that blocks wherever it might have waited. It needs no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as finished:
        return cast(T, finished.value)
    raise RuntimeError("a blocking call tried to wait for an event loop")


async def run_span(span: spans.OpenSpan, work: Work) -> Any:
    if isinstance(span, spans.AsyncOpenSpan):
        return await span.run_async(work)
    return span.run(lambda request: run_blocking(work(request)))


async def in_own_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    """For a plain function that has run an event loop of its own, which has now ended."""
    import asyncio

    return spans.in_thread(lambda: asyncio.run(coroutine)).result()
