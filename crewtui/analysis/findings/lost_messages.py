"""What got lost between a model and its tools: a call that never ran, or a result that the model never saw."""

from __future__ import annotations

import bisect
import json
import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...runs.run import Span
from ...runs.span_text import message_content, message_text
from .check import Check, Sign, are_tools_recorded, is_token_count

_WRITTEN_CALL = re.compile(
    r"^\W*Action\W*:\W*(?P<name>[^\n]+)\s+\W*Action Input\W*:|<(?:tool_call|function=)", re.MULTILINE
)
_JSON_CALL = re.compile(r'\{\s*"(?:name|tool|function)"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters|args)"')
_LONG_RESULT = 4000  # characters
_STORED_RESULT = re.compile(r"tool-result-[\w-]+")  # the file in which CrewAI keeps a result that it has held back


class _Written(NamedTuple):
    reply: Span
    tool: str  # that its text calls
    moment: int


class WrittenCalls(Check):
    kinds = ("model",)

    def __init__(self) -> None:
        self._waiting: dict[int | None, _Written] = {}  # by parent

    def entered(self, span: Span) -> Iterable[Sign]:
        written = self._waiting.pop(span.parent_id, None)
        return _never_ran(written, span.entered) if written else ()

    def closed(self, parent: Span) -> Iterable[Sign]:
        written = self._waiting.pop(parent.id, None)
        return _never_ran(written, parent.exited or 0) if written else ()

    def exited(self, span: Span) -> Iterable[Sign]:
        if not span.failed and (name := _written_call(span)) and are_tools_recorded(span):
            self._waiting[span.parent_id] = _Written(span, name, span.exited or 0)
        return ()


class WithheldResults(Check):
    """Both tables are by parent. A result is reported when that ends, since the model may still fetch it."""

    kinds = ("model", "tool")

    def __init__(self) -> None:
        self._unsent: dict[int | None, list[Span]] = defaultdict(list)  # long results that await the next model call
        self._withheld: dict[int | None, list[Span]] = defaultdict(list)

    def entered(self, span: Span) -> Iterable[Sign]:
        if span.kind == "model":
            if (results := self._unsent.pop(span.parent_id, None)) and (left_out := list(_left_out_of(span, results))):
                self._withheld[span.parent_id] += left_out
        elif span.parent_id in self._withheld and _fetches_a_result(span):
            del self._withheld[span.parent_id]
        return ()

    def closed(self, parent: Span) -> Iterable[Sign]:
        self._unsent.pop(parent.id, None)
        return map(_never_seen, self._withheld.pop(parent.id, ()))

    def exited(self, span: Span) -> Iterable[Sign]:
        # A tool with no agent was called by the program, which may do as it likes with the result.
        if span.kind == "tool" and span.agent and not span.failed and len(span.result) > _LONG_RESULT:
            self._unsent[span.parent_id].append(span)
        return ()

    def finished(self) -> Iterator[Sign]:
        yield from map(_never_seen, self._withheld.pop(None, ()))


def _never_ran(written: _Written, by_moment: int) -> Iterator[Sign]:
    """Unless the framework read the text as a call, and ran it."""
    reply, name, moment = written
    siblings = reply.run.children[reply.parent_id]
    start, end = (bisect.bisect_left(siblings, at, key=lambda span: span.entered) for at in (moment, by_moment))
    if not any(span.traits.called_by_model and not is_token_count(span) for span in siblings[start:end]):
        message = f"{reply.agent} wrote out a call to {name} as text. It never ran, so any result there is made up."
        advice = "Use a model with native tool calls, and give the agent that tool."
        yield Sign("tool-call-as-text", reply, message, advice)


def _written_call(call: Span) -> str:
    """The tool that the reply's text calls, if it calls one."""
    message = call.result["message"]
    if message.get("tool_calls"):
        return ""
    text = message_content(message)
    if written := _WRITTEN_CALL.search(text):
        return (written["name"] or "a tool").strip("*` ")
    named = _JSON_CALL.search(text)
    return named[1] if named and named[1] in call.tool_names else ""


def _left_out_of(call: Span, results: list[Span]) -> Iterator[Span]:
    """The results that the prompt has no room for. Frameworks re-encode them, so their text is not compared."""
    messages, sizes = call.request["messages"], [len(tool.result) for tool in results]
    latest = [len(message_text(message)) for message in messages[-len(results) :]]
    if len(latest) == len(sizes) and all(map(operator.ge, sorted(latest), sorted(sizes))):
        return  # the usual case, in which a long conversation need not be read again
    room = [len(message_text(message)) for message in messages] or [0]
    for tool in sorted(results, key=lambda each: -len(each.result)):
        if 2 * max(room) < len(tool.result):
            yield tool
        else:
            room[room.index(max(room))] -= len(tool.result)


def _fetches_a_result(tool: Span) -> bool:
    return bool(_STORED_RESULT.search(json.dumps(tool.request["arguments"])))


def _never_seen(tool: Span) -> Sign:
    message = (
        f"{tool.name} returned {len(tool.result):,} characters, but {tool.agent} was shown only a preview, "
        "and answered without the rest."
    )
    advice = "Have the tool return less, or set use_better_compaction=False on the agent."
    return Sign("result-withheld", tool, message, advice)
