"""Ids that libraries generate, known by value. They differ in each run, so a request is matched without them."""

from __future__ import annotations

import functools
import re
from types import ModuleType
from typing import Any

from .overrides import overrides
from .patching import Original, when_imported, wrap_method

_UUID = re.compile(r"[0-9a-f]{8}(-?)[0-9a-f]{4}\1[0-9a-f]{4}\1[0-9a-f]{4}\1[0-9a-f]{12}", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"<generated id (\d+)>")
_MOST_IN_A_SERVICE = 5000  # which runs for ever, so it forgets the older ones

_uuids: set[bytes] = set()  # without bytes 6 to 8, parts of which `uuid4` overwrites
_older_uuids: set[bytes] = set()
_others: list[str] = []


class GeneratedIds:
    """The generated ids in one request.

    Each becomes a numbered placeholder, so a served response can echo the new ones.
    """

    def __init__(self) -> None:
        self._ids: list[str] = []

    def add(self, generated: str) -> None:
        """For an id that the caller knows to be generated, such as a multipart boundary."""
        if generated and generated not in self._ids:
            self._ids.append(generated)

    def neutralise(self, text: str) -> str:
        for generated in found_in(text):
            self.add(generated)
        return self.neutralise_echoes(text)

    def neutralise_echoes(self, text: str) -> str:
        """For a response: only the ids that its request had."""
        for number, generated in sorted(enumerate(self._ids, 1), key=lambda each: -len(each[1])):
            text = text.replace(generated, f"<generated id {number}>")
        return text

    def restore(self, text: str) -> str:
        by_number = {str(number): generated for number, generated in enumerate(self._ids, 1)}
        return _PLACEHOLDER.sub(lambda found: by_number.get(found[1], found[0]), text)


def found_in(text: str) -> list[str]:
    uuids = (found[0] for found in _UUID.finditer(text))
    made_here = {each for each in uuids if _was_made(bytes.fromhex(each.replace("-", "")))}
    return sorted({*made_here, *(each for each in _others if each in text)}, key=text.index)


def note_uuid(data: bytes) -> None:
    global _uuids, _older_uuids
    if overrides.recording and len(_uuids) > _MOST_IN_A_SERVICE:
        _uuids, _older_uuids = set(), _uuids
    _uuids.add(data[:6] + data[9:])


def _was_made(uuid: bytes) -> bool:
    return (key := uuid[:6] + uuid[9:]) in _uuids or key in _older_uuids


def install() -> None:
    when_imported("email.generator", lambda module: wrap_method(module.Generator, "_make_boundary", _noting))
    when_imported("email.utils", _watch_message_ids)


def _watch_message_ids(module: ModuleType) -> None:
    make: Original = module.make_msgid
    vars(module)["make_msgid"] = functools.wraps(make)(functools.partial(_noting, make))


def _noting(original: Original, *args: Any, **kwargs: Any) -> Any:
    generated = original(*args, **kwargs)
    _others.append(generated.strip("<>"))
    if overrides.recording:
        del _others[:-_MOST_IN_A_SERVICE]
    return generated
