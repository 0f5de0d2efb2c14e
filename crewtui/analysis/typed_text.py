"""Telling the text that a person typed into a prompt from the text that the program put there."""

from __future__ import annotations

from collections.abc import Iterator

from ..runs.edits import request_before_edit
from ..runs.patches import counterparts
from ..runs.run import Span
from ..runs.span_text import message_text
from ..runs.text_changes import hunks

TYPED = "your edit"


def edited_calls(call: Span) -> list[Span]:
    """The calls whose edited messages may be in this one's prompt, since a conversation keeps them. Newest first."""
    if not any(edit.what == "request" and "messages" in edit.value for edit in call.run.plan.edits):
        return []
    siblings = call.run.children[call.parent_id]
    return [each for each in reversed(siblings) if each.edited and each.kind == "model" and each.id <= call.id]


def texts_before_edits(call: Span) -> dict[tuple[str, str], str]:
    """For the role and text of each edited message, the text that it had before. An added message had none."""
    before: dict[tuple[str, str], str] = {}
    for each in reversed(edited_calls(call)):
        old, new = request_before_edit(each)["messages"], each.request["messages"]
        sources = {at: old[index] for index, at in counterparts(old, new).items()}
        for at, message in enumerate(new):
            if sources.get(at) != message:
                was = message_text(sources[at]) if at in sources else ""
                before[message["role"], message_text(message)] = before.get((message["role"], was), was)
    return before


def through_edit(parts: list[tuple[str, str]], edited: str) -> Iterator[tuple[str, str]]:
    """The origins and texts of an edited message, from those that it had before."""
    pending = hunks("".join(text for _, text in parts), edited, joined_within=1)[::-1]
    start = position = 0
    for origin, text in parts:
        end = start + len(text)
        while pending and pending[-1].start <= end:
            hunk = pending.pop()
            yield from [(origin, text[position - start : hunk.start - start]), (TYPED, hunk.text)]
            position = hunk.end
        if position < end:
            yield origin, text[position - start :]
        start, position = end, max(position, end)
    yield from ((TYPED, hunk.text) for hunk in pending)
