"""A run's Flows: how each is wired, which methods it has called, and its state at any moment."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, cast

from ..wire.flow_facts import FieldChange, FlowOutline, MethodFacts, MethodOutline, Steering
from ..wire.protocol import Json
from .plan import STEERING
from .run import Run, Span
from .validation import check

ABSENT: Any = object()  # the value of a field that the state doesn't have


class Change(NamedTuple):
    field: str
    old: Any
    new: Any


class Event(NamedTuple):
    """What a method can listen for: the end of another, or the route that it chose."""

    trigger: str
    source: Span
    moment: int


@dataclass(eq=False)
class Kickoff:
    outline: FlowOutline
    calls: list[Span] = field(default_factory=list)  # of its methods, in the order in which they began
    _ended: dict[Span, tuple[int, MethodFacts]] = field(default_factory=dict)  # reading a stored span's is slow

    def __post_init__(self) -> None:
        self._history: list[tuple[int, dict[str, FieldChange]]] = []
        self._history_read_at: object = None
        self._events: list[Event] = []
        self._events_read_at: object = None
        self.name = self.outline["name"]
        self.methods: dict[str, MethodOutline] = {method["name"]: method for method in self.outline["methods"]}

    @property
    def run(self) -> Run:
        return self.calls[0].run

    def facts(self, call: Span) -> MethodFacts:
        exited, known = call.exited, self._ended.get(call)
        if known and known[0] == exited:
            return known[1]
        facts = _facts(call) or {"kickoff": 0, "found": {}}
        if exited is not None:
            self._ended[call] = exited, facts
        return facts

    def calls_by(self, moment: int, name: str | None = None) -> list[Span]:
        return [call for call in self.calls if call.entered <= moment and name in (None, call.name)]

    def is_router(self, name: str) -> bool:
        return name in self.methods and self.methods[name]["routes"] is not None

    def route(self, call: Span) -> str | None:
        """What a router that has ended chose, or what a person chose for it."""
        return steering(call).get("route", self.facts(call).get("route"))

    def events(self, moment: int) -> list[Event]:
        if self._reading != self._events_read_at:
            self._events_read_at, self._events = self._reading, sorted(self._all_events(), key=attrgetter("moment"))
        return self._events[: bisect_right(self._events, moment, key=attrgetter("moment"))]

    def state_at(self, moment: int) -> Json:
        state: Json = {}
        for _, changes in self.changes_by(moment):
            for name, change in changes.items():
                if change.get("gone"):
                    state.pop(name, None)
                elif "value" in change:
                    state[name] = change["value"]
                elif isinstance(added := change.get("added"), (str, list)) and type(state.get(name)) is type(added):
                    state[name] = state[name] + added
        return state

    def cut_fields(self, moment: int) -> set[str]:
        """Those that are too large to have been recorded in full."""
        latest = {name: change for _, changes in self.changes_by(moment) for name, change in changes.items()}
        return {name for name, change in latest.items() if change.get("cut")}

    def changes(self, call: Span) -> list[Change]:
        """What a method that has ended did to the state.

        Where methods ran side by side, a field is put down to those whose code names it, or else to all of them.
        """
        if call.exited is None:
            return []
        before, after = self.state_at(call.entered), self.state_at(call.exited)
        others = {name for other in self.beside(call) for name in self.facts(other).get("uses", ())}
        others -= {*self.facts(call).get("uses", ()), *steering(call).get("state_after", ())}
        changes = (Change(name, before.get(name, ABSENT), after.get(name, ABSENT)) for name in before | after)
        return [change for change in changes if change.old != change.new and change.field not in others]

    def beside(self, call: Span) -> list[Span]:
        """The calls that were under way at the same time."""
        end = call.run.now if call.exited is None else call.exited
        return [other for other in self.calls_by(end) if other is not call and not other.done_by(call.entered)]

    def changes_by(self, moment: int) -> list[tuple[int, dict[str, FieldChange]]]:
        """Each moment at which the state was looked at, with what had changed since the last."""
        if self._reading != self._history_read_at:
            changes = (each for call in self.calls for each in self._changes_at(call))
            self._history_read_at, self._history = self._reading, sorted(changes, key=itemgetter(0))
        return self._history[: bisect_right(self._history, moment, key=itemgetter(0))]

    @property
    def _reading(self) -> object:
        """What has been worked out from the calls holds for as long as this stays the same."""
        return self.run.now, len(self.calls), self.run.plan.edits

    def _all_events(self) -> Iterator[Event]:
        for call in self.calls:
            if (exited := call.exited) is not None and not call.failed:
                route = self.route(call) if self.is_router(call.name) else None
                yield from (Event(trigger, call, exited) for trigger in (call.name, route) if trigger is not None)

    def _changes_at(self, call: Span) -> Iterator[tuple[int, dict[str, FieldChange]]]:
        """An edit counts from when it is made, although the program gets it only when the run goes on."""
        facts, edits = self.facts(call), steering(call)
        yield call.entered, facts["found"] | {name: {"value": new} for name, new in edits.get("state", {}).items()}
        if call.exited is not None:
            edited = edits.get("state_after", {})
            yield call.exited, facts.get("changed", {}) | {name: {"value": new} for name, new in edited.items()}


class Flows:
    """Reads a run as it grows. Runs from before format 3 have no kickoffs."""

    def __init__(self, run: Run) -> None:
        self._run, self._read = run, 0
        self._by_number: dict[int, Kickoff] = {}
        self._of_call: dict[Span, Kickoff] = {}

    @property
    def kickoffs(self) -> list[Kickoff]:
        self._catch_up()
        return list(self._by_number.values())

    def kickoff_of(self, call: Span | None) -> Kickoff | None:
        self._catch_up()
        return self._of_call.get(call) if call else None

    def method_around(self, span: Span | None) -> Span | None:
        """The span itself if it is a method's, or else the nearest such span around it."""
        return next(filter(self.kickoff_of, (span, *span.ancestors())), None) if span else None

    def _catch_up(self) -> None:
        for call in self._run.flow_spans[self._read :]:
            self._read += 1
            if (facts := _facts(call)) is None:
                continue
            if "outline" in facts:
                self._by_number[facts["kickoff"]] = Kickoff(facts["outline"])
            if (kickoff := self._by_number.get(facts["kickoff"])) and call.name in kickoff.methods:
                kickoff.calls.append(call)
                self._of_call[call] = kickoff
            elif kickoff and not kickoff.calls:
                del self._by_number[facts["kickoff"]]


def steering(call: Span) -> Steering:
    """The edits that are pinned to this call of a method."""
    edits = (edit for edit in call.run.plan.edits if edit.what in STEERING and edit.place == call.detail.place)
    return cast(Steering, {edit.what: edit.value for edit in edits})


def _facts(call: Span) -> MethodFacts | None:
    """None for a span that is no method's, or whose facts are not as they should be, as in a damaged recording."""
    if not call.is_method:
        return None
    facts: MethodFacts = call.info["facts"]
    try:
        check(facts, MethodFacts, "facts")
    except ValueError:
        return None
    return facts
