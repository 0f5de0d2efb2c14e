"""Writing to the terminal, and the exit codes."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TextIO

from ..analysis.styled import Line, plain
from ..analysis.styled import StyledText as StyledText
from ..analysis.styled import coloured_mark as coloured_mark
from ..analysis.words import inert

FINISHED, FAILED, REFUSED, STOPPED, SIGNALLED = 0, 1, 2, 3, 130

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}

_LINES_AT_ONCE = 1000


def say(*parts: StyledText, to: TextIO | None = None, end: str = "\n") -> None:
    stream = to or sys.stdout
    coloured = stream.isatty() and not os.environ.get("NO_COLOR")
    texts = []
    for part in parts:
        text, style = (part, "") if isinstance(part, str) else part
        texts.append(f"\x1b[{_STYLES[style]}m{inert(text)}\x1b[0m" if style and coloured else inert(text))
    _write("".join(texts) + end, stream)


def _write(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    stream.write(text.encode(encoding, "replace").decode(encoding))


def say_lines(lines: Iterable[Line]) -> None:
    rest = iter(lines)
    while some := list(islice(rest, _LINES_AT_ONCE)):
        if sys.stdout.isatty():
            say(*[part for line in some for part in (*line, "\n")], end="")
        else:
            _write(f"{plain(some)}\n", sys.stdout)


def remark(*parts: StyledText, end: str = "\n") -> None:
    """Progress and advice, kept off stdout."""
    say(*parts, to=sys.stderr, end=end)
    sys.stderr.flush()


def complain(message: str) -> None:
    remark(("error: ", "red"), message.replace("\n", "\n       "))


def print_json(value: Any) -> None:
    # With an indent, json falls back from C to Python, so only a person at a terminal gets one.
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None, check_circular=False))


def stream_json(head: dict[str, Any], key: str, items: Iterator[Any]) -> None:
    """Print an object whose last key holds a long list, with only one of its items in memory at a time."""
    indent = 2 if sys.stdout.isatty() else None
    sys.stdout.write(json.dumps(head | {key: []}, indent=indent).rpartition("]")[0])
    for index, text in enumerate(map(json.JSONEncoder(indent=indent, check_circular=False).encode, items)):
        sys.stdout.write(", " if index else "")
        sys.stdout.write(text)
    print("]}")
