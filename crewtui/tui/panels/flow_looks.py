"""How each method of a Flow looks at the moment in view."""

from __future__ import annotations

from collections.abc import Iterator

from ...analysis import words
from ...analysis.flow_graph import FlowProgress
from ...runs.flows import steering
from ...runs.run import Span
from ...wire.flow_facts import Condition
from ..paint import Piece
from ..view import MARKS, View
from .flow_drawing import ROUTE_LOOKS, Method

PASSED_OVER: Piece = ("◌", "faint")
_BORDERS = {"done": "good", "paused": "warn", "running": "primary", "failed": "bad"}


def method_looks(view: View, progress: FlowProgress, selected: Span | str | None) -> dict[str, Method]:
    flagged = {method.name for each in view.found[-500:] if (method := view.method_around(each.span))}
    looks = {}
    for name, outline in progress.kickoff.methods.items():
        call = selected if isinstance(selected, Span) and selected.name == name else progress.latest.get(name)
        standing, is_out = view.progress(call), call is None and name not in progress.may_run
        flags = [("●", "bad")] if view.session.breakpoints.on("flow", name) else []
        flags += [("✎", "edit")] if call and steering(call) else []
        flags += [("!", "warn bold")] if name in flagged else []
        condition = outline["condition"]
        looks[name] = Method(
            mark=PASSED_OVER if is_out else ("○", "muted") if standing == "waiting" else MARKS[standing],
            look="faint" if is_out else "bold" if standing in ("paused", "running") else "",
            border="faint" if is_out else _BORDERS.get(standing, "muted"),
            count=progress.counts[name],
            gate=condition["op"] if isinstance(condition, dict) else "",
            is_router=progress.kickoff.is_router(name),
            flags=tuple(flags),
            detail=tuple(_detail(progress, name, call)),
            seconds=words.duration(call.seconds) if call and standing == "done" else "",
            selected=name == (selected.name if isinstance(selected, Span) else selected),
        )
    return looks


def _detail(progress: FlowProgress, name: str, call: Span | None) -> Iterator[Piece]:
    """A lone method that it listens for goes without saying, since the line shows it."""
    kickoff, outline = progress.kickoff, progress.kickoff.methods[name]
    condition = outline["condition"]
    is_plain = condition is None or (isinstance(condition, str) and condition in kickoff.methods)
    listens = [] if is_plain else [("on ", "faint"), *_worded(progress, condition)]
    parts = [[("start", "muted")] if outline["starts"] else [], listens]
    if call and call.done_by(progress.moment) and not call.failed and kickoff.is_router(name):
        route = kickoff.route(call)
        is_heard = route is None or any(edge.trigger == route for edge in progress.edges)
        chosen = f'"{words.preview(route, 40)}"' if route else "no route"
        parts.append([("→ ", "muted"), (chosen, "good") if is_heard else (f"{chosen}, unheard", "warn")])
    for index, part in enumerate(filter(None, parts)):
        yield from [("  ", ""), *part] if index else part


def _worded(progress: FlowProgress, condition: Condition | None, is_inner: bool = False) -> Iterator[Piece]:
    if isinstance(condition, str):
        prospects = {progress.prospect(edge) for edge in progress.edges if edge.trigger == condition}
        look = next((ROUTE_LOOKS[each] for each in ("taken", "ahead", "passed") if each in prospects), "warn")
        yield condition if condition in progress.kickoff.methods else f'"{condition}"', look.removeprefix("bold ")
    elif condition:
        yield "(" * is_inner, "muted"
        for index, part in enumerate(condition["of"]):
            yield from [(f" {condition['op']} ", "accent")] if index else []
            yield from _worded(progress, part, is_inner=True)
        yield ")" * is_inner, "muted"
