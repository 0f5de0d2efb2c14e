"""Writing to the terminal, and the exit codes."""

from __future__ import annotations

import json
import os
import sys
from typing import Any, TextIO

from ..analysis.words import inert

FINISHED, FAILED, REFUSED, STOPPED, SIGNALLED = 0, 1, 2, 3, 130

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}

StyledText = str | tuple[str, str]  # text, or text and a style


def say(*parts: StyledText, to: TextIO | None = None, end: str = "\n") -> None:
    stream = to or sys.stdout
    coloured = stream.isatty() and not os.environ.get("NO_COLOR")
    texts = []
    for part in parts:
        text, style = (part, "") if isinstance(part, str) else part
        texts.append(f"\x1b[{_STYLES[style]}m{inert(text)}\x1b[0m" if style and coloured else inert(text))
    encoding = stream.encoding or "utf-8"
    stream.write(("".join(texts) + end).encode(encoding, "replace").decode(encoding))


def remark(*parts: StyledText, end: str = "\n") -> None:
    """Progress and advice, kept off stdout."""
    say(*parts, to=sys.stderr, end=end)
    sys.stderr.flush()


def complain(message: str) -> None:
    remark(("error: ", "red"), message.replace("\n", "\n       "))


def coloured_mark(mark: str) -> StyledText:
    return mark, {"✓": "green", "✗": "red"}.get(mark, "dim")


def print_json(value: Any) -> None:
    # With an indent, json falls back from C to Python, so only a person at a terminal gets one.
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None))
