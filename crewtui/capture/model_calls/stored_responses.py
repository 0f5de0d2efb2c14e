"""A raw response as it is kept in a result's `native`, and back again.

A stream's events differ in little but a few characters of text. So each text is stored whole, where the debugger can
find a secret in it, and a run of like events is stored once, with the lengths of their pieces.
"""

from __future__ import annotations

import re
from typing import Any

from ...wire.protocol import Json
from ..network.exchange import HttpResponse
from . import framing

_KEPT_HEADERS = re.compile(r"content-type|x-amzn-(errortype|bedrock-.*)", re.IGNORECASE)
_PIECES = frozenset(
    [
        "content",
        "text",
        "thinking",
        "reasoning",
        "reasoning_content",
        "refusal",
        "delta",
        "response",
        "arguments",
        "partial_json",
        "input",
    ]
)
_POSITIONS = ("index", "output_index", "content_index", "contentBlockIndex", "thought")  # these tell texts apart
_NOISE = ("obfuscation", "p", "sequence_number", "created", "created_at")  # padding, counters and times
_SLOT = "crewtui:text"


def store(response: HttpResponse, body: framing.Body) -> Json:
    headers = [[name, value] for name, value in response.headers if _KEPT_HEADERS.fullmatch(name)]
    native: Json = {"status": response.status, "headers": headers, "framing": body.framing}
    if len(body.events) == 1 and not body.events[0][0]:
        return native | {"body": body.events[0][1]}
    texts = _Texts()
    rows: list[list[Any]] = []  # a name, a template, how many events it stands for, and their pieces' lengths
    noise: Json = {}
    for name, data in body.events:
        lengths: list[int] = []
        template = texts.take_from(data, (), lengths)
        if isinstance(template, dict):
            template |= {key: noise.setdefault(key, template[key]) for key in _NOISE if key in template}
        if not rows or rows[-1][:2] != [name, template]:
            rows.append([name, template, 0, []])
        rows[-1][2] += 1
        rows[-1][3] += lengths
    return native | {"events": rows, "texts": ["".join(pieces) for pieces in texts.pieces]}


def is_stored_response(native: Any) -> bool:
    return isinstance(native, dict) and "framing" in native


def restore(native: Json) -> HttpResponse:
    events = [("", native["body"])] if "body" in native else _events(native)
    headers = [(name, value) for name, value in native["headers"]]
    return HttpResponse(native["status"], headers, framing.encode(framing.Body(native["framing"], events)))


class _Texts:
    def __init__(self) -> None:
        self.pieces: list[list[str]] = []
        self._slots: dict[tuple[str, ...], int] = {}

    def take_from(self, value: Any, path: tuple[str, ...], lengths: list[int]) -> Any:
        """A copy in which each piece of text has given way to the number of the text that it belongs to."""
        if isinstance(value, list):
            return [item if isinstance(item, str) else self.take_from(item, path, lengths) for item in value]
        if isinstance(value, dict):
            path += tuple(f"{key}={value[key]}" for key in _POSITIONS if key in value)
            return {key: self.take_from(item, (*path, key), lengths) for key, item in value.items()}
        if not (isinstance(value, str) and path and path[-1] in _PIECES):
            return value
        slot = self._slots.setdefault(path, len(self._slots))
        if slot == len(self.pieces):
            self.pieces.append([])
        self.pieces[slot].append(value)
        lengths.append(len(value))
        return {_SLOT: slot}


def _events(native: Json) -> list[framing.Event]:
    texts = native["texts"]
    starts = [0] * len(texts)
    last_pieces: dict[int, tuple[Json, str]] = {}

    def filled(value: Any, lengths: Any) -> Any:
        if isinstance(value, list):
            return [filled(item, lengths) for item in value]
        if not isinstance(value, dict):
            return value
        copy: Json = {}
        for key, item in value.items():
            if isinstance(item, dict) and _SLOT in item:
                slot = item[_SLOT]
                start, starts[slot] = starts[slot], starts[slot] + next(lengths)
                copy[key], last_pieces[slot] = texts[slot][start : starts[slot]], (copy, key)
            else:
                copy[key] = filled(item, lengths)
        return copy

    events = []
    for name, template, repeats, lengths in native["events"]:
        remaining = iter(lengths)
        events += [(name, filled(template, remaining)) for _ in range(repeats)]
    # A text can have grown since it was cut up, if it holds the project's folder or a secret.
    for slot, (holder, key) in last_pieces.items():
        holder[key] += texts[slot][starts[slot] :]
    return events
