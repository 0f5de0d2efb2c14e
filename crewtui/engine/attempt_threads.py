"""The threads in which model calls are made, so that a slow one can be left behind.

They are used again, since a new thread adds most of a millisecond to a call. Unlike a pool's, they never delay exit.
"""

from __future__ import annotations

import contextvars
import functools
import os
import queue
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from ..capture import spans

T = TypeVar("T")

_idle: dict[int, list[_Worker]] = {}  # by process, since a forked one doesn't inherit the threads


def start_attempt(attempt: Callable[[], T]) -> Future[T]:
    """Start it beside the caller, inside the caller's span."""
    idle = _idle.setdefault(os.getpid(), [])
    try:
        worker = idle.pop()
    except IndexError:
        worker = _Worker(idle)
    future: Future[T] = Future()
    worker.jobs.put((functools.partial(contextvars.copy_context().run, attempt), future))
    return future


class _Worker:
    def __init__(self, idle: list[_Worker]) -> None:
        self.jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._idle = idle
        spans.in_thread(self._work)

    def _work(self) -> None:
        while True:
            self._do(*self.jobs.get())

    def _do(self, job: Callable[[], Any], future: Future[Any]) -> None:
        """It is idle before the caller hears the outcome, so that the next call finds it."""
        try:
            result = job()
        except BaseException as error:
            self._idle.append(self)
            future.set_exception(error)
        else:
            self._idle.append(self)
            future.set_result(result)
