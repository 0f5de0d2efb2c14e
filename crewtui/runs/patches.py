"""An edit as a patch: what it changed in one request, made again in another."""

from __future__ import annotations

import json
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from .text_changes import Hunk, hunks

_JOINED_WITHIN = 12  # characters; changes that are this close stand or fall together
_KEPT_BY_A_REWRITE = 0.25  # the most that it has in common with the text that it replaces


class Patched(NamedTuple):
    value: Any
    fits: bool  # all that the edit changed is still there to be changed


def patched(original: Any, edited: Any, today: Any) -> Patched:
    """`today`, with the changes that made `edited` of `original`."""
    if edited in (original, today):
        return Patched(today, True)
    if today == original:
        return Patched(edited, True)
    match original, edited, today:
        case str(), str(), str():
            return _patched_text(original, edited, today)
        case dict(), dict(), dict():
            parts = {key: patched(original.get(key), value, today.get(key)) for key, value in edited.items()}
            changed = {key: part.value for key, part in parts.items() if key not in original or key in today}
            kept = {key: value for key, value in today.items() if key in edited or key not in original}
            lost = any(edited[key] != original[key] for key in parts.keys() - changed.keys())
            return Patched(kept | changed, not lost and all(parts[key].fits for key in changed))
        case list(), list(), list():
            return _patched_list(original, edited, today)
    return Patched(edited, False)


def _patched_text(original: str, edited: str, today: str) -> Patched:
    """A change with no place in today's text is left out. Where both changed the very same words, the edit wins."""
    ours, theirs = hunks(original, edited, _JOINED_WITHIN), hunks(original, today)
    kept = len(original) - sum(hunk.end - hunk.start for hunk in ours)
    if original and kept <= _KEPT_BY_A_REWRITE * min(len(original), len(edited)):
        return Patched(edited, False)
    placed = [_placed(hunk, theirs, original, today) for hunk in ours]
    pieces, position, fits = [], 0, all(fit for _, fit in placed)
    for hunk in sorted(hunk for hunk, _ in placed if hunk):
        if hunk.start < position:
            fits = False
        else:
            pieces += [today[position : hunk.start], hunk.text]
            position = hunk.end
    return Patched("".join([*pieces, today[position:]]), fits)


def _placed(hunk: Hunk, theirs: list[Hunk], original: str, today: str) -> tuple[Hunk | None, bool]:
    """Where a change goes in today's text, and whether it fits there."""
    start, end, text = hunk
    if start == end == len(original):
        return Hunk(len(today), len(today), text), True
    above = [other for other in theirs if other.end <= start and other.start < start]
    below = theirs[len(above) :]
    shift = sum(len(other.text) - (other.end - other.start) for other in above)
    if below and below[0][:2] == (start, end):
        if below[0].text.strip() == text.strip():
            return None, True  # the source now says what the edit said
        if start < end:
            return Hunk(start + shift, start + shift + len(below[0].text), text), False
    untouched_from, untouched_to = above[-1].end if above else 0, below[0].start if below else len(original)
    # A word that two texts share by chance is no place to go by, so a neighbour must have stayed too.
    has_neighbour = (original[untouched_from:start] + original[end:untouched_to]).strip()
    if end <= untouched_to and (has_neighbour or end == 0):
        return Hunk(start + shift, end + shift, text), True
    gone = original[start:end]
    if gone.strip() and original.count(gone) == today.count(gone) == 1:
        return Hunk(at := today.index(gone), at + len(gone), text), True
    return None, False


def _patched_list(original: list[Any], edited: list[Any], today: list[Any]) -> Patched:
    was, now = {new: old for old, new in counterparts(original, edited).items()}, counterparts(original, today)
    dropped = {now.get(old) for old in range(len(original)) if old not in was.values()}
    slots = [[] if index in dropped else [item] for index, item in enumerate(today)]
    before: dict[int, list[Any]] = {}  # what the edit added, by the slot that it goes before
    following, fits = len(today), True
    for index, item in reversed(list(enumerate(edited))):
        if (old := was.get(index)) is None:
            before.setdefault(following, []).insert(0, item)
        elif old in now:
            following = now[old]
            part = patched(original[old], item, today[following])
            slots[following], fits = [part.value], fits and part.fits
        else:
            fits = fits and item == original[old]
    return Patched([item for index, slot in enumerate([*slots, []]) for item in (*before.get(index, ()), *slot)], fits)


def counterparts(old: list[Any], new: list[Any]) -> dict[int, int]:
    """Where each item has gone. One that was changed is known by its role, or by the task that it came from."""
    before, after = ([json.dumps(item, sort_keys=True) for item in items] for items in (old, new))
    found: dict[int, int] = {}
    for _, start, end, position, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        for index in range(start, end):
            alike = (at for at in range(position, new_end) if _sort_of(new[at]) == _sort_of(old[index]))
            if (at := next(alike, None)) is not None:
                found[index], position = at, at + 1
    return found


def _sort_of(item: Any) -> object:
    return (item.get("role"), item.get("task")) if isinstance(item, dict) else None
