"""Finding runs where no server marks them: the script, and the jobs of a queue, a thread or a worker's loop.

A job is a call of a project's function that a library, a thread or an endless loop has made. It is found on the stack
when it first does something that is recorded, and it ends when Python lets go of its frame. An exception or a cycle may
keep that alive, so a job that has become a run is also looked for on its thread's stack, now and then.
"""

from __future__ import annotations

import _thread
import ast
import functools
import inspect
import os
import re
import sys
import threading
import time
import traceback
from pathlib import Path
from types import FrameType
from typing import Any, Literal

from ..capture import boundary, faults, scopes, spans
from ..capture.native_functions import replace
from ..capture.patching import Original, wrap_again
from ..wire.project_files import is_project_file, project_folder, project_path
from ..wire.protocol import FromChild
from ..wire.run_files import Source
from . import runs
from .backlog import Backlog
from .runs import RecordedRun

# These call the project's code as part of its own work. So does the standard library, apart from the dispatchers.
_PASSERS_ON = {"__main__", "crewai", "crewtui", "_crewtui", "pydantic", "click", "typer", "fire", "hydra", "tenacity"}
_PASSERS_ON |= {"backoff", "wrapt", "decorator", "anyio", "uvloop", "coverage", "sentry_sdk", "opentelemetry"}
_DISPATCHERS = {"threading", "concurrent", "multiprocessing", "socketserver", "sched", "unittest"}
_ENDLESS = re.compile(r"(?i)consum|listen|subscri|queue|poll|stdin|\biter\(")  # what a worker's `for` goes over
_PAUSING = inspect.CO_COROUTINE | inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_LOOK_SECONDS = 0.1


class Request(RecordedRun):
    """A run that something else opens and closes."""

    def narrowed(self) -> scopes.RunScope:
        """A worker that it has started may go on to take other requests' jobs."""
        return self if self.is_open else _within(self, only_in_loops=True)

    def takes_kickoff(self) -> bool:
        return self.is_open or not _is_in_any_loop()


class Script(RecordedRun):
    def __init__(self, is_first: bool = True) -> None:
        super().__init__(backlog=_ScriptBacklog())
        self._is_first = is_first  # and not a forked copy

    def narrowed(self) -> scopes.RunScope:
        return _within(self, only_in_loops=False)

    def takes_kickoff(self) -> bool:
        """Whether running the script again would come to this kickoff, and then to an end."""
        return self._is_first and not _is_in_any_loop() and (self.has_begun or bool(_script_target()))

    def source(self, started: Any, inputs: Any) -> tuple[Any, str, Source]:
        kind, path = _script_target() or ("script", "")
        return kind, path, {"argv": sys.argv[1:], "entry": None}

    def inherited(self) -> list[Any]:
        return []


class _ScriptBacklog(Backlog):
    def tell(self, message: FromChild) -> None:
        super().tell(message)
        if message["type"] == "keep" and message["key"].startswith("token "):
            return  # it may be the service's signing key, which must not be in each of its recordings
        try:
            if message["type"] == "exit" or (not runs.start_up.left_out and _is_importing()):
                runs.start_up.tell(message)
        except Exception as error:
            faults.report(error)


class _Job(RecordedRun):
    def __init__(self, parent: RecordedRun, frame: FrameType) -> None:
        super().__init__()
        self._parent, self._thread = parent, threading.get_ident()
        self.can_pause = bool(frame.f_code.co_flags & _PAUSING)  # and so leave the stack before it has ended
        frame.f_trace = _Anchor(self)
        _lookout.close_those_that_left()

    def takes_kickoff(self) -> bool:
        """A thread or a websocket's handler may kick crews off right inside its endless loop."""
        return _job_frame(only_in_loops=True) is not None or not _is_in_any_loop()

    def has_left(self, innermost: dict[int, FrameType]) -> bool:
        frames = traceback.walk_stack(innermost[self._thread]) if self._thread in innermost else ()
        return not any(getattr(frame.f_trace, "job", None) is self for frame, _ in frames)

    def narrowed(self) -> scopes.RunScope:
        if threading.get_ident() != self._thread:
            return self if self.is_open else _within(self, only_in_loops=True)
        found = self._parent.narrowed()  # this thread may have gone on to its next job
        if found is self._parent and self.is_open:
            return self
        if found is self._parent and scopes.current.get() is self:
            scopes.current.set(found)
        return found

    def source(self, started: Any, inputs: Any) -> tuple[Any, str, Source]:
        self.edge = next((frame.f_back for frame in _stack() if getattr(frame.f_trace, "job", None) is self), None)
        try:
            return super().source(started, inputs)
        finally:
            self.edge = None

    def note_outcome(self, output: Any, error: BaseException | None) -> None:
        super().note_outcome(output, error)
        if self.can_pause:  # whatever it does afterwards is added to the run
            self.close()
        else:
            _lookout.add(self)

    def close(self, error: BaseException | None = None) -> None:
        if self.is_open and not self.has_begun and self.backlog.messages:  # it was only a step of the script
            if self._parent.has_begun or not self._parent.backlog.left_out:
                self._parent.hidden.update(self.hidden)
            self.backlog.hand_over(self._parent.link, [])
        _lookout.jobs.discard(self)
        super().close(error)


