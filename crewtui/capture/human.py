"""`input()` as a span. A person answers what the program has printed, so that is part of the question."""

from __future__ import annotations

import builtins
import functools
import hashlib
import sys
from typing import Any

from ..wire.kinds import KINDS
from ..wire.names import OBJECT_ADDRESS
from ..wire.project_files import project_folder
from ..wire.protocol import Json, Stamps
from . import spans
from .boundary import is_project_code

_real_input, _real_print = builtins.input, builtins.print
_printed = [0]  # the sum of the hashes of what was printed since the last question; threads print in any order


def install() -> None:
    builtins.input = ask_human
    builtins.print = _print


def ask_human(prompt: object = "", shown: str = "", name: str = "input") -> str:
    """`shown` is what the person needs to see in order to answer, where the program has not printed it."""

    def read(request: Json) -> str:
        if shown:
            print(shown, file=sys.stderr)
        return _real_input(request["prompt"])

    printed, _printed[0] = _printed[0], 0
    stamps: Stamps = {} if shown else {"printed:": f"{printed % 2**64:x}"}
    return str(spans.OpenSpan("human", name, {"prompt": str(prompt), "shown": shown}, stamps=stamps).run(read))


@functools.wraps(_real_print)
def _print(*values: Any, **options: Any) -> None:
    # A served tool prints nothing, so what a tool prints is left out.
    if options.get("file") in (None, sys.stdout) and is_project_code(sys._getframe(1)) and not _is_inside_a_call():
        values = tuple(map(str, values))
        text = OBJECT_ADDRESS.sub("", " ".join(values).replace(str(project_folder()), "")).encode(errors="replace")
        _printed[0] += int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "big")
    _real_print(*values, **options)


def _is_inside_a_call() -> bool:
    span = spans.current.get()
    while span and not KINDS[span.kind].served:
        span = span.parent
    return span is not None
