"""Finding in a text the secrets that are known by value."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from .names import looks_generated
from .shapes import Place
from .values import forms_of

_LONG_KEY = 20  # characters
_BLOCK = 8  # a piece of a long key is found by a block of this length, and then followed in both directions
_SHORTEST_PIECE = 12


class KnownValues:
    def __init__(self) -> None:
        self.forms: list[str] = []  # in the order in which they were learnt
        self._seen: set[str] = set()
        self._blocks: dict[str, tuple[str, int]] = {}  # each block's key, and its offset in that

    def add(self, secret: str) -> list[str]:
        """Returns the forms of it that are new."""
        if secret in self._seen:
            return []
        new = [form for form in forms_of(secret) if form not in self._seen]
        self.forms += new
        self._seen.update(new)
        if len(secret) >= _LONG_KEY and not re.match(
            r"[\w-]+(\.[\w-]+)+(:\d+)?/", secret
        ):  # an address has parts that are not secret
            self._blocks |= {secret[at : at + _BLOCK]: (secret, at) for at in range(0, len(secret) - _BLOCK, _BLOCK)}
        return new

    def places(self, text: str) -> Iterator[Place]:
        for form in [form for form in self.forms if form in text]:
            for start in _occurrences(form, text):
                end = start + len(form)
                is_in_a_longer_number = text[start - 1 : start].isdigit() or text[end : end + 1].isdigit()
                if not (form.isdigit() and is_in_a_longer_number):
                    yield start, end

    def pieces(self, text: str) -> Iterator[Place]:
        """Parts of long keys, such as are left when a line is wrapped or shortened."""
        for block in [block for block in self._blocks if block in text]:
            secret, offset = self._blocks[block]
            for at in _occurrences(block, text):
                start = at - _common_length(text[max(at - offset, 0) : at][::-1], secret[:offset][::-1])
                end = at + _common_length(text[at : at + len(secret)], secret[offset:])
                if end - start >= _SHORTEST_PIECE and looks_generated(text[start:end]):
                    yield start, end

    def unfinished_from(self, text: str) -> int:
        """Where a secret of several words begins that the text ends in the middle of. Otherwise, the text's length."""
        for form in [form for form in self.forms if " " in form.strip() or "\n" in form.strip()]:
            for at in _occurrences(form.split()[0], text, max(len(text) - len(form) + 1, 0)):
                if form.startswith(text[at:]):
                    return at
        return len(text)


def _occurrences(part: str, text: str, start: int = 0) -> Iterator[int]:
    while (at := text.find(part, start)) >= 0:
        yield at
        start = at + len(part)


def _common_length(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071
