"""Finding in a text the secrets that are known by value."""

from __future__ import annotations

import bisect
import itertools
import json
import os
import re
from collections.abc import Iterator

from .names import looks_generated
from .patterns import Place
from .values import forms_of

_LONG_KEY = 20  # characters
_BLOCK = 8  # a piece of a long key is found by a block of this length, and then followed in both directions
_SHORTEST_PIECE = 12
# A mail or a PEM file folds a long line after `=` (quoted-printable), or after a full line of base64.
_FOLDED_LINE = r"(?:[\w+/]{60}|(=))(\r|\\r|)$"
_FOLD_IN_JSON = r"\\(?:(?<==\\)|(?<=[\w+/]{60}\\))\\*[rn]"


class KnownValues:
    def __init__(self) -> None:
        self.forms: list[str] = []  # in the order in which they were learnt
        self._seen: set[str] = set()
        self._starts: set[str] = set()  # of each form, as JSON writes it
        self._blocks: dict[str, tuple[str, int]] = {}  # each block's key, and its offset in that

    def __contains__(self, secret: str) -> bool:
        return secret in self._seen

    def add(self, secret: str) -> list[str]:
        """Returns the forms of it that are new."""
        if secret in self._seen:
            return []
        new = [form for form in forms_of(secret) if form not in self._seen]
        self.forms += new
        self._seen.update(new)
        self._starts |= {json.dumps(form[:12])[1:-1] for form in new}
        if len(secret) >= _LONG_KEY and not re.match(
            r"[\w-]+(\.[\w-]+)+(:\d+)?/", secret
        ):  # an address has parts that are not secret
            self._blocks |= {secret[at : at + _BLOCK]: (secret, at) for at in range(0, len(secret) - _BLOCK, _BLOCK)}
        return new

    def take_over(self, other: KnownValues) -> list[str]:
        """Returns the forms that are new."""
        new = [form for form in other.forms if form not in self._seen]
        self.forms += new
        self._seen.update(new)
        self._blocks |= other._blocks
        self._starts |= other._starts
        return new

    def may_be_in(self, json_line: str) -> bool:
        return any(map(json_line.__contains__, self._starts)) or (
            bool(self.forms) and bool(re.search(_FOLD_IN_JSON, json_line))
        )

    def places(self, text: str) -> Iterator[Place]:
        yield from self._places(text)
        if self.forms and (folds := _folds(text)):
            ends = [0, *(end for _, end in folds)]
            lines = [text[start:end] for start, end in zip(ends, [*(start for start, _ in folds), None], strict=True)]
            starts = [0, *itertools.accumulate(map(len, lines[:-1]))]  # in the joined text
            for start, end in self._places("".join(lines)):
                first, last = bisect.bisect(starts, start) - 1, bisect.bisect(starts, end - 1) - 1
                yield ends[first] + start - starts[first], ends[last] + end - starts[last]

    def _places(self, text: str) -> Iterator[Place]:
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


def _folds(text: str) -> list[Place]:
    """What has to be taken out to join folded lines again. The line breaks may be escaped."""
    folds = []
    for line_break in ("\n", "\\n"):
        for at in _occurrences(line_break, text):
            may_be = (at >= 60 and " " not in text[at - 60 : at]) or "=" in text[max(at - 3, 0) : at]  # a quick test
            if may_be and (line := re.compile(_FOLDED_LINE).search(text, max(at - 62, 0), at)):
                folds.append((line.start(1 if line[1] else 2), at + len(line_break)))
    return sorted(folds)


def _occurrences(part: str, text: str, start: int = 0) -> Iterator[int]:
    while (at := text.find(part, start)) >= 0:
        yield at
        start = at + len(part)


def _common_length(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071
