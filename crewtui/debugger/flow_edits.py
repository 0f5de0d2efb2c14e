"""Edits of a Flow: its state before or after a method, and a router's route. Each is pinned to one call of a method."""

from __future__ import annotations

import json
from typing import Any, Literal

from ..definition.problems import suggest
from ..runs.errors import DebuggerError
from ..runs.flows import Flows, Kickoff
from ..runs.plan import STEERING, Edit
from ..runs.run import Run, Span
from ..runs.task_ref import TaskRef
from ..wire.flow_facts import triggers
from ..wire.protocol import Json
from .state import Stop

MethodReference = Span | str | None  # a call, `name` for the latest, `name#2` for the second, or None for the pause

_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "str": ((str,), "text"),
    "int": ((int,), "a whole number"),
    "float": ((int, float), "a number"),
    "bool": ((bool,), "true or false"),
    "list": ((list,), "a list"),
    "dict": ((dict,), "an object"),
}


def find_call(run: Run, stop: Stop | None, reference: MethodReference) -> tuple[Kickoff, Span]:
    flows = Flows(run)
    if not flows.kickoffs:
        raise DebuggerError(f"run {run.id} has no Flow whose state was recorded.")
    if isinstance(reference, str):
        calls = _calls_named(run, reference)
        if not calls:
            names = dict.fromkeys(call.name for kickoff in flows.kickoffs for call in kickoff.calls)
            raise DebuggerError(f"run {run.id} has not called a method {reference!r}.{suggest(reference, names)}")
        reference = calls[-1]
    call = flows.method_around(reference or (stop and stop.span))
    if call is None or (kickoff := flows.kickoff_of(call)) is None:
        raise DebuggerError("name a method of the Flow, since the run is not paused at one.")
    return kickoff, call


def _calls_named(run: Run, reference: str) -> list[Span]:
    wanted = TaskRef.parse(reference, may_be_number=False)
    calls = [span for span in run.flow_spans if span.name == wanted.name and span.is_method]
    return calls if wanted.occurrence is None else calls[max(wanted.occurrence - 1, 0) : wanted.occurrence]


def moment_of(call: Span, stop: Stop | None, after: bool | None) -> tuple[int, bool]:
    """Before or after the method. Left open, it is after only if the run is paused there."""
    if after is None:
        after = bool(stop and stop.span is call and stop.after)
    if after and call.exited is None:
        raise DebuggerError(f"{call.name} has not ended yet.")
    return call.exited if after and call.exited is not None else call.entered, after


def state_edit(kickoff: Kickoff, call: Span, changes: Json, moment: int, after: bool) -> Edit:
    """A second edit at the same point builds on the first."""
    if after and call.failed:
        raise DebuggerError(f"{call.name} failed, so nothing comes after it. Edit the state before it.")
    if not changes:
        raise DebuggerError("name at least one field to change.")
    try:
        changes = json.loads(json.dumps(changes, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise DebuggerError(f"an edit of the state must be JSON data: {error}.") from None
    for name, value in changes.items():
        _check_field(kickoff, name, value)
    what: Literal["state", "state_after"] = "state_after" if after else "state"
    state, earlier = kickoff.state_at(moment), _earlier(call, what)
    original = {name: state.get(name) for name in changes} | (earlier.original if earlier else {})
    return _pinned(call, what, (earlier.value if earlier else {}) | changes, original)


def route_edit(kickoff: Kickoff, call: Span, route: str | None) -> Edit:
    if not kickoff.is_router(call.name):
        raise DebuggerError(f"{call.name} is not a router.")
    if call.failed:
        raise DebuggerError(f"{call.name} failed before it could choose. Edit the state before it.")
    if route is not None and route not in (heard := heard_routes(kickoff, call.name)):
        raise DebuggerError(f"no method listens for the route {route!r}.{suggest(route, heard)}")
    earlier = _earlier(call, "route")
    return _pinned(call, "route", route, earlier.original if earlier else kickoff.facts(call).get("route"))


def heard_routes(kickoff: Kickoff, router: str) -> list[str]:
    """The routes that would start some method, with the router's own first."""
    awaited = [trigger for method in kickoff.methods.values() for trigger in triggers(method["condition"])]
    taken = [kickoff.route(call) for call in kickoff.calls if call.name == router]
    others = [trigger for trigger in awaited if trigger not in kickoff.methods or trigger in taken]
    return list(dict.fromkeys([*(kickoff.methods[router]["routes"] or []), *others]))


def is_edit_of_method(edit: Edit, reference: str) -> bool:
    """`draft` is every call of that method, and `draft#2` the second."""
    place = edit.place.rpartition("flow:")[2]
    return edit.what in STEERING and reference in (place, place.rpartition("#")[0])


def _check_field(kickoff: Kickoff, name: str, value: Any) -> None:
    if (types := kickoff.outline["types"]) is None:
        return
    if name not in types:
        raise DebuggerError(f"the state has no field {name!r}.{suggest(name, types)}")
    if types[name] in _TYPES and type(value) not in _TYPES[types[name]][0]:
        raise DebuggerError(f"{name} must be {_TYPES[types[name]][1]}.")


def _earlier(call: Span, what: str) -> Edit | None:
    return next((edit for edit in call.run.plan.edits if edit.slot == (what, call.detail.place)), None)


def _pinned(call: Span, what: Literal["state", "state_after", "route"], value: Any, original: Any) -> Edit:
    label = call.detail.place.rpartition("flow:")[2].removesuffix("#1")
    task = call.task.ref if call.task else TaskRef()
    return Edit(what, task, value, original, call.detail.place, call.detail.key, label, call.run.id)
