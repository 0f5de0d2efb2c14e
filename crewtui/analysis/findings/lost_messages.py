"""What got lost between a model and its tools: a call that never ran, or a result that the model never saw."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...runs.run import Span
from ...runs.span_text import message_content, message_text
from ...wire.kinds import KINDS
from .check import Check, Sign, are_tools_recorded, is_token_count

_WRITTEN_CALL = re.compile(
    r"^\W*Action\W*:\W*(?P<name>[^\n]+)\s+\W*Action Input\W*:|<(?:tool_call|function=)", re.MULTILINE
)
_JSON_CALL = re.compile(r'\{\s*"(?:name|tool|function)"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters|args)"')
_LONG_RESULT = 4000  # characters
_STORED_RESULT = re.compile(r"tool-result-[\w-]+")  # the file in which CrewAI keeps a result that it has held back
_NOT_QUIET = tuple(name for name, kind in KINDS.items() if not kind.quiet)


class WrittenCalls(Check):
    kinds = _NOT_QUIET

    def __init__(self) -> None:
        self._waiting: dict[int | None, tuple[Span, str]] = {}  # by parent, a reply and the tool that its text calls

    def entered(self, span: Span) -> Iterator[Sign]:
        if span.traits.called_by_model and not is_token_count(span):
            self._waiting.pop(span.parent_id, None)  # the framework read the text as a call, and ran it
        elif span.kind == "model":
            yield from self._never_ran(span.parent_id)

    def exited(self, span: Span) -> Iterator[Sign]:
        yield from self._never_ran(span.id)
        if span.kind == "model" and not span.failed and (name := _written_call(span)) and are_tools_recorded(span):
            self._waiting[span.parent_id] = span, name

    def _never_ran(self, parent_id: int | None) -> Iterator[Sign]:
        if written := self._waiting.pop(parent_id, None):
            span, name = written
            message = f"{span.agent} wrote out a call to {name} as text. It never ran, so any result there is made up."
            advice = "Use a model with native tool calls, and give the agent that tool."
            yield Sign("tool-call-as-text", span, message, advice)


class WithheldResults(Check):
    """Both tables are by parent. A result is reported when that ends, since the model may still fetch it."""

    kinds = _NOT_QUIET

    def __init__(self) -> None:
        self._unsent: dict[int | None, list[Span]] = defaultdict(list)  # long results that await the next model call
        self._withheld: dict[int | None, list[Span]] = defaultdict(list)

    def entered(self, span: Span) -> Iterable[Sign]:
        if span.kind == "model" and (results := self._unsent.pop(span.parent_id, None)):
            if left_out := list(_left_out_of(span, results)):
                self._withheld[span.parent_id] += left_out
        elif span.kind == "tool" and span.parent_id in self._withheld and _fetches_a_result(span):
            del self._withheld[span.parent_id]
        return ()

    def exited(self, span: Span) -> Iterator[Sign]:
        self._unsent.pop(span.id, None)
        yield from map(_never_seen, self._withheld.pop(span.id, ()))
        # A tool with no agent was called by the program, which may do as it likes with the result.
        if span.kind == "tool" and span.agent and not span.failed and len(span.result) > _LONG_RESULT:
            self._unsent[span.parent_id].append(span)

    def finished(self) -> Iterator[Sign]:
        yield from map(_never_seen, self._withheld.pop(None, ()))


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
    room = [len(message_text(message)) for message in call.request["messages"]] or [0]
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