class _Anchor:
    """Rides on a frame in the place of a trace function, which Python calls only while something is tracing."""

    def __init__(self, job: _Job) -> None:
        self.job = job

    def __call__(self, *_event: Any) -> _Anchor:
        return self

    def __del__(self) -> None:
        try:
            self.job.close()
        except Exception as error:
            faults.report(error)


class _Lookout:
    """Its thread lives only while there is a job to look for."""

    def __init__(self) -> None:
        self.jobs: set[_Job] = set()
        self._is_looking = threading.Lock()

    def add(self, job: _Job) -> None:
        self.jobs.add(job)
        if self._is_looking.acquire(blocking=False):
            _thread.start_new_thread(self._keep_looking, ())  # which inherits no run

    def close_those_that_left(self) -> None:
        jobs = list(self.jobs)
        innermost = sys._current_frames() if jobs else {}
        left = [job for job in jobs if job.has_left(innermost)]
        innermost.clear()  # it holds this very frame
        for job in left:
            job.close()

    def _keep_looking(self) -> None:
        while True:
            time.sleep(_LOOK_SECONDS)
            try:
                self.close_those_that_left()
            except Exception as error:
                faults.report(error)
            if not self.jobs:
                self._is_looking.release()
                if not (self.jobs and self._is_looking.acquire(blocking=False)):
                    return


_lookout = _Lookout()


def install() -> None:
    script = Script()
    script.hidden.update(scopes.process.hidden)
    scopes.process = script


def start_afresh() -> None:
    """In a forked process. With its parent's state, each worker would draw the same ids."""
    global _lookout
    _lookout = _Lookout()
    parent, scopes.process = scopes.process, Script(is_first=False)
    scopes.process.hidden.update(parent.hidden)
    scopes.current.set(None)
    spans.current.set(None)
    scopes.settled.set(False)


def end_script() -> None:
    assert isinstance(scopes.process, Script)
    try:
        _lookout.close_those_that_left()
        scopes.process.close(None if hasattr(sys, "ps1") else getattr(sys, "last_value", None))
    except Exception as error:
        faults.report(error)


def notice_endings() -> None:
    """Wrap the places that a failed job's exception comes to: a log, a future, or the end of its thread."""
    from concurrent.futures import Future

    wrap_again(traceback.TracebackException, "__init__", _noticing)
    wrap_again(Future, "set_exception", _noticing)
    replace(threading, "excepthook", _noticing)
    replace(os, "_exit", _exit_at_once)


def _exit_at_once(original: Original, status: int) -> None:
    """As a forked worker does after its job."""
    try:
        _lookout.close_those_that_left()
    finally:
        original(status)


def _noticing(original: Original, *args: Any, **kwargs: Any) -> Any:
    given = (getattr(each, "exc_value", None) if isinstance(each, tuple) else each for each in args)
    for error in (each for each in given if isinstance(each, Exception)):
        for frame, _ in list(traceback.walk_tb(error.__traceback__))[1:]:  # the first has caught it
            if isinstance(frame.f_trace, _Anchor):
                frame.f_trace.job.close(error)
    return original(*args, **kwargs)


