"""Context variables that follow the program into its threads, so that a call is put down to the right span."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context, ContextVar
from time import perf_counter  # the real one
from types import SimpleNamespace
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_carried: list[ContextVar[Any]] = []
# When each of the threads and pool jobs that this code runs in was started, outermost first.
forks: ContextVar[tuple[float, ...]] = ContextVar("crewtui forks", default=())
# Its `submit` gives a pool a job that has no context of its own, and other watchers wrap that. CrewAI submits dozens
# of jobs for each task, all with a context, and nothing that a watcher sets would reach those.
bare_jobs = SimpleNamespace()


def carried(name: str, default: T) -> ContextVar[T]:
    """A variable that new threads and pool jobs inherit. The program's own variables behave as they do without us."""
    _carried.append(variable := ContextVar(f"crewtui {name}", default=default))
    return variable


class setting(Generic[T]):
    """Sets a variable for a block. It is used too often to be a generator."""

    __slots__ = ("_token", "_value", "_variable")

    def __init__(self, variable: ContextVar[T], value: T) -> None:
        self._variable, self._value = variable, value

    def __enter__(self) -> None:
        self._token = self._variable.set(self._value)

    def __exit__(self, *_error: object) -> None:
        self._variable.reset(self._token)


def install() -> None:
    real_start = threading.Thread.start
    real_submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @functools.wraps(real_start)
    def start(thread: threading.Thread) -> None:
        thread.run = _with_context(thread.run)  # type: ignore[method-assign]
        real_start(thread)

    @functools.wraps(real_submit)
    def submit(pool: Any, job: Any, /, *args: Any, **kwargs: Any) -> Any:
        called = job.func if type(job) is functools.partial else job
        has_context = type(getattr(called, "__self__", None)) is Context  # as under `asyncio.to_thread`
        return (real_submit if has_context else bare_jobs.submit)(pool, job, *args, **kwargs)

    bare_jobs.submit = lambda pool, job, /, *args, **kwargs: real_submit(pool, _with_context(job), *args, **kwargs)
    threading.Thread.start, ThreadPoolExecutor.submit = start, submit  # type: ignore[method-assign,assignment]


def _with_context(job: Callable[..., Any]) -> Callable[..., Any]:
    values, started = list(map(ContextVar.get, _carried)), (*forks.get(), perf_counter())

    def run(*args: Any, **kwargs: Any) -> Any:
        list(map(ContextVar.set, _carried, values))
        forks.set(started)
        return job(*args, **kwargs)

    return run
