"""A run's time, tokens and cost, by task, by agent and by tool."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ...runs.costs import is_paid_for
from ...runs.run import Run, Span
from ...store.journal import Journal, journal_of
from ...store.spending import paid_by
from ...wire.collector import uncollected
from ...wire.names import plain_name
from ..findings.check import is_token_count
from ..totals import Totals
from .conversations import OUTPUT, Charge, Conversation, Input, Sent, Source
from .prices import Triple, fitted_prices

_NO_TASK, _NO_AGENT = "outside any task", "no agent"
_MOST_LISTED = 20  # texts that were sent again, and repeated calls
_MOST_GAPS = 3

Interval = tuple[float, float]


@dataclass(eq=False)
class Share:
    """One task, agent or tool. A tool's charge is what its results cost in prompts."""

    name: str
    span: Span | None = None  # its first
    calls: int = 0
    charge: Charge = field(default_factory=Charge)
    input_tokens: int = 0  # this counts the cached ones too
    cached_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0  # in which it was at work; parallel calls count once
    parts: defaultdict[Source, Part] = field(default_factory=lambda: defaultdict(Part))


@dataclass(slots=True)
class Part:
    """All the texts of one source in a task's prompts."""

    texts: int = 0
    charge: Charge = field(default_factory=Charge)
    span: Span | None = None


class Resent(NamedTuple):
    text: Sent  # one place where it was sent
    again: Charge  # for all later sends


class Gap(NamedTuple):
    seconds: float
    inside: Span | None


@dataclass
class Profile:
    run: Run
    total: Share
    by_task: list[Share]  # each list has the dearest first
    by_agent: list[Share]
    by_tool: list[Share]
    resent: list[Resent]
    resent_total: Charge
    duplicates: list[list[Span]]  # calls of one tool with the same arguments
    model_seconds: float
    tool_seconds: float
    unaccounted_seconds: float  # in no call, callback or check: the framework's own time, and the program's
    gaps: list[Gap]  # the longest stretches of that
    tree_runs: int
    tree_spent: Totals  # by all runs of its tree, with their samples and tries

    @property
    def is_priced(self) -> bool:
        return self.total.charge.cost > 0 and not self.total.charge.unpriced

    def share_of(self, charge: Charge) -> float:
        """Of the run's cost, or of its tokens if the cost is unknown or nothing."""
        whole = self.total.charge
        return charge.cost / whole.cost if self.is_priced else charge.tokens / (whole.tokens or 1)


def profile_of(run: Run) -> Profile:
    """Reused calls count with the tokens and the cost that they once had, but with the time that they took now."""
    with uncollected():
        return _Profiler(run).profile()


def spent_since_launch(journal: Journal) -> Totals:
    """By all the runs that this process has made, with their samples, suites and bisections."""
    return Totals(*paid_by(journal, journal.begun))


class _Shares(dict[str, Share]):
    def __init__(self) -> None:
        self.intervals: defaultdict[str, list[Interval]] = defaultdict(list)

    def of(self, name: str, span: Span) -> Share:
        return self.get(name) or self.setdefault(name, Share(name, span))


