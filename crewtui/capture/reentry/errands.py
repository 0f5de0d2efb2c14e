"""What a request leaves to be done after its function has returned: a stream, background tasks, threads and jobs."""

from __future__ import annotations

import asyncio
import inspect
import threading
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from .. import boundary, spans, start_up
from ..patching import Original, wrap_again

_POLL = 0.01  # seconds


class Errands:
    """Make it just before the call."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._threads: list[threading.Thread] = []
        self._jobs: list[Future[Any] | asyncio.Task[Any]] = []
        wrap_again(threading.Thread, "start", self._start_thread)
        wrap_again(ThreadPoolExecutor, "submit", self._start_job)
        wrap_again(asyncio.BaseEventLoop, "create_task", self._start_job)

    def finish(self, result: Any, background: list[Any]) -> None:
        if inspect.isawaitable(result):
            result = self._loop.run_until_complete(result)
        response = result[0] if isinstance(result, tuple) and result else result  # Flask's may come with a status
        is_flasks = hasattr(response, "is_streamed")
        stream = response.response if is_flasks else getattr(response, "body_iterator", response)
        if inspect.isgenerator(stream):
            for _ in stream:
                pass
        own = [response.background] if hasattr(response, "raw_headers") and response.background else []
        self._loop.run_until_complete(self._wait(stream, dict.fromkeys([*background, *own])))

    async def _wait(self, stream: Any, background: Iterable[Any]) -> None:
        if hasattr(stream, "__aiter__"):
            async for _ in stream:
                pass
        for tasks in background:
            await tasks()
        while any(thread.is_alive() for thread in self._threads) or not all(job.done() for job in self._jobs):
            await asyncio.sleep(_POLL)

    def _start_thread(self, original: Original, thread: threading.Thread) -> None:
        original(thread)
        if _is_the_requests("threading"):
            self._threads.append(thread)

    def _start_job(self, original: Original, /, *args: Any, **kwargs: Any) -> Any:
        job = original(*args, **kwargs)
        if _is_the_requests("asyncio"):
            self._jobs.append(job)
        return job


def _is_the_requests(through: str) -> bool:
    """Whether the project's own code is starting it, for this request. A library's workers may never end."""
    if spans.current.get() or start_up.is_starting_up():
        return False
    callers = (each for each in boundary.callers() if not str(each.f_globals.get("__name__")).startswith(through))
    caller = next(callers, None)
    return caller is not None and boundary.is_project_code(caller)
