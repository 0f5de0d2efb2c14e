"""What the inspector says about a method of a Flow: why it fired, the state that it found, and what it did."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from ..analysis import words
from ..analysis.flow_graph import FlowProgress
from ..analysis.flow_reasons import MARKS, explain, value_preview
from ..debugger.flow_edits import heard_routes
from ..runs.errors import DebuggerError
from ..runs.flows import ABSENT, Change, Flows, Kickoff, steering
from ..runs.run import Span
from ..runs.span_text import as_text, error_text, estimated_tokens, result_text
from .comparison import comparison
from .document import EDITED, GAP, Block, heading, paragraph, rendered, section
from .paint import Piece
from .view import MethodEntry, View

_SHORT = 60  # characters; a longer value gets a section of its own
_LOOKS = {"taken": "good", "ahead": "muted", "passed": "faint", None: "accent"}


def flow_page(view: View) -> list[Block] | None:
    """None where the selection is no method, or the usual page says more."""
    if isinstance(entry := view.selection, MethodEntry):
        return list(_not_called(view, entry))
    call = view.span
    if call is None or view.flows is None or (kickoff := view.flows.kickoff_of(call)) is None:
        return None
    if view.tab == "Prompt":
        return None if view.prompt_span is not call else list(_no_prompt(view, kickoff, call))
    if view.tab == "Result" and not call.done_by(view.moment):
        return list(_routes(view, kickoff, call)) if kickoff.is_router(call.name) and not call.children else None
    return list({"Context": _before, "Result": _after, "Diff": _compared}[view.tab](view, kickoff, call))


def _title(kickoff: Kickoff, call: Span, right: str = "") -> Block:
    calls = [each for each in kickoff.calls if each.name == call.name]
    which = f"call {calls.index(call) + 1} of {len(calls)}" if calls[1:] else ""
    kind = "router" if kickoff.is_router(call.name) else "method"
    mark = EDITED if steering(call) else ("", "")
    return heading(f"{kind} {call.name}", " · ".join(filter(None, [which, right])), "bold", mark)


def _reasons(progress: FlowProgress, name: str, call: Span | None) -> Iterator[Block]:
    sentence, reasons, remark = explain(progress, name, call)
    yield paragraph(sentence, indent=2)
    for reason in reasons if call is None or reasons[1:] else ():
        look = _LOOKS[reason.prospect]
        text = (reason.text, "accent" if reason.prospect is None else "" if look == "good" else "muted")
        yield Block([(MARKS[reason.prospect], look), text], indent=4 + 2 * reason.depth)
    yield from [paragraph(remark, "warn", 2)] if remark else []


def _not_called(view: View, entry: MethodEntry) -> Iterator[Block]:
    kickoff, progress = entry.kickoff, FlowProgress(entry.kickoff, view.moment)
    yield heading(f"{'router' if kickoff.is_router(entry.name) else 'method'} {entry.name}", look="bold")
    yield from _reasons(progress, entry.name, None)
    yield from [GAP, heading("state", "now"), *_fields(view, kickoff.state_at(view.moment), (), ())]


def _before(view: View, kickoff: Kickoff, call: Span) -> Iterator[Block]:
    yield _title(kickoff, call)
    yield from _reasons(FlowProgress(kickoff, view.moment), call.name, call)
    used, edited = kickoff.facts(call).get("uses", ()), steering(call).get("state", ())
    yield from [GAP, heading("state", "as it begins"), *_fields(view, kickoff.state_at(call.entered), used, edited)]


def _fields(view: View, state: dict[str, Any], used: Collection[str], edited: Collection[str]) -> Iterator[Block]:
    """Those that the method's code names come first. Long ones that it doesn't name start folded."""
    empty = [name for name in state if state[name] in ("", [], {}, None) and name not in (*used, *edited)]
    names = sorted((name for name in state if name not in empty), key=lambda name: name not in used)
    short = [name for name in names if len(json.dumps(state[name], ensure_ascii=False)) <= _SHORT]
    width = min(max(map(len, short), default=0), 20)
    looks = {name: "primary" if name in used or not used else "muted" for name in names}
    for name in short:
        value = (value_preview(state[name]), "" if state[name] or name in used else "faint")
        yield Block([(f"{name:<{width}}  ", looks[name]), value, EDITED if name in edited else ("", "")], indent=2)
    yield from [paragraph(f"empty: {', '.join(empty)}", "faint", 2)] if empty else []
    for name in (name for name in names if name not in short):
        text, mark = as_text(state[name]), EDITED if name in edited else ("", "")
        is_folded = name not in used or len(text) > 1200
        yield section(name, estimated_tokens(text), text, looks[name], mark, folded=is_folded)
        yield replace(rendered(text, view.raw), indent=2)
    yield from [] if state else [paragraph("It is empty.", "faint", 2)]


def _after(view: View, kickoff: Kickoff, call: Span) -> Iterator[Block]:
    if kickoff.is_router(call.name) and not call.failed:
        yield from _routes(view, kickoff, call)
    else:
        yield _title(kickoff, call, words.duration(call.seconds))
    if call.error:
        yield paragraph(error_text(call.error, frames=True), "bad")
    changes = sorted(kickoff.changes(call), key=lambda change: not _is_short(change))
    beside = ", ".join(dict.fromkeys(other.name for other in kickoff.beside(call)))
    yield from [GAP, heading("changed in the state", f"while it ran beside {beside}" if beside else "")]
    edited = steering(call).get("state_after", ())
    for change in changes:
        yield from _change(view, change, EDITED if change.field in edited else ("", ""))
    yield from [] if changes else [paragraph("Nothing.", "faint", 2)]
    if not call.failed and not kickoff.is_router(call.name) and (text := result_text(call)):
        yield from [GAP, section("returned", estimated_tokens(text), text), rendered(text, view.raw)]


def _is_short(change: Change) -> bool:
    return all(len(value_preview(value, 99)) <= _SHORT for value in change[1:])


def _change(view: View, change: Change, mark: Piece = ("", "")) -> Iterator[Block]:
    name, old, new = change
    if _is_short(change):
        values = [(value_preview(old), "muted"), (" → ", "muted"), (value_preview(new), "added bold")]
        yield Block([(f"{name}  ", "primary"), *values, mark], indent=2)
        return
    text = "" if new is ABSENT else as_text(new)
    if isinstance(old, list) and isinstance(new, list) and old and new[: len(old)] == old:
        title, text, old = f"{name}, {words.count(len(new) - len(old), 'item')} added", as_text(new[len(old) :]), None
    else:
        title = name if old is not ABSENT and old else f"{name}, was {value_preview(old)}"
    yield section(title, estimated_tokens(text), text, "primary", mark)
    if old is ABSENT or not old or view.raw:
        yield replace(rendered(text, view.raw), indent=2)
    else:
        yield from comparison(as_text(old), text)


def _routes(view: View, kickoff: Kickoff, call: Span) -> Iterator[Block]:
    progress, edits = FlowProgress(kickoff, view.moment), steering(call)
    has_chosen = call.done_by(view.moment) or "route" in edits
    chosen = kickoff.route(call) if has_chosen else None
    own = kickoff.facts(call).get("own_route", kickoff.facts(call).get("route"))
    yield _title(kickoff, call, words.duration(call.seconds) if call.done_by(view.moment) else "")
    routes = dict.fromkeys(edge.trigger for edge in progress.edges if edge.source == call.name and edge.is_route)
    routes = dict.fromkeys([*filter(None, [chosen]), *(routes or heard_routes(kickoff, call.name))])
    width = min(max(map(len, routes), default=0), 24) + 2
    for route in routes:
        listeners = ", ".join(dict.fromkeys(edge.target for edge in progress.edges if edge.trigger == route))
        mark, look = ("✓", "bold good") if route == chosen else ("◌", "faint") if has_chosen else ("○", "")
        leads = (f"→ {listeners}", look.removeprefix("bold good")) if listeners else ("no method listens", "warn")
        yield Block([(f"{mark} {json.dumps(route, ensure_ascii=False):<{width}}  ", look), leads], indent=2)
    if "route" in edits:
        code = f" Its own code chose {value_preview(own) if own else 'none'}." if call.done_by(view.moment) else ""
        yield paragraph(f"You chose {'this route' if chosen else 'no route'}.{code}", "edit", 2)
    elif has_chosen and chosen is None:
        yield paragraph("It returned None, so this branch ends here.", "muted", 2)


def _no_prompt(view: View, kickoff: Kickoff, call: Span) -> Iterator[Block]:
    is_router = kickoff.is_router(call.name)
    yield from _routes(view, kickoff, call) if is_router else [_title(kickoff, call)]
    made = "It made no" if call.done_by(view.moment) else "So far it has made no"
    yield from [GAP, paragraph(f"{made} model call of its own.", "faint")]
    state, used = kickoff.state_at(call.entered), kickoff.facts(call).get("uses", ())
    if named := {name: value for name, value in state.items() if name in used}:
        yield from [GAP, heading("the state that its code names"), *_fields(view, named, used, ())]


def _compared(view: View, kickoff: Kickoff, call: Span) -> Iterator[Block]:
    try:
        base = view.session.parent_run()
    except DebuggerError as error:
        yield paragraph(str(error), "faint")
        return
    twin = next((each for each in base.flow_spans if each.detail.place == call.detail.place), None)
    if twin is None or (before := Flows(base).kickoff_of(twin)) is None:
        yield paragraph(f"Run {base.id} {'has no state for' if twin else 'did not make'} this call of {call.name}.")
        return
    ends = twin.exited is not None and call.exited is not None and call.done_by(view.moment)
    old, new = (
        each.state_at((ends and span.exited) or span.entered) for each, span in ((before, twin), (kickoff, call))
    )
    yield _title(kickoff, call, f"run {base.id} → run {call.run.id}")
    if ends and kickoff.is_router(call.name) and before.route(twin) != kickoff.route(call):
        yield from _change(view, Change("route", before.route(twin), kickoff.route(call)))
    changes = [Change(name, old.get(name, ABSENT), new.get(name, ABSENT)) for name in old | new]
    changes = sorted((each for each in changes if each.old != each.new), key=lambda change: not _is_short(change))
    yield from [GAP, heading(f"the state {'after' if ends else 'before'} it", "" if changes else "the same")]
    for change in changes:
        yield from _change(view, change)