class _Profiler:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._spans = [span for span in list(run.spans) if span.started is not None]
        self._end = max((span.ended or span.started or 0.0 for span in self._spans), default=0.0)
        self._total, self._tasks, self._agents, self._tools = Share("all"), _Shares(), _Shares(), _Shares()
        self._seen: set[tuple[Source, int]] = set()
        self._resent: dict[tuple[Source, int], Resent] = {}

    def profile(self) -> Profile:
        tools = [span for span in self._spans if span.kind == "tool"]
        models = [span for span in self._spans if span.kind == "model"]
        self._count_time()
        for span in tools:
            self._tools[span.name].calls += 1
        self._count_calls([span for span in models if is_paid_for(span)])

        busy = _merged(self._interval(span) for span in self._spans if not span.traits.container)
        start = min((span.started or 0.0 for span in self._spans), default=0.0)
        self._total.seconds = self._end - start
        edges = [start, *(edge for interval in busy for edge in interval), self._end]
        gaps = heapq.nlargest(_MOST_GAPS, zip(edges[::2], edges[1::2], strict=True), key=lambda gap: gap[1] - gap[0])
        resent = [each for each in self._resent.values() if each.again.sends]
        resent_total = Charge()
        for each in resent:
            resent_total.add(each.again)

        def weight(charge: Charge) -> tuple[float, float]:
            return 0.0 if self._total.charge.unpriced else charge.cost, charge.tokens

        by_task, by_agent, by_tool = (
            sorted(shares.values(), key=lambda share: (*weight(share.charge), share.seconds), reverse=True)
            for shares in (self._tasks, self._agents, self._tools)
        )
        journal = journal_of(self._run)
        tree = [each.id for each in journal.tree(self._run.root)]
        return Profile(
            self._run,
            self._total,
            by_task,
            by_agent,
            by_tool,
            heapq.nlargest(_MOST_LISTED, resent, key=lambda each: weight(each.again)),
            resent_total,
            _duplicates(tools),
            _length(map(self._interval, models)),
            _length(map(self._interval, tools)),
            max(self._total.seconds - _length(busy), 0.0),
            [Gap(end - begin, self._open_at((begin + end) / 2)) for begin, end in gaps if end > begin],
            len(tree),
            Totals(*paid_by(journal, tree)),
        )

    def _count_time(self) -> None:
        """An agent's time is that of its own calls, so a manager isn't charged with its coworkers'."""
        for span in self._spans:
            owners = [(self._tasks, span.name)] if span.kind == "task" else []
            if span.kind in ("model", "tool"):
                owners += [] if span.task else [(self._tasks, _task_name(span))]
                owners += [(self._agents, span.agent or _NO_AGENT)] if span.agent or span.kind == "model" else []
                owners += [(self._tools, span.name)] if span.kind == "tool" else []
            for shares, name in owners:
                shares.of(name, span)
                shares.intervals[name].append(self._interval(span))
        for shares in (self._tasks, self._agents, self._tools):
            for name, intervals in shares.intervals.items():
                shares[name].seconds = _length(intervals)

    def _count_calls(self, calls: list[Span]) -> None:
        tokens = {call: _tokens_of(call) for call in calls}
        priced: defaultdict[str, list[Span]] = defaultdict(list)
        for call in calls:
            priced[call.name] += [] if call.cost is None else [call]
        prices = {
            model: fitted_prices([tokens[call] for call in each], [call.cost or 0.0 for call in each])
            for model, each in priced.items()
        }
        offered = (
            (share.span.info.get("facts", {}).get("offered_as", name) if share.span else name, name)
            for name, share in self._tools.items()
        )
        tool_names = {plain_name(name): own for name, own in offered}
        by_conversation: defaultdict[tuple[int | None, str | None], list[Span]] = defaultdict(list)
        for call in calls:
            by_conversation[call.parent_id, call.agent].append(call)
        for turns in by_conversation.values():
            task = self._tasks.of(_task_name(turns[0]), turns[0])
            conversation = Conversation(tool_names, partial(self._settle, task))
            for call in turns:
                conversation.add(call, self._count_call(call, task, tokens[call], prices[call.name]))
            conversation.close()

    def _count_call(self, call: Span, task: Share, tokens: Triple, prices: Triple) -> Input:
        weights = [count * price for count, price in zip(tokens, prices, strict=True)]
        cost, is_reused, is_unpriced = call.cost or 0.0, call.source != "live", call.cost is None
        plain, cached, output = (cost * weight / (sum(weights) or 1) for weight in weights)
        for share in (self._total, task, self._agents[call.agent or _NO_AGENT]):
            share.calls += 1
            share.charge.add(Charge(1, call.tokens, cost, cost * is_reused, is_unpriced))
            share.input_tokens += call.prompt_tokens or 0
            share.cached_tokens += int(tokens[1])
            share.output_tokens += call.completion_tokens or 0
        part = task.parts[OUTPUT]
        part.texts, part.span = part.texts + 1, part.span or call
        part.charge.add(Charge(1, tokens[2], output, output * is_reused, is_unpriced))
        return Input(call.prompt_tokens or 0, int(tokens[1]), None if is_unpriced else plain, cached)

    def _settle(self, task: Share, text: Sent) -> None:
        part = task.parts[text.source]
        part.texts += 1
        part.span = part.span if part.span and part.span.id > text.call.id else text.call
        part.charge.add(text.charge)
        if text.source.tool:
            self._tools.of(text.source.tool, text.call).charge.add(text.charge)
        if (text.source, text.identity) not in self._seen:  # its first send is not a repeat
            self._seen.add((text.source, text.identity))
            text.first.sends, text.first.unpriced = -1, 0
            text.charge.add(text.first, -1)
        # Each result of a tool is listed by itself. Other texts go by their source.
        if known := self._resent.get(key := (text.source, text.identity if text.source.tool else 0)):
            known.again.add(text.charge)
        else:
            self._resent[key] = Resent(text, text.charge)

    def _interval(self, span: Span) -> Interval:
        return span.started or 0.0, self._end if span.ended is None else span.ended

    def _open_at(self, moment: float) -> Span | None:
        containers = (span for span in reversed(self._spans) if span.traits.container)
        return next((span for span in containers if self._interval(span)[0] <= moment <= self._interval(span)[1]), None)


def _task_name(span: Span) -> str:
    """A call that lies in no task goes by its Flow method."""
    owner = span.task or span.enclosing("flow")
    return owner.name if owner else _NO_TASK


def _tokens_of(call: Span) -> Triple:
    usage = ((None if call.failed else call.recorded_outcome["result"]) or {}).get("usage") or {}
    prompt = call.prompt_tokens or 0
    cached = min(usage.get("cached_tokens", 0), prompt)
    return prompt - cached, cached, call.completion_tokens or 0


def _duplicates(tools: list[Span]) -> list[list[Span]]:
    calls: defaultdict[tuple[str, str], list[Span]] = defaultdict(list)
    for span in tools:
        if not ((detail := span.detail).info.get("retry") or is_token_count(span)):  # a retry is the framework's doing
            calls[span.name, detail.digest].append(span)
    return heapq.nlargest(_MOST_LISTED, (each for each in calls.values() if each[1:]), key=len)


def _merged(intervals: Iterable[Interval]) -> list[Interval]:
    merged: list[Interval] = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _length(intervals: Iterable[Interval]) -> float:
    return sum(end - start for start, end in _merged(intervals))
