"""A Flow as a graph, and how far it has got at one moment: what has fired, what still can, and what can't."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from typing import Literal, NamedTuple

from ..runs.flows import Event, Kickoff
from ..runs.run import Span
from ..wire.flow_facts import Condition, triggers

Prospect = Literal["taken", "ahead", "passed"]  # it has happened; it still may; it no longer can


class Edge(NamedTuple):
    source: str
    target: str
    trigger: str  # the source's own name, or a route

    @property
    def is_route(self) -> bool:
        return self.trigger != self.source


def edges_of(kickoff: Kickoff) -> list[Edge]:
    """A route that no router's code names is put down to the router that has chosen it, or that names none."""
    routes = {name: {*method["routes"]} for name, method in kickoff.methods.items() if method["routes"] is not None}
    for event in kickoff.events(kickoff.run.now):
        if event.trigger != event.source.name:
            routes[event.source.name].add(event.trigger)
    order = list(kickoff.methods)
    unspoken = [name for name in routes if not kickoff.methods[name]["routes"]]
    edges = []
    for target, method in kickoff.methods.items():
        for trigger in dict.fromkeys(triggers(method["condition"])):
            sources = [name for name, chosen in routes.items() if trigger in chosen]
            if trigger in kickoff.methods and not (trigger == target and sources):
                sources.insert(0, trigger)
            earlier = [name for name in unspoken if order.index(name) < order.index(target)]
            edges += [
                Edge(source, target, trigger) for source in dict.fromkeys(sources or earlier[-1:] or unspoken[:1])
            ]
    return edges


def satisfying(condition: Condition | None, seen: dict[str, Event]) -> list[Event]:
    """The events that meet the condition, or none. Of several ways, it is the one that was completed last."""
    if condition is None or isinstance(condition, str):
        return [seen[condition]] if condition in seen else []
    parts = [satisfying(part, seen) for part in condition["of"]]
    if condition["op"] == "and":
        return [event for part in parts for event in part] if all(parts) else []
    return max(parts, key=lambda part: max((event.moment for event in part), default=-1), default=[])


def _can_be_met(condition: Condition | None, possible: Container[str]) -> bool:
    if condition is None or isinstance(condition, str):
        return condition in possible
    met = (_can_be_met(part, possible) for part in condition["of"])
    return all(met) if condition["op"] == "and" else any(met)


class FlowProgress:
    def __init__(self, kickoff: Kickoff, moment: int) -> None:
        self.kickoff, self.moment = kickoff, moment
        self.edges, self.events = edges_of(kickoff), kickoff.events(moment)
        self.calls = kickoff.calls_by(moment)
        self.latest = {call.name: call for call in self.calls}
        self.counts = Counter(call.name for call in self.calls)
        self.is_over = moment >= kickoff.run.now and kickoff.run.status != "running"
        self.active = [] if self.is_over else [call for call in self.calls if not call.done_by(moment)]
        self._happened = {(event.source.name, event.trigger) for event in self.events}
        self._last_events = {event.trigger: event for event in self.events}
        self.due = set() if self.is_over else set(filter(self._is_due, kickoff.methods))
        self.may_run = self._reachable()

    def seen_since_last_call(self, name: str) -> dict[str, Event]:
        """What has happened that could start the method anew."""
        since = self.latest[name].entered if name in self.latest else -1
        return {trigger: event for trigger, event in self._last_events.items() if event.moment > since}

    def seen_before(self, call: Span) -> dict[str, Event]:
        return {event.trigger: event for event in self.events if event.moment < call.entered}

    def causes(self, call: Span) -> list[Event]:
        """The events that started it. A start has none, the first time."""
        method = self.kickoff.methods[call.name]
        if method["starts"] and next(each for each in self.calls if each.name == call.name) is call:
            return []
        return satisfying(method["condition"], self.seen_before(call))

    def edges_into(self, call: Span) -> list[Edge]:
        return [Edge(event.source.name, call.name, event.trigger) for event in self.causes(call)]

    def prospect(self, edge: Edge) -> Prospect:
        if (edge.source, edge.trigger) in self._happened:
            return "taken"
        return "ahead" if edge.source in self.may_run else "passed"

    def _is_due(self, name: str) -> bool:
        method, seen = self.kickoff.methods[name], self.seen_since_last_call(name)
        causes = satisfying(method["condition"], seen)
        if name not in self.latest:
            return method["starts"] or bool(causes)
        # An or_ that has fired is spent, until a route or a new round of a loop sets it off again.
        is_or = isinstance(method["condition"], dict) and method["condition"]["op"] == "or"
        return any(not is_or or each.trigger != each.source.name or self.counts[each.trigger] > 1 for each in causes)

    def _reachable(self) -> set[str]:
        """The methods that are running, or that could still be started."""
        reached = {call.name for call in self.active} | self.due
        while True:
            coming = {edge.trigger for edge in self.edges if edge.source in reached}
            new = {
                edge.target
                for edge in self.edges
                if edge.source in reached
                and edge.target not in reached
                and _can_be_met(self._condition(edge.target), {*coming, *self.seen_since_last_call(edge.target)})
            }
            if not new:
                return reached
            reached |= new

    def _condition(self, name: str) -> Condition | None:
        return self.kickoff.methods[name]["condition"]
