"""`input()` as a span. A person answers what the program has printed, so that is part of the question."""

from __future__ import annotations

import builtins
import functools
import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..wire.kinds import KINDS
from ..wire.names import OBJECT_ADDRESS
from ..wire.project_files import is_project_file, project_folder
from ..wire.protocol import Json, Stamps
from ..wire.system import WINDOWS, move_folder
from . import spans
from .boundary import callers, is_project_code
from .overrides import overrides
from .patching import Original, when_imported, wrap_method

real_input, _real_print = builtins.input, builtins.print
# The libraries through which programs show text and ask questions, and the functions that they call for it.
_PRESENTERS = ("click", "typer", "rich", "pprint", "termcolor", "colorama")
_SHOWING = ("echo", "secho", "confirm", "prompt", "ask", "input", "print", "print_json", "pprint", "pp", "cprint")
# Timers are not recorded, and logs are full of them.
_DURATION = re.compile(
    r"[\d.]+ ?(ms|s|secs?|seconds?)\b|(took|elapsed|duration|latency|time)\W{1,3}[\d.:]+", re.IGNORECASE
)
_INFO = 20  # the level of a log's messages that are meant for the user
_is_project_file = functools.cache(is_project_file)
_PRINTED, _LOGGED = "printed:", "printed:log"
# The sums of the hashes of what was shown since the last question. Threads print in any order.
_shown = {_PRINTED: 0, _LOGGED: 0}


def install() -> None:
    builtins.input = ask_human
    builtins.print = _print
    sys.stdout.write = functools.partial(_write, _PRINTED, sys.stdout.write)  # type: ignore[method-assign]
    sys.stderr.write = functools.partial(_write, _LOGGED, sys.stderr.write)  # type: ignore[method-assign]
    when_imported("logging", lambda module: wrap_method(module.Logger, "callHandlers", _log))
    when_imported("loguru._handler", lambda module: wrap_method(module.Handler, "emit", _log_by_loguru))
    if WINDOWS:  # rich would take the log for an old console, and write to it piece by piece
        when_imported("rich.console", lambda rich: setattr(rich, "detect_legacy_windows", lambda: False))


def ask_human(prompt: object = "", shown: str = "", name: str = "input") -> str:
    """`shown` is what the person needs to see in order to answer, where the program has not printed it."""

    def read(request: Json) -> str:
        if shown and overrides.recording:  # the framework has shown it, and asks with no prompt
            return real_input()
        if shown:
            print(shown, file=sys.stderr)
        return real_input(request["prompt"])

    sums: Stamps = {name: f"{total % 2**64:x}" for name, total in _shown.items()}
    _shown.update(dict.fromkeys(sums, 0))
    stamps = {} if shown or overrides.recording else sums
    return str(spans.OpenSpan("human", name, {"prompt": str(prompt), "shown": shown}, stamps=stamps).run(read))


@functools.wraps(_real_print)
def _print(*values: Any, **options: Any) -> None:
    # A served tool prints nothing, so what a tool prints is left out.
    file = options.get("file")
    if file in (None, sys.stdout, sys.stderr) and is_project_code(sys._getframe(1)) and not _is_inside_a_call():
        values = tuple(map(str, values))
        _note(_PRINTED if file in (None, sys.stdout) else _LOGGED, " ".join(values))
    _real_print(*values, **options)


def _write(name: str, write: Callable[[str], int], text: str) -> int:
    written = write(text)
    caller = sys._getframe().f_back
    if caller and caller.f_globals is not globals() and _is_shown_by_the_program():
        # Colours, boxes and line breaks depend on the terminal.
        plain = re.sub(r"\x1b\[[\d;]*m", "", _portable(text))
        _note(name, "".join(re.findall(r"[\w.-]+", _DURATION.sub("", plain) if name == _LOGGED else plain)))
    return written


def _log(original: Original, logger: Any, record: Any) -> Any:
    if record.levelno >= _INFO and _is_project_file(record.pathname) and not _is_inside_a_call():
        with suppress(Exception):  # a handler will report arguments that don't fit
            _note(_LOGGED, record.getMessage())
    return original(logger, record)


def _log_by_loguru(original: Original, handler: Any, record: Any, *args: Any, **kwargs: Any) -> Any:
    if record["level"].no >= _INFO and _is_project_file(record["file"].path) and not _is_inside_a_call():
        _note(_LOGGED, record["message"])
    return original(handler, record, *args, **kwargs)


def _is_shown_by_the_program() -> bool:
    called = "print"
    for frame in callers():
        if is_project_code(frame):
            return called in _SHOWING and not _is_inside_a_call()
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in _PRESENTERS:
            break
        called = frame.f_code.co_name
    return False


def _note(name: str, text: str) -> None:
    data = _portable(_DURATION.sub("", text) if name == _LOGGED else text).encode(errors="replace")
    _shown[name] += int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), "big")


def _portable(text: str) -> str:
    return OBJECT_ADDRESS.sub("", move_folder(text, str(project_folder()), ""))


def _is_inside_a_call() -> bool:
    span = spans.current.get()
    while span and not KINDS[span.kind].served:
        span = span.parent
    return span is not None
