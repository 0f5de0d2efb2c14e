"""The figures and names in a text, and which of them changed when it was rewritten."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from . import words

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_FIGURE = re.compile(
    rf"(?<![\w.,])(?:(?P<date>\d{{4}}-\d\d-\d\d|\d\d? {_MONTH} \d{{4}}|{_MONTH} \d\d?, \d{{4}})|"
    r"[-−]?[$€£¥]?(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:[.,:]\d+)*)"
    r"(?P<scale> ?%|[A-Za-z]{1,3}\b| (?:thousand|million|billion|trillion)\b)?(?: [A-Z]{3}\b)?)"
)
_SCALES = {"thousand": "k", "million": "m", "billion": "b", "bn": "b", "trillion": "t"}
_WORD = re.compile(r"[^\W\d_][^\W_]*")
_LIST_NUMBER = re.compile(r"(?m)^[ \t#*]{0,20}(\d+)[.)] ")
_HEADING = re.compile(r"(?m)^(?:#+ .*|\*\*[^*\n]*\*\*:?)$")
_SENTENCE_START = re.compile(r"""(?:\A|[.!?:\n|])[ \t*_"'“(\[#>-]{0,20}(?=[^\W\d_])""")
_NEARBY = 60  # characters on either side that say what a figure or a name is about
_MOST_PAIRED = 60  # on either side, since each is compared with all of the others
_FILLERS = {"the", "and", "for", "with", "that", "was", "are", "has", "its", "from"}
_ALIKE = 0.15  # the share of nearby words that two must have in common to be about the same thing


class Claim(NamedTuple):
    """A figure or a name, where a text has it."""

    start: int
    text: str
    value: str  # the same however it is spelt
    kind: str  # only one of the same kind can take its place


@dataclass(frozen=True)
class ChangedClaim:
    old: str  # empty if it is new
    new: str  # empty if it is gone
    context: str  # the words around it


def unshared_claims(old: str, new: str) -> tuple[list[Claim], list[Claim]]:
    """For each text, the figures and names that the other lacks."""
    figures = [list(figures_of(text)) for text in (old, new)]
    spellings = [set(_WORD.findall(text)) for text in (old, new)]
    common_words = {word for each in spellings for word in each if word.islower()}

    def lacked(text: str, figures_here: list[Claim], other: list[Claim], other_words: set[str]) -> list[Claim]:
        values, known = {claim.value for claim in other}, common_words | {word.lower() for word in other_words}
        own = [claim for claim in figures_here if claim.value not in values]
        inside = {at for claim in figures_here for at in range(claim.start, claim.start + len(claim.text))}
        names = [name for name in _names(text, known) if name.start not in inside]
        return sorted([*own, *names])

    return lacked(old, figures[0], figures[1], spellings[1]), lacked(new, figures[1], figures[0], spellings[0])


def paired(old: str, gone: list[Claim], new: str, come: list[Claim]) -> list[ChangedClaim]:
    """Those that took another's place come first, and figures before names."""
    before = {claim: _nearby_words(old, claim) for claim in gone[:_MOST_PAIRED]}
    after = {claim: _nearby_words(new, claim) for claim in come[:_MOST_PAIRED]}
    likeness = {
        (was, now): len(before[was] & after[now]) / (len(before[was] | after[now]) or 1)
        for was in before
        for now in after
        if was.kind == now.kind
    }
    replaced, arrived = set[str](), set[str]()
    pairs: list[tuple[Claim | None, Claim | None]] = []
    for was, now in sorted(likeness, key=lambda pair: -likeness[pair]):
        if likeness[was, now] >= _ALIKE and was.value not in replaced and now.value not in arrived:
            replaced.add(was.value)
            arrived.add(now.value)
            pairs.append((was, now))
    pairs.sort(key=lambda pair: pair[1] or ())
    pairs += [(None, now) for now in _first_of_each(come) if now.value not in arrived and not _has(old, now)]
    pairs += [(was, None) for was in _first_of_each(gone) if was.value not in replaced and not _has(new, was)]
    pairs.sort(key=lambda pair: (not all(pair), any(claim and claim.kind == "name" for claim in pair)))
    return [
        ChangedClaim(was.text if was else "", now.text if now else "", _context(new if now else old, claim))
        for was, now in pairs
        if (claim := now or was)
    ]


def figures_of(text: str) -> Iterator[Claim]:
    numbering = {found.start(1) for found in _LIST_NUMBER.finditer(text)}
    for found in _FIGURE.finditer(text):
        if found["date"]:
            yield Claim(found.start(), found[0], found[0], "date")
        elif found.start() not in numbering:
            digits = re.sub(r",(?=\d{3}(?!\d))", "", found["digits"])
            digits = digits.rstrip("0").removesuffix(".") if digits.count(".") == 1 else digits
            sign, scale = "-" if found[0][0] in "-−" else "", (found["scale"] or "").strip().lower()
            scale = _SCALES.get(scale, scale)
            yield Claim(found.start(), found[0], sign + digits + scale, "number" if scale in "kmbt" else scale)


def _names(text: str, known: set[str]) -> Iterator[Claim]:
    """Runs of capitalised words that aren't `known`. A capital that opens a sentence, or in a heading, is no sign."""
    openers = {found.end() for found in _SENTENCE_START.finditer(text)}
    openers |= {word.start() for line in _HEADING.finditer(text) for word in _WORD.finditer(text, *line.span())}
    capitalised = [word for word in _WORD.finditer(text) if word[0][0].isupper() and len(word[0]) > 1]
    names = {word[0] for word in capitalised if word.start() not in openers or not word[0].istitle()}
    spans: list[tuple[int, int]] = []
    for word in capitalised:
        if word[0] in names and word[0].lower() not in known:
            goes_on = spans and text[spans[-1][1] : word.start()] in (" ", "-")
            spans.append((spans.pop()[0] if goes_on else word.start(), word.end()))
    return (Claim(start, text[start:end], text[start:end].lower(), "name") for start, end in spans)


def _has(text: str, claim: Claim) -> bool:
    return claim.text in text and bool(re.search(rf"(?<![\w.,]){re.escape(claim.text)}(?!\w|[.,]\d)", text))


def _first_of_each(claims: list[Claim]) -> list[Claim]:
    return sorted({claim.value: claim for claim in reversed(claims)}.values())


def _around(text: str, claim: Claim, reach: int) -> tuple[str, str]:
    """The whole words before and after it, within its sentence."""
    end = claim.start + len(claim.text)
    before, after = text[max(claim.start - reach, 0) : claim.start], text[end : end + reach]
    before = before.partition(" ")[2] if claim.start > reach else before
    after = after.rpartition(" ")[0] if end + reach < len(text) else after
    return re.split(r"[.!?]\s|\n", before)[-1], re.split(r"[.!?]\s|\n", after)[0]


def _nearby_words(text: str, claim: Claim) -> set[str]:
    """The nearest words count twice, since they are often its unit or what it measures."""
    before, after = _around(text, claim, _NEARBY)
    above, below = (re.findall(r"[^\W\d_]{3,}", side.lower()) for side in (before, after))
    above, below = ([word for word in side if word not in _FILLERS] for side in (above, below))
    return {*above, *below, *(f"nearest {word}" for word in (*above[-1:], *below[:1]))}


def _context(text: str, claim: Claim) -> str:
    before, after = _around(text, claim, _NEARBY // 2)
    return words.preview(f"{before}{claim.text}{after}".replace("**", "")).strip("-#| ")
