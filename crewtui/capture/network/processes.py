"""subprocess, and what is built on it: os.popen and asyncio's processes."""

from __future__ import annotations

import inspect
import os
import subprocess
from contextvars import ContextVar
from typing import Any, NamedTuple

from ...wire.payloads import OutsideResult
from ...wire.system import WINDOWS
from .. import boundary
from ..context import setting
from ..patching import Original, wrap, wrap_method
from . import process_output
from .commands import Command
from .process_output import Recording
from .request_span import RequestSpan, off_loop


class _Decided(NamedTuple):
    """A coroutine gets its verdict before it comes to Popen, which would block."""

    command: Command
    call: RequestSpan
    served: OutsideResult | None


_given: ContextVar[tuple[Any, Any] | None] = ContextVar("crewtui input", default=None)  # a command, and its input
_decided: ContextVar[_Decided | None] = ContextVar("crewtui decided", default=None)
_RECORDING = "_crewtui_recording"


def patch(module: Any) -> None:
    wrap_method(module.Popen, "__init__", _open)
    wrap_method(module.Popen, "wait", _after_recording)
    wrap_method(module.Popen, "poll", _after_recording)
    wrap("subprocess:run", _run)
    for name in ("send_signal", "terminate", "kill") if WINDOWS else ():
        wrap_method(module.Popen, name, _end)


def patch_asyncio(asyncio: Any) -> None:
    wrap_method(asyncio.BaseEventLoop, "subprocess_exec", _open_in_loop)
    wrap_method(asyncio.BaseEventLoop, "subprocess_shell", _open_in_loop)
    wrap_method(asyncio.base_subprocess.BaseSubprocessTransport, "_process_exited", _exited_in_loop)


def _run(original: Original, *args: Any, **options: Any) -> Any:
    with setting(_given, (args[0] if args else options.get("args"), options.get("input"))):
        return original(*args, **options)


def _open(original: Original, process: Any, *positional: Any, **named: Any) -> None:
    if not boundary.watching():
        original(process, *positional, **named)
        return
    options = dict(zip(list(inspect.signature(original).parameters)[1:], positional, strict=False), **named)
    args, decided, given = options.pop("args"), _decided.get(), _given.get()
    known_input = given[1] if given and given[0] is args else None
    args = args if isinstance(args, (str, bytes, os.PathLike, list, tuple)) else list(args)

    def start(args: Any, options: dict[str, Any]) -> None:
        with boundary.unwatched():
            original(process, args, **options)

    if decided:
        command, call, served = decided
    elif (command := Command(args, options, known_input)).is_housekeeping:
        start(args, options)
        return
    else:
        call = command.call().begin()
        served = None if call.is_live else call.served()
    if not call.is_live:
        command.files.put_back(call.recorded.get("wrote", {}))
        with boundary.unwatched():
            process_output.play(start, options, served)
        process.args = args
        return
    recording = Recording(call, command)
    with call.working():
        recording.start(process, start, args, options)
    vars(process)[_RECORDING] = recording
    if not decided:  # an event loop collects the exit code by itself
        recording.end_with(lambda: process._wait(None))


def _end(original: Original, process: Any, *args: Any) -> Any:
    if process.returncode is None and (recording := vars(process).get(_RECORDING)):
        recording.was_ended = True
    return original(process, *args)


def _after_recording(original: Original, process: Any, *args: Any, **kwargs: Any) -> Any:
    code = original(process, *args, **kwargs)
    if code is not None and (recording := vars(process).get(_RECORDING)) and recording.is_ending:
        recording.ended.result()
    return code


async def _open_in_loop(original: Original, loop: Any, protocol: Any, *words: Any, **options: Any) -> Any:
    if not boundary.watching():
        return await original(loop, protocol, *words, **options)
    command = Command(
        words[0] if original.__name__ == "subprocess_shell" else words, {"stdin": subprocess.PIPE} | options
    )
    if command.is_housekeeping:
        with boundary.unwatched():
            return await original(loop, protocol, *words, **options)
    call = await command.call().abegin()
    with setting(_decided, _Decided(command, call, None if call.is_live else await off_loop(call.served))):
        return await original(loop, protocol, *words, **options)


def _exited_in_loop(original: Original, transport: Any, code: int) -> None:
    if (recording := getattr(transport._proc, _RECORDING, None)) is None:
        original(transport, code)
        return
    loop = transport._loop
    recording.ended.add_done_callback(
        lambda _: loop.is_closed() or loop.call_soon_threadsafe(original, transport, code)
    )
    recording.end_with(lambda: code)
