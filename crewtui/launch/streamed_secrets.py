"""Hiding secrets in text that arrives bit by bit, where one may be split between two bits."""

from __future__ import annotations

from typing import Literal

from ..wire.secrets import Secrets

_WORD_CHARACTERS = "".join(map(chr, range(ord("!"), ord("~") + 1)))
_LONGEST_SECRET = 8 * 1024
_MOST_HELD = 64 * 1024
_CONTEXT = 100  # characters of what has gone out that may name the next secret, as `Bearer` does


class Trickle:
    """Holds back the last line or word until it is whole."""

    def __init__(self, secrets: Secrets, unit: Literal["line", "word"]) -> None:
        self._secrets, self._unit = secrets, unit
        self._gone = self._held = ""

    def feed(self, more: str, is_last: bool = False) -> str:
        """The text that can go out now, with its secrets hidden."""
        text, start = self._gone + self._held + more, len(self._gone)
        end = len(text) if is_last else max(self._whole_up_to(text), start)
        if len(text) - end > _MOST_HELD:
            end = len(text) - _LONGEST_SECRET
        places = self._secrets.places_to_show(text) if end > start else []
        end = next((first for first, last in places if start <= first < end < last), end)
        inside = [(max(first, start), min(last, end)) for first, last in places if last > start and first < end]
        self._gone, self._held = _context(text[:end]), text[end:]
        return self._secrets.marked(text[start:end], [(first - start, last - start) for first, last in inside])

    def _whole_up_to(self, text: str) -> int:
        whole = text.rfind("\n") + 1 if self._unit == "line" else len(text.rstrip(_WORD_CHARACTERS))
        return min(whole, self._secrets.unfinished_from(text))


def _context(gone: str) -> str:
    """The lines of a private key are known only by the heading above them."""
    recent = gone[-_LONGEST_SECRET:]
    heading = recent.rfind("-----BEGIN ")
    return recent[heading:] if heading >= 0 and "-----END " not in recent[heading:] else recent[-_CONTEXT:]
