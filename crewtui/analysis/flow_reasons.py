"""Why a method of a Flow fired, or why it didn't."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..runs.flows import ABSENT, Event, steering
from ..runs.run import Span
from ..wire.flow_facts import Condition, triggers
from .flow_graph import FlowProgress, Prospect, satisfying
from .words import preview

MARKS: dict[Prospect | None, str] = {"taken": "✓ ", "ahead": "○ ", "passed": "◌ ", None: ""}
_DEEPEST = 12


class Reason(NamedTuple):
    """One line of an explanation. Those that are deeper explain the one above them."""

    prospect: Prospect | None  # None for the heading of an and_ or an or_
    text: str
    depth: int


class Explanation(NamedTuple):
    sentence: str
    reasons: list[Reason]
    remark: str = ""


def explain(progress: FlowProgress, name: str, call: Span | None = None) -> Explanation:
    """For one call of the method; or else its latest, if it has had any."""
    condition = progress.kickoff.methods[name]["condition"]
    if call := call or progress.latest.get(name):
        causes = progress.causes(call)
        reasons = _Reasons(progress, name, progress.seen_before(call), causes).of(condition) if causes else ()
        why = f"fired because {_told(causes)}" if causes else "is a start, so it fires at kickoff"
        why = why if causes or progress.kickoff.methods[name]["starts"] else "fired as the Flow was resumed"
        return Explanation(f"{name} {why}.", list(reasons), _remark(progress, call))
    seen = progress.seen_since_last_call(name)
    lines = list(_Reasons(progress, name, seen).of(condition))
    met = satisfying(condition, seen)
    if name in progress.due:
        return Explanation(f"{name} is about to fire, since {_told(met) or 'it is a start'}.", lines)
    if name in progress.may_run:
        awaited = [_named(progress, trigger) for trigger in triggers(condition) if trigger not in seen]
        joint = f" {condition['op']} " if isinstance(condition, dict) else ""
        return Explanation(f"{name} waits for {joint.join(awaited)}.", lines)
    if met or progress.kickoff.methods[name]["starts"]:
        return Explanation(f"{name} did not fire: {_why_not_even_so(progress)}.", lines)
    # The root causes are the lines that nothing deeper explains.
    depths = [line.depth for line in lines[1:]] + [0]
    roots = [line for line, next_depth in zip(lines, depths, strict=False) if next_depth <= line.depth]
    causes_told = dict.fromkeys(line.text.partition(", not ")[0] for line in roots if line.prospect == "passed")
    verb = "did not" if progress.is_over else "will not"
    return Explanation(f"{name} {verb} fire: {'; '.join(causes_told) or 'it listens for nothing'}.", lines)


def _why_not_even_so(progress: FlowProgress) -> str:
    if failed := [call.name for call in progress.calls if call.failed]:
        return f"{failed[0]} failed first"
    if progress.kickoff.run.status != "finished":
        return "the run ended first"
    return "its condition was met, but CrewAI passed it over. Of several routers on one method, only the last leads on"


def _remark(progress: FlowProgress, call: Span) -> str:
    name = call.name
    if progress.is_over and call.exited is None and call.run.status == "finished":
        return "It never ended. Of methods that race for one or_, CrewAI cancels all but the first to finish."
    condition = progress.kickoff.methods[name]["condition"]
    if progress.latest[name] is not call or name in progress.due or not isinstance(condition, dict):
        return ""
    late = [event for trigger, event in progress.seen_since_last_call(name).items() if trigger in triggers(condition)]
    if not late:
        return ""
    if condition["op"] == "or":
        return f"Since then {_told(late)}, which did not fire it again: an or_ fires once in each round."
    return f"Since then {_told(late)}, but an and_ needs all of its parts again before it fires again."


def _told(events: list[Event]) -> str:
    ended = [event.trigger for event in events if event.trigger == event.source.name]
    parts = [f"{' and '.join(ended)} ended"] if ended else []
    return " and ".join([*parts, *(_choice(e.source, e.trigger) for e in events if e.trigger != e.source.name)])


def _choice(router: Span, route: str | None) -> str:
    chosen = f'"{preview(route, 60)}"' if route else "no route"
    return f"you chose {chosen} for {router.name}" if "route" in steering(router) else f"{router.name} chose {chosen}"


def _named(progress: FlowProgress, trigger: str) -> str:
    return trigger if trigger in progress.kickoff.methods else f'the route "{trigger}"'


class _Reasons:
    """With `causes`, it explains a call that they started. Without, it follows each missing trigger back."""

    def __init__(
        self, progress: FlowProgress, name: str, seen: dict[str, Event], causes: list[Event] | None = None
    ) -> None:
        self._progress, self._seen, self._causes = progress, seen, causes
        self._explained = {name}

    def of(self, condition: Condition | None, depth: int = 0) -> Iterator[Reason]:
        if isinstance(condition, dict):
            yield Reason(None, "all of" if condition["op"] == "and" else "any of", depth)
            for part in condition["of"]:
                yield from self.of(part, depth + 1)
        elif condition and self._causes is not None:
            cause = [event for event in self._causes if event.trigger == condition]
            idle = f"{_named(self._progress, condition)}, not this time"
            yield Reason("taken", _told(cause), depth) if cause else Reason("passed", idle, depth)
        elif condition in self._seen:
            yield Reason("taken", _told([self._seen[condition]]), depth)
        elif condition:
            sources = dict.fromkeys(edge.source for edge in self._progress.edges if edge.trigger == condition)
            for source in sources:
                yield from self._missing(condition, source, depth)
            yield from [] if sources else [Reason("passed", self._unheard(condition), depth)]

    def _missing(self, trigger: str, source: str, depth: int) -> Iterator[Reason]:
        progress = self._progress
        call = progress.latest.get(source)
        if source in progress.may_run:
            coming = "has not ended yet" if trigger == source else f'may yet choose "{trigger}"'
            yield Reason("ahead", f"{source} {coming}", depth)
        elif call and (call.failed or not call.done_by(progress.moment)):
            yield Reason("passed", f"{source} {'failed' if call.failed else 'never ended'}", depth)
        elif call:
            calls = [each for each in progress.calls if each.name == source and each.done_by(progress.moment)]
            first, *later = dict.fromkeys(map(progress.kickoff.route, calls))
            then = "".join(f' and then "{preview(route or "no route", 60)}"' for route in later)
            chosen = _choice(calls[0], first) + then
            yield Reason("passed", f'{chosen}, not "{trigger}"', depth)
        else:
            instead = "" if trigger == source else f', so it could not choose "{trigger}"'
            yield Reason("passed", f"{source} did not fire{instead}", depth)
            if source not in self._explained and depth < _DEEPEST:
                self._explained.add(source)
                yield from self.of(progress.kickoff.methods[source]["condition"], depth + 1)

    def _unheard(self, trigger: str) -> str:
        said = {event.trigger for event in self._progress.events} | set(self._progress.kickoff.methods)
        alike = difflib.get_close_matches(trigger, sorted(said), n=1, cutoff=0.75)
        return f'no method is called "{trigger}", and no router has chosen it' + "".join(
            f' (but there is "{each}")' for each in alike
        )


def value_preview(value: Any, limit: int = 60) -> str:
    return "absent" if value is ABSENT else preview(json.dumps(value, ensure_ascii=False), limit)
