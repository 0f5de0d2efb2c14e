"""Editing a Flow's state, and choosing a router's route."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ...analysis.flow_reasons import value_preview
from ...debugger import edit_forms, flow_edits
from ...runs.errors import DebuggerError
from ...runs.flows import Kickoff
from ...runs.run import Span
from ...wire.flow_facts import triggers
from ..dialogs.picker import Choice, Picker, choice
from ..document import paragraph
from .applying import change, open_form

if TYPE_CHECKING:
    from ..app import CrewApp


def edit_state(app: CrewApp) -> None:
    """On the Result tab it is the state after the method, and on the others the state before."""
    kickoff, call = _method(app, app.view.span)
    moment, after = flow_edits.moment_of(call, None, app.view.tab == "Result" and call.done_by(app.view.moment))
    state, used = kickoff.state_at(moment), kickoff.facts(call).get("uses", ())
    point = f"{'after' if after else 'before'} {call.name}"

    def edit(name: str) -> None:
        if name in kickoff.cut_fields(moment):
            raise DebuggerError(f"{name} is too large to have been recorded in full, so it can't be edited here.")
        form = edit_forms.state_form(f"{name or 'The state'} {point}", name, state.get(name), after)
        open_form(app, form, call, partial(app.session.edit_state, method=call, after=after), must_change=True)

    width = min(max(map(len, state), default=0), 24)
    choices = [
        Choice([(f"{name:<{width}}  ", "bold"), (value_preview(state[name], 80), "")], partial(edit, name))
        for name in sorted(state, key=lambda name: name not in used)
    ]
    if kickoff.outline["types"] is None:
        choices.append(choice("a new field", partial(edit, "")))
    if kickoff.is_router(call.name):
        choices.insert(0 if after else len(choices), choice("the route", partial(choose_route, app)))
    app.push_screen(Picker(f"Edit the state {point}", (), choices))


def choose_route(app: CrewApp) -> None:
    kickoff, call = _method(app, app.view.chosen_router)
    chosen, own = kickoff.route(call), kickoff.methods[call.name]["routes"]
    routes = [*flow_edits.heard_routes(kickoff, call.name), None]
    width = min(max(len(f'"{route}"' if route else "no route") for route in routes), 24)

    def offer(route: str | None) -> Choice:
        listeners = [name for name, method in kickoff.methods.items() if route in {*triggers(method["condition"])}]
        is_chosen = route == chosen and (route is not None or call.exited is not None)
        act = partial(change, app, call, "route", partial(app.session.choose_route, route, call))
        leads = f"  → {', '.join(listeners)}" if route else "  this branch ends"
        label = [((f'"{route}"' if route else "no route").ljust(width), ""), (leads, "muted")]
        remark = "chosen now" if is_chosen else "not in its code" if own and route and route not in own else ""
        return Choice(label, None if is_chosen else act, [(remark, "muted")])

    choices = list(map(offer, routes))
    text = "The router's code still runs, but the Flow takes your route."
    text += " This is in the past, so it starts a new run." if app.session.forks_to_edit(call, "route") else ""
    cursor = next((index for index, each in enumerate(choices) if each.act is None), 0)
    app.push_screen(Picker(f"The route of {call.name}", [paragraph(text, "muted")], choices, cursor=cursor))


def _method(app: CrewApp, call: Span | None) -> tuple[Kickoff, Span]:
    if not (call and app.view.flows and (kickoff := app.view.flows.kickoff_of(call))):
        raise DebuggerError("select a method of the Flow that has begun.")
    return kickoff, call
