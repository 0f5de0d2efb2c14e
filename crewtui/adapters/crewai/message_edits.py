"""Carrying an edit of the messages that went out back into the list that the caller passed to the LLM.

The two differ: a provider's client merges, wraps or adds messages, and hides files and signatures in them.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from ...wire.protocol import Json
from .chat import shown_message


def with_edit(originals: list[Any], before: list[Json], after: list[Json]) -> list[Any]:
    """`originals` were sent as `before`, which has been edited into `after`."""
    shown = [shown_message(message) for message in originals]
    sources = _sources(shown, before)
    slots: list[list[Any]] = [[message] for message in originals] + [[]]  # what takes the place of each original
    place = 0
    for index, message in _aligned(before, after):
        own = [] if index is None else sources[index]
        if index is not None and message and _identity(message) == _identity(before[index]):
            place = own[-1] + 1 if own else place
            continue
        for each in own:
            slots[each].pop()
        place = own[0] if own else place
        if message:
            alike = [each for each in own if shown[each]["role"] == message["role"]] or own
            merged = _merged(originals[alike[0]] if own else None, {} if index is None else before[index], message)
            is_replacement = bool(own) or place == len(originals)
            slots[place].insert(len(slots[place]) if is_replacement else -1, merged)
        place = own[-1] + 1 if own else place
    return [message for slot in slots for message in slot]


def _aligned(before: list[Json], after: list[Json]) -> Iterator[tuple[int | None, Json | None]]:
    """Each message's place in `before` and what it has become. One was added if it has no place."""
    matcher = SequenceMatcher(None, [*map(_identity, before)], [*map(_identity, after)], autojunk=False)
    for _, start, end, new_start, new_end in matcher.get_opcodes():
        waiting = after[new_start:new_end]
        for index in range(start, end):
            roles = [message["role"] for message in waiting]
            if before[index]["role"] not in roles:
                yield index, None
                continue
            at = roles.index(before[index]["role"])
            yield from ((None, added) for added in waiting[:at])
            yield index, waiting[at]
            waiting = waiting[at + 1 :]
        yield from ((None, added) for added in waiting)


def _sources(originals: list[Json], sent: list[Json]) -> list[list[int]]:
    """For each message that was sent, the originals that it was made from."""
    texts, sent_texts = [*map(_text_of, originals)], [*map(_text_of, sent)]
    sources: list[list[int]] = []
    for _, start, end, sent_start, sent_end in SequenceMatcher(None, texts, sent_texts, autojunk=False).get_opcodes():
        if end - start == sent_end - sent_start:
            sources += [[index] for index in range(start, end)]
            continue
        unclaimed = list(range(start, end))
        for text in sent_texts[sent_start:sent_end]:
            sources.append([index for index in unclaimed if texts[index] and texts[index] in text])
            unclaimed = [index for index in unclaimed if index not in sources[-1]]
    return sources


def _merged(original: Any, before: Json, after: Json) -> Json:
    """Only what was edited changes, so the original keeps its files, its cache marks and its signatures."""
    if not isinstance(original, dict):
        kept = {key: after[key] for key in ("role", "tool_calls", "tool_call_id", "name") if key in after}
        return kept | {"content": _text_of(after)}
    message = dict(original)
    if isinstance(blocks := original.get("content"), list):
        attachments = [block for block in blocks if not (isinstance(block, dict) and "text" in block)]
        message["content"] = [{"type": "text", "text": _text_of(after)}, *attachments]
    else:
        message["content"] = _text_of(after)
    if _calls_of(after) != _calls_of(before):
        message = {key: value for key, value in message.items() if key not in ("tool_calls", "raw_tool_call_parts")}
        message |= {"tool_calls": after["tool_calls"]} if after.get("tool_calls") else {}
    return message


def _identity(message: Json) -> str:
    return json.dumps([message["role"], _text_of(message), _calls_of(message)])


def _calls_of(message: Json) -> list[Json]:
    return [call["function"] for call in message.get("tool_calls") or ()]


def _text_of(message: Json) -> str:
    content = message.get("content") or ""
    if isinstance(content, list):
        return "\n".join(str(block["text"]) for block in content if isinstance(block, dict) and "text" in block)
    return content if isinstance(content, str) else json.dumps(content)
