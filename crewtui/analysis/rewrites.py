"""Comparing prose that was rewritten. A word diff of it can't be read, so its passages are set side by side."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import chain, pairwise, zip_longest

from ..runs.text_changes import Mark
from . import words
from .claims import ChangedClaim, Claim, paired, unshared_claims
from .diff import changes

Side = list[tuple[Mark, str]]
Styled = Sequence[tuple[str, str]]  # texts, each with a style

MAX_CHARACTERS, _MAX_LINES = 100_000, 1_500
MOST_CLAIMS_SHOWN = 12
_FEWEST_WORDS = 15
_KEPT_WORDING = 0.6  # the share of its word pairs that a passage keeps when it is only touched up
_SAME_SUBJECT = 0.15  # the share of their words that two passages on one subject have in common
_MOST_ALIGNED = 80  # passages on either side


@dataclass(frozen=True)
class Passages:
    """A passage before and after. Either side may be empty."""

    old: Side
    new: Side

    @property
    def is_long(self) -> bool:
        """Whether it is likely to wrap, and so needs a gap after it."""
        return any(sum(len(text) for _, text in side) > 90 for side in (self.old, self.new))


@dataclass(frozen=True)
class Rewrite:
    claims: list[ChangedClaim]
    rows: list[Passages | int]  # a number counts lines that are the same

    @property
    def summary(self) -> str:
        if not (count := len(self.claims)):
            return "Reworded, with no new or missing figure or name."
        shown = f" (the first {MOST_CLAIMS_SHOWN} of {count:,})" if count > MOST_CLAIMS_SHOWN else ""
        return f"Rewritten. Figures and names that changed{shown}:"


@dataclass(frozen=True)
class _Line:
    start: int
    text: str


def rewrite(old: str, new: str) -> Rewrite | None:
    """None where a word diff reads well: a text that was only touched up, a short one, or data."""
    if max(len(old), len(new)) > MAX_CHARACTERS or all(text.lstrip()[:1] in "{[" for text in (old, new)):
        return None
    before, after = _lines(old), _lines(new)
    if max(len(before), len(after)) > _MAX_LINES:
        return None
    matcher = SequenceMatcher(None, [line.text for line in before], [line.text for line in after])
    steps = [(tag, before[a:a_end], after[b:b_end]) for tag, a, a_end, b, b_end in matcher.get_opcodes()]
    if not any(tag == "replace" and _is_rewritten(_joined(was), _joined(now)) for tag, was, now in steps):
        return None
    differing = [step for step in steps if step[0] != "equal"]  # so that a figure elsewhere doesn't hide a change
    gone, come = unshared_claims(_in_place(was for _, was, _ in differing), _in_place(now for _, _, now in differing))
    rows: list[Passages | int] = []
    for tag, was, now in steps:
        if tag != "equal":
            rows += [_passages(*pair, gone, come) for pair in _aligned(was, now)]
        elif len(was) == 1 and len(was[0].text) < 80:  # a heading, which helps to find one's way
            rows.append(Passages([("same", was[0].text)], [("same", was[0].text)]))
        else:
            rows.append(len(was))
    return Rewrite(paired(old, gone, new, come), rows)


def same_lines(count: int) -> str:
    return f"… {words.count(count, 'line')} the same"


def side_by_side(left: Styled, right: Styled, width: int, divider_style: str) -> Iterator[Styled]:
    """The lines of two texts, each wrapped in its half of the width."""
    half = max((width - 3) // 2, 2)
    blank = [(" " * half, "")]
    for one, other in zip_longest(_wrapped(left, half, pad=True), _wrapped(right, half, pad=False)):
        yield [*(one or blank), (" │ " if other else " │", divider_style), *(other or [])]


def _wrapped(pieces: Styled, width: int, pad: bool) -> Iterator[Styled]:
    from rich.console import Console
    from rich.text import Text

    text = Text.assemble(*((words.inert(text), style or " ") for text, style in pieces))
    for line in text.wrap(Console(), width, overflow="fold", tab_size=4):
        line.rstrip()
        styled = [(line.plain[span.start : span.end], str(span.style).strip()) for span in line.spans]
        yield [*styled, (" " * (width - line.cell_len), "")] if pad else styled


def _lines(text: str) -> list[_Line]:
    return [_Line(found.start(), found[0].rstrip()) for found in re.finditer(r"[^\n]+", text) if found[0].strip()]


def _in_place(stretches: Iterable[list[_Line]]) -> str:
    """Only these lines, each at the offset that it has in the whole text."""
    text = ""
    for line in chain(*stretches):
        text = text.ljust(line.start, "\n") + line.text
    return text


def _joined(lines: list[_Line]) -> str:
    return " ".join(line.text for line in lines)


def _is_rewritten(old: str, new: str, fewest_words: int = _FEWEST_WORDS) -> bool:
    """Text that was only added to, or cut, is not rewritten."""
    before, after = (Counter(pairwise(text.split())) for text in (old, new))
    shorter = min(before.total(), after.total())
    return shorter >= fewest_words and (before & after).total() < _KEPT_WORDING * shorter


def _aligned(old: list[_Line], new: list[_Line]) -> Iterator[tuple[_Line | None, _Line | None]]:
    """Pair the two that are most alike, then do the same above them and below them. The rest go in order."""
    before, after = (
        [set(re.findall(r"\w{4,}", line.text.lower())) for line in lines[:_MOST_ALIGNED]] for lines in (old, new)
    )
    scored = [
        (-len(was & now) / (len(was | now) or 1), a, b) for a, was in enumerate(before) for b, now in enumerate(after)
    ]
    anchors: list[tuple[int, int]] = []
    for score, a, b in sorted(scored):
        if -score >= _SAME_SUBJECT and all((a - x) * (b - y) > 0 for x, y in anchors):
            anchors.append((a, b))
    for (a, b), (next_a, next_b) in pairwise([(-1, -1), *sorted(anchors), (len(old), len(new))]):
        yield from [(old[a], new[b])] if a >= 0 else []
        yield from zip_longest(old[a + 1 : next_a], new[b + 1 : next_b])


def _passages(old: _Line | None, new: _Line | None, gone: list[Claim], come: list[Claim]) -> Passages:
    """In a passage that was touched up, each changed word is marked. In the others, only figures and names are."""
    if old and new and not _is_rewritten(old.text, new.text, fewest_words=0) and " " in old.text and " " in new.text:
        marked = list(changes(old.text, new.text))
        return Passages(*([each for each in marked if each[0] != other] for other in ("added", "removed")))
    return Passages(_with_claims(old, gone, "removed"), _with_claims(new, come, "added"))


def _with_claims(line: _Line | None, claims: list[Claim], mark: Mark) -> Side:
    if line is None:
        return []
    side: Side = []
    position = 0
    for claim in claims:
        if position <= (at := claim.start - line.start) < len(line.text):
            side += [("same", line.text[position:at]), (mark, claim.text)]
            position = at + len(claim.text)
    return [*side, ("same", line.text[position:])]
