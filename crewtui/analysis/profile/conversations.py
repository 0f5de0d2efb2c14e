"""Charging each text in a prompt with what it cost, every time that it was sent.

A call's input tokens are divided among its texts by their length. A conversation grows at its end, so a call charges
only its last text, and each text hands its charges down to the one before it. That keeps a long agent loop linear.
"""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...runs.run import Span
from ...runs.span_text import message_content, result_text
from ...store.journal import journal_of
from ...store.spending import pieces_since
from ...wire.names import plain_name
from ...wire.protocol import Json

_MOST_PASSAGES = 20  # of a context; shorter ones count as instructions
_OPENING = 200  # characters


class Source(NamedTuple):
    label: str
    tool: str | None = None


INSTRUCTIONS, DEFINITIONS = Source("instructions"), Source("tool definitions")
REPLIES, ANSWERS, OUTPUT = Source("the model's earlier replies"), Source("coworkers' answers"), Source("output")


@dataclass(slots=True)
class Charge:
    sends: int = 0
    tokens: float = 0.0
    cost: float = 0.0  # as far as prices are known
    saved: float = 0.0  # the part of `cost` that reused calls once paid
    unpriced: int = 0  # sends whose price is unknown

    def add(self, other: Charge, times: float = 1.0) -> None:
        """`times` scales the amounts, but not the counts."""
        self.sends += other.sends
        self.unpriced += other.unpriced
        self.tokens += other.tokens * times
        self.cost += other.cost * times
        self.saved += other.saved * times


@dataclass(slots=True)
class Sent:
    """One text, for as long as it stays in a conversation."""

    source: Source
    identity: int
    opening: str
    size: int  # in characters
    call: Span  # the first that sent it
    charge: Charge
    first: Charge  # what that call paid for it
    handed_down: Charge  # for each character, of this text and of all before it


class Input(NamedTuple):
    tokens: int
    cached_tokens: int
    cost: float | None  # of the input that was not cached
    cached_cost: float


class Conversation:
    """The calls of one agent in one task, delegation or Flow method."""

    def __init__(self, tool_names: dict[str, str], settle: Callable[[Sent], None]) -> None:
        """`tool_names` has each tool's own name by its plain offered one. `settle` gets each text as it leaves."""
        self._tool_names, self._settle = tool_names, settle
        self._texts: list[Sent] = []
        self._ends: list[int] = []  # of each text, in characters from the start
        self._pieces: list[tuple[str, int]] = []  # each stored piece's hash, and the number of texts up to its end
        self._called: dict[str | None, str] = {}  # functions by the ids of their calls
        self._last: Span | None = None

    def add(self, call: Span, sent: Input) -> None:
        known = self._pieces[-1][0] if self._pieces else None
        goes_on, pieces = pieces_since(journal_of(call.run), call.detail.request, known)
        if not goes_on:
            pairs = enumerate(zip(self._pieces, pieces, strict=False))
            same = next((index for index, (old, new) in pairs if old[0] != new[0]), min(len(self._pieces), len(pieces)))
            self.close(keep=same)
            pieces = pieces[same:]
        first_new = len(self._texts)
        items = json.loads(f"[{','.join(body for _, body in pieces)}]")
        inline = [] if any(_is_tool_result(item) for item in items) else self._calls_since(call)
        for (name, _), item in zip(pieces, items, strict=True):
            for source, text in self._split(item, call, inline):
                if text:
                    charges = Charge(), Charge(), Charge()
                    self._texts.append(Sent(source, hash(text), text[:_OPENING], len(text), call, *charges))
                    self._ends.append(len(text) + (self._ends[-1] if self._ends else 0))
            self._pieces.append((name, len(self._texts)))
        self._last = call
        if self._texts:
            self._charge(call, sent, first_new)

    def close(self, keep: int = 0) -> None:
        """Settle the texts after that many pieces."""
        del self._pieces[keep:]
        while len(self._texts) > (self._pieces[-1][1] if self._pieces else 0):
            text = self._texts.pop()
            self._ends.pop()
            text.charge.add(text.handed_down, text.size)
            if self._texts:
                self._texts[-1].handed_down.add(text.handed_down)
            self._settle(text)

    def _charge(self, call: Span, sent: Input, first_new: int) -> None:
        """The cached tokens are those at the start of the prompt."""
        size, is_reused = self._ends[-1], call.source != "live"
        cached = size * sent.cached_tokens / sent.tokens if sent.tokens else 0.0
        price = (sent.cost or 0.0) / (size - cached) if size > cached else 0.0
        discount = sent.cached_cost / cached - price if cached else 0.0
        plain = Charge(1, sent.tokens / size, price, price * is_reused, sent.cost is None)
        rebate = Charge(cost=discount, saved=discount * is_reused)
        self._texts[-1].handed_down.add(plain)
        if cached:
            across = min(bisect_left(self._ends, cached), len(self._ends) - 1)
            self._texts[across].handed_down.add(rebate)
            self._texts[across].charge.add(rebate, cached - self._ends[across])
        for text, end in zip(self._texts[first_new:], self._ends[first_new:], strict=True):
            text.first.add(plain, text.size)
            if cached > end - text.size:
                text.first.add(rebate, min(cached - end + text.size, text.size))

    def _calls_since(self, call: Span) -> list[Span]:
        """The last turn's tool calls and delegations. A model with no native tools gets their results in prose."""
        between = call.run.spans[self._last.id : call.id - 1] if self._last else []
        return [span for span in between if span.parent_id == call.parent_id and span.traits.called_by_model]

    def _split(self, item: Json | list[Json] | None, call: Span, inline: list[Span]) -> Iterator[tuple[Source, str]]:
        if not isinstance(item, dict):
            yield DEFINITIONS, json.dumps(item) if item else ""
            return
        text = message_content(item)
        if item["role"] == "tool":
            yield self._source_of(self._called.get(item.get("tool_call_id")) or item.get("name") or "a tool"), text
            return
        for each in item.get("tool_calls") or ():
            self._called[each.get("id")] = name = each["function"]["name"]
            text += f"{name}({each['function']['arguments']})"
        known = [(results_of(span.name) if span.kind == "tool" else ANSWERS, result_text(span)) for span in inline]
        for source, wanted in [*known, *(_context(call) if item["role"] == "user" else [])]:
            if (wanted := wanted.strip()) and wanted in text:
                text = text.replace(wanted, "", 1)
                yield source, wanted
        yield REPLIES if item["role"] == "assistant" else INSTRUCTIONS, text

    def _source_of(self, function: str) -> Source:
        own = self._tool_names.get(plain_name(function))
        return ANSWERS if own is None and function.endswith("coworker") else results_of(own or function)


def results_of(tool: str) -> Source:
    return Source(f"results of {tool}", tool)


def _is_tool_result(item: object) -> bool:
    return isinstance(item, dict) and item["role"] == "tool"


def _context(call: Span) -> list[tuple[Source, str]]:
    work = call.enclosing("task", "delegation")
    passages = work.request["context"] if work and work.kind == "task" else []
    longest = sorted(passages, key=lambda passage: -len(passage["text"]))[:_MOST_PASSAGES]
    return [(Source(f"context from {passage['task']}"), passage["text"]) for passage in longest]
