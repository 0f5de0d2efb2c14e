"""`input()` as a span. A person answers what the program has printed, so that is part of the question."""

from __future__ import annotations

import builtins
import functools
import hashlib
import re
import sys
from collections.abc import Callable
from typing import Any

from ..wire.kinds import KINDS
from ..wire.names import OBJECT_ADDRESS
from ..wire.project_files import project_folder
from ..wire.protocol import Json, Stamps
from ..wire.system import move_folder
from . import spans
from .boundary import callers, is_project_code
from .overrides import overrides

_real_input, _real_print = builtins.input, builtins.print
# The libraries through which programs show text and ask questions, and the functions that they call for it.
_PRESENTERS = ("click", "typer", "rich", "pprint", "termcolor", "colorama")
_SHOWING = ("echo", "secho", "confirm", "prompt", "ask", "input", "print", "print_json", "pprint", "pp", "cprint")
_printed = [0]  # the sum of the hashes of what was printed since the last question; threads print in any order


def install() -> None:
    builtins.input = ask_human
    builtins.print = _print
    sys.stdout.write = functools.partial(_write, sys.stdout.write)  # type: ignore[method-assign]


def ask_human(prompt: object = "", shown: str = "", name: str = "input") -> str:
    """`shown` is what the person needs to see in order to answer, where the program has not printed it."""

    def read(request: Json) -> str:
        if shown and overrides.recording:  # the framework has shown it, and asks with no prompt
            return _real_input()
        if shown:
            print(shown, file=sys.stderr)
        return _real_input(request["prompt"])

    printed, _printed[0] = _printed[0], 0
    stamps: Stamps = {} if shown or overrides.recording else {"printed:": f"{printed % 2**64:x}"}
    return str(spans.OpenSpan("human", name, {"prompt": str(prompt), "shown": shown}, stamps=stamps).run(read))


@functools.wraps(_real_print)
def _print(*values: Any, **options: Any) -> None:
    # A served tool prints nothing, so what a tool prints is left out.
    if options.get("file") in (None, sys.stdout) and is_project_code(sys._getframe(1)) and not _is_inside_a_call():
        values = tuple(map(str, values))
        _note_printed(" ".join(values))
    _real_print(*values, **options)


def _write(write: Callable[[str], int], text: str) -> int:
    written = write(text)
    caller = sys._getframe().f_back
    if caller and caller.f_globals is not globals() and _is_shown_by_the_program():
        # Colours, boxes and line breaks depend on the terminal.
        _note_printed("".join(re.findall(r"[\w.-]+", re.sub(r"\x1b\[[\d;]*m", "", _portable(text)))))
    return written


def _is_shown_by_the_program() -> bool:
    called = "print"
    for frame in callers():
        if is_project_code(frame):
            return called in _SHOWING and not _is_inside_a_call()
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in _PRESENTERS:
            break
        called = frame.f_code.co_name
    return False


def _note_printed(text: str) -> None:
    data = _portable(text).encode(errors="replace")
    _printed[0] += int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), "big")


def _portable(text: str) -> str:
    return OBJECT_ADDRESS.sub("", move_folder(text, str(project_folder()), ""))


def _is_inside_a_call() -> bool:
    span = spans.current.get()
    while span and not KINDS[span.kind].served:
        span = span.parent
    return span is not None
