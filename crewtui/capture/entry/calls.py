"""The project's functions that are at work, with their arguments.

The stack at a kickoff doesn't say it all. A function may have changed its arguments by then, or have left the kickoff
to another thread or task. So a call is also noted where a framework makes it, and where work is handed over.
"""

from __future__ import annotations

import dis
import functools
import inspect
import itertools
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import CodeType, FrameType, FunctionType
from typing import Any

from ...wire.protocol import Json
from .. import scopes
from ..context import bare_jobs, carried
from ..patching import Original, when_imported
from .data import MOST_VALUES, NotData, Writer, is_own_file

# Whatever has called one of these is serving requests or running jobs, and is not part of any.
_SERVERS = {"uvicorn", "gunicorn", "hypercorn", "granian", "waitress", "socketserver", "tornado", "ipykernel"}
_SERVERS |= {"_pytest", "unittest", "celery", "rq", "dramatiq", "huey", "apscheduler", "schedule", "sched"}
_CHANGING = {"append", "extend", "insert", "pop", "popitem", "remove", "clear", "update", "sort", "reverse", "add"}
_ROOM_AT_HAND_OVER = 500  # values; a function may hand over thousands of jobs
_MOST_NOTED = 12


@dataclass
class Call:
    code: CodeType
    module: str
    name: str
    when: float = field(default_factory=time.perf_counter)
    frame_id: int = 0
    is_registered: bool = False  # a framework called it, so it is made again when its app is
    arguments: Json = field(default_factory=dict)
    request: Any = None  # a web request among them
    changed: list[str] = field(default_factory=list)  # arguments that are no longer what was passed
    obstacle: str = ""  # why it can't be called again


_noted: ContextVar[tuple[Call, ...]] = carried("calls", ())


def install() -> None:
    _watch(threading.Thread, "start", _handing_over)
    _watch(bare_jobs, "submit", _handing_over)
    when_imported("asyncio", _watch_asyncio)
    when_imported("anyio.to_thread", lambda module: _watch(module, "run_sync", _awaiting_a_thread))
    when_imported("asgiref.sync", _watch_asgiref)


def note_call(function: Any, args: Any, kwargs: Json) -> None:
    """A framework is about to call this, in the present task or thread. It replaces the last such call."""
    _noted.set(())
    while isinstance(function, functools.partial):
        function, args, kwargs = function.func, (*function.args, *args), function.keywords | kwargs
    if inspect.ismethod(function):
        function, args = function.__func__, (function.__self__, *args)
    inner = inspect.unwrap(function)
    if type(inner) is not FunctionType or not is_own_file(inner.__code__.co_filename):
        return
    call = Call(inner.__code__, inner.__module__, inner.__qualname__, is_registered=True)
    try:
        bound = _signature(inner).bind(*args, **kwargs).arguments
    except TypeError:
        call.obstacle = "a decorator gives it its arguments"
    else:
        _write_arguments(call, bound, _defaults(inner), MOST_VALUES)
    _noted.set((call,))


def at_work(began: float, edge: FrameType | None) -> list[Call]:
    """The calls that have led here since `began`, outermost first."""
    earlier: list[Call] = [call for call in _noted.get() if call.when >= began]
    beyond = [index + 1 for index, call in enumerate(earlier) if edge and call.frame_id == id(edge)]
    calls = earlier[max(beyond, default=0) :]
    return _with_frames(calls, list(project_frames(edge)) or _beyond_the_loop(edge), MOST_VALUES)


def _beyond_the_loop(edge: FrameType | None) -> list[FrameType]:
    """In `asyncio.run(crew.akickoff())` the event loop is no server. It runs only for the sake of this kickoff."""
    for frame, _ in traceback.walk_stack(sys._getframe(1)):
        if frame is edge:
            break
        if frame.f_code.co_name == "run_until_complete":
            is_for_this = frame.f_locals.get("future") is sys.modules["asyncio"].current_task()
            return list(project_frames(edge, frame)) if is_for_this else []
    return []


def project_frames(edge: FrameType | None = None, start: FrameType | None = None) -> Iterator[FrameType]:
    """Those of the project on this stack, innermost first, as far as the server."""
    frame: FrameType | None = start or sys._getframe(1)
    while frame and frame is not edge:
        if is_own_file(frame.f_code.co_filename):
            yield frame
        elif _is_server(frame.f_globals.get("__name__")):
            return
        frame = frame.f_back


def names_on_stack() -> list[str]:
    return [_name_of(frame.f_code) for frame in project_frames()]


def _name_of(code: CodeType) -> str:
    return getattr(code, "co_qualname", code.co_name)  # Python 3.10 has none


def _with_frames(noted: Iterable[Call], frames: list[FrameType], room: int) -> list[Call]:
    calls = list(noted)
    for frame in reversed(frames):
        if frame.f_code.co_name.startswith("<"):  # a module, a lambda or a comprehension
            continue
        known = next((call for call in calls if call.code is frame.f_code), None)
        if known is None:
            calls.append(_call_in(frame, room))
        elif known.is_registered and (known.obstacle or _is_decorated(frame)):
            calls[calls.index(known)] = _call_in(frame, room, is_registered=True)
    return calls


def _is_decorated(frame: FrameType) -> bool:
    """A decorator of the project's may pass on other arguments than it was given."""
    return bool(frame.f_back and is_own_file(frame.f_back.f_code.co_filename))


