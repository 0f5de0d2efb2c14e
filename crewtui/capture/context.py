"""Context variables that follow the program into its threads, so that a call is put down to the right span."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter  # the real one
from typing import Any, TypeVar

from .faults import cannot_fail
from .patching import Original, wrap

T = TypeVar("T")

_carried: list[ContextVar[Any]] = []
# When each of the threads and pool jobs that this code runs in was started, outermost first.
forks: ContextVar[tuple[float, ...]] = ContextVar("crewtui forks", default=())


def carried(name: str, default: T) -> ContextVar[T]:
    """A variable that new threads and pool jobs inherit. The program's own variables behave as they do without us."""
    _carried.append(variable := ContextVar(f"crewtui {name}", default=default))
    return variable


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def install() -> None:
    wrap("threading:Thread.start", _start_thread)
    wrap("concurrent.futures:ThreadPoolExecutor.submit", _submit_to_pool)


@cannot_fail
def _start_thread(original: Original, thread: threading.Thread) -> None:
    thread.run = _with_context(thread.run)  # type: ignore[method-assign]
    original(thread)


@cannot_fail
def _submit_to_pool(original: Original, pool: Any, job: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return original(pool, _with_context(job), *args, **kwargs)


def _with_context(job: Callable[..., Any]) -> Callable[..., Any]:
    values, started = list(map(ContextVar.get, _carried)), (*forks.get(), perf_counter())

    def run(*args: Any, **kwargs: Any) -> Any:
        list(map(ContextVar.set, _carried, values))
        forks.set(started)
        return job(*args, **kwargs)

    return run