def _within(run: RecordedRun, only_in_loops: bool) -> scopes.RunScope:
    """The job that this code is part of, or else `run`."""
    if span := spans.current.get():
        return span.scope
    if (frame := _job_frame(only_in_loops)) is None or not (frame.f_trace is None or type(frame.f_trace) is _Anchor):
        return run
    job: _Job = getattr(frame.f_trace, "job", None) or _Job(run, frame)
    if scopes.current.get() is not job:
        scopes.current.set(job)  # for the threads and tasks that it starts
    return job


def _job_frame(only_in_loops: bool) -> FrameType | None:
    """The outermost function that a loop of the project has called. Failing that, one that a library has."""
    caller, caller_role, dispatched = None, "", None
    for frame in _stack():
        if (role := _role_of(frame)) == "project" and caller and frame.f_code.co_name[0] != "<":
            if caller_role == "project" and _is_in_loop(caller):
                return frame
            if caller_role == "dispatcher" and not only_in_loops:
                dispatched = dispatched or frame
        if role != "passes on":
            caller, caller_role = frame, role
    return dispatched


def _stack() -> list[FrameType]:
    """Outermost first. In a forked worker, the frames of its parent are left out."""
    frames = []
    for frame in boundary.callers():  # not ours, which would come to hold themselves and keep the job's alive
        frames.append(frame)
        if frame.f_globals.get("__name__") == "multiprocessing.process":
            break
    return frames[::-1]


def _role_of(frame: FrameType) -> str:
    return _role(frame.f_code.co_filename, str(frame.f_globals.get("__name__")))


@functools.lru_cache(maxsize=4096)
def _role(filename: str, module: str) -> Literal["project", "dispatcher", "passes on"]:
    if is_project_file(filename):
        return "project"
    package = module.partition(".")[0]
    is_plain = package in _PASSERS_ON or (package in sys.stdlib_module_names and package not in _DISPATCHERS)
    return "passes on" if is_plain or filename.startswith("<") else "dispatcher"


def _is_in_loop(frame: FrameType) -> bool:
    return frame.f_lineno in _lines_of(frame.f_code.co_filename)[0]


def _is_in_any_loop() -> bool:
    return any(_role_of(frame) == "project" and _is_in_loop(frame) for frame in _stack())


def _is_importing() -> bool:
    """Whether importing a module of the project would come to this code."""
    modules = [frame for frame in _stack() if frame.f_code.co_name == "<module>" and _role_of(frame) == "project"]
    lines = _lines_of(modules[-1].f_code.co_filename) if modules else None
    return bool(lines and modules[-1].f_lineno not in lines[0] and modules[-1].f_lineno not in lines[1])


@functools.cache
def _lines_of(filename: str) -> tuple[set[int], set[int]]:
    """The lines in the body of an endless loop, and those under `if __name__ == "__main__"`."""
    from ..capture.syntax import parse

    looped: set[int] = set()
    guarded: set[int] = set()
    with boundary.unwatched():
        nodes = ast.walk(parse(project_folder() / filename))
    for node in (node for node in nodes if isinstance(node, (ast.While, ast.For, ast.AsyncFor, ast.If))):
        lines = range(node.body[0].lineno, (node.body[-1].end_lineno or 0) + 1)
        if isinstance(node, ast.If):
            guarded.update(lines if "__main__" in ast.unparse(node.test) else ())
        elif _is_endless(node):
            looped.update(lines)
    return looped, guarded


def _is_endless(loop: ast.While | ast.For | ast.AsyncFor) -> bool:
    """A loop that counts, as one that retries does, is part of its script."""
    if isinstance(loop, ast.While):
        comparisons = (op for part in ast.walk(loop.test) if isinstance(part, ast.Compare) for op in part.ops)
        return not any(isinstance(op, (ast.Lt, ast.LtE, ast.Gt, ast.GtE)) for op in comparisons)
    return bool(_ENDLESS.search(ast.unparse(loop.iter)))


def _script_target() -> tuple[str, str] | None:
    """The project's script, or else its function that a command such as `crewai run` calls."""
    file = getattr(sys.modules.get("__main__"), "__file__", None)
    if not isinstance(file, str):
        return None
    if is_project_file(file):
        return "script", Path(project_path(str(project_folder() / file))).as_posix()
    frames = [frame for frame in _stack() if _role_of(frame) != "passes on"]
    if frames and _role_of(frames[0]) == "project" and frames[0].f_code.co_name in frames[0].f_globals:
        return "function", f"{frames[0].f_globals['__name__']}:{frames[0].f_code.co_name}"
    return None
