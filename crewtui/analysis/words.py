"""Text and figures made fit to show."""

from __future__ import annotations

import re

# Escape sequences can redraw a terminal or set its clipboard; bidirectional overrides can reorder a line.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def inert(text: str) -> str:
    """All outside text passes through here on its way to a terminal or a page. It is never read as markup."""
    return _ACTIVE.sub(lambda found: "␛" if found[0] == "\x1b" else "\ufffd", text.replace("\r\n", "\n"))


def without_colours(log: str) -> str:
    """Some programs colour their output even into a pipe. `inert` would show those codes as clutter."""
    return _COLOUR_CODE.sub("", log)


def squeezed(text: str) -> str:
    """On one line, keeping a space at either end."""
    return inert(re.sub(r"\s+", " ", text))


def preview(text: str, limit: int = 200) -> str:
    """On one line, and cut short at the limit."""
    line = inert(" ".join(text[: limit * 4].split()))
    return line if len(line) <= limit and len(text) <= limit * 4 else f"{line[: limit - 1]}…"


def last_words(text: str, limit: int) -> str:
    """The end of a line, within the limit. It starts at a word where it can."""
    return text if len(text) <= limit else "…" + re.sub(r"^\S* (?=\S)|^.", "", text[-limit:], count=1)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def tokens(number: int) -> str:
    if number >= 1_000_000:
        return f"{number / 1_000_000:.1f}M tok"
    return f"{number / 1000:.1f}k tok" if number >= 1000 else f"{number} tok"


def money(dollars: float | None) -> str:
    if dollars is None:
        return "cost unknown"
    return "$0" if not dollars else f"${dollars:.{2 if dollars >= 1 else 3 if dollars >= 0.01 else 4}f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 0.1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds // 60:.0f} min {seconds % 60:.0f} s"