def _call_in(frame: FrameType, room: int, is_registered: bool = False) -> Call:
    code, held = frame.f_code, frame.f_locals
    call = Call(
        code, frame.f_globals.get("__name__", ""), _name_of(code), frame_id=id(frame), is_registered=is_registered
    )
    names = _parameters(code)
    if code.co_flags & inspect.CO_NESTED and not is_registered:
        call.obstacle = "it is defined inside another function"
    elif missing := [name for name in names if name not in held]:
        call.obstacle = f"it has deleted {missing[0]}"
    else:
        function = inspect.unwrap(frame.f_globals.get(code.co_name, _call_in))
        defaults = _defaults(function) if getattr(function, "__code__", None) is code else {}
        _write_arguments(call, {name: held[name] for name in names}, defaults, room)
        call.changed = [name for name, offset in _first_changes(code).items() if offset < frame.f_lasti]
    return call


def _write_arguments(call: Call, values: Json, defaults: Json, room: int) -> None:
    writer = Writer(room)
    if call.code.co_freevars and call.code.co_flags & inspect.CO_VARARGS and not call.code.co_argcount:
        call.obstacle = "it is a decorator's wrapper"
    for name, value in values.items():
        if name in defaults and value is defaults[name]:
            continue
        try:
            call.arguments[name] = writer.write(value)
        except NotData as sort:
            call.obstacle = f"its argument `{name}` is not data ({sort})"
    call.request = writer.request


def _parameters(code: CodeType) -> tuple[str, ...]:
    starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]


def _defaults(function: Any) -> Json:
    parameters = _signature(function).parameters.values()
    return {each.name: each.default for each in parameters if not isinstance(each.default, (list, dict, set))}


@functools.lru_cache(maxsize=1024)
def _signature(function: Any) -> inspect.Signature:
    return inspect.signature(function)


@functools.lru_cache(maxsize=1024)
def _first_changes(code: CodeType) -> dict[str, int]:
    """For each parameter that the code rebinds or changes in place, the offset at which it first does."""
    parameters = set(_parameters(code)) - {"self"}
    changes: dict[str, int] = {}
    steps = list(dis.get_instructions(code))
    for index, step in enumerate(steps):
        names = step.argval if isinstance(step.argval, tuple) else (step.argval,)  # 3.13 joins two instructions
        if step.opname.startswith(("STORE_FAST", "STORE_DEREF")):
            changed = names[:1] if step.opname.endswith("LOAD_FAST") else names
        elif step.opname.startswith(("LOAD_FAST", "LOAD_DEREF")) and _is_changed_by(steps[index + 1 : index + 8]):
            changed = names[-1:]
        else:
            continue
        for name in parameters.intersection(changed):
            changes.setdefault(name, step.offset)
    return changes


def _is_changed_by(steps: list[dis.Instruction]) -> bool:
    """Whether these change the value that has just been loaded, or a part of it."""
    for step, following in itertools.pairwise(steps):
        is_attribute = step.opname in ("LOAD_ATTR", "LOAD_METHOD")
        if step.opname in ("STORE_ATTR", "COPY", "DUP_TOP") or following.opname == "STORE_SUBSCR":
            return step.opname not in ("COPY", "DUP_TOP") or following.opname == "LOAD_ATTR"
        if not is_attribute or step.argval in _CHANGING:
            return is_attribute
    return False


@functools.lru_cache(maxsize=4096)
def _is_server(module: str | None) -> bool:
    return str(module).partition(".")[0] in _SERVERS or module == "asyncio.events"


# Handing work to another thread or task


@contextmanager
def _with_callers() -> Iterator[None]:
    before = _noted.get()
    with suppress(Exception):
        _noted.set(tuple(_with_frames(before, list(project_frames()), _ROOM_AT_HAND_OVER)[-_MOST_NOTED:]))
    try:
        yield
    finally:
        _noted.set(before)  # `reset` would raise if a coroutine were closed from another context


def _handing_over(original: Original) -> Original:
    """A crew hands over much work of its own, so these two wrappers are kept as thin as can be."""

    @functools.wraps(original)
    def hand_over(*args: Any, **kwargs: Any) -> Any:
        if scopes.settled.get():
            return original(*args, **kwargs)
        with _with_callers():
            return original(*args, **kwargs)

    return hand_over


def _awaiting_a_thread(original: Original) -> Original:
    @functools.wraps(original)
    async def await_thread(*args: Any, **kwargs: Any) -> Any:
        if scopes.settled.get():
            return await original(*args, **kwargs)
        with _with_callers():
            return await original(*args, **kwargs)

    return await_thread


def _watch(owner: Any, name: str, wrap: Callable[[Original], Original]) -> None:
    setattr(owner, name, wrap(getattr(owner, name)))


def _watch_asyncio(asyncio: Any) -> None:
    _watch(asyncio, "to_thread", _awaiting_a_thread)
    _watch(asyncio.BaseEventLoop, "create_task", _handing_over)


def _watch_asgiref(asgiref: Any) -> None:
    """Django's way between threads and coroutines. It copies the context before it submits a job."""
    _watch(asgiref.SyncToAsync, "__call__", _awaiting_a_thread)
    _watch(asgiref.AsyncToSync, "__call__", _handing_over)
