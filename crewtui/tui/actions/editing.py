"""Skipping, editing and redirecting."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...analysis.origins import assignment
from ...debugger import edit_forms
from ...runs.edits import pending_result, task_pin
from ...runs.errors import DebuggerError
from ...runs.run import Span, TaskEntry
from ...runs.span_text import error_text
from ..dialogs.picker import Picker, choice
from ..document import paragraph
from ..terminal import open_in_editor
from ..view import AgentEntry, MethodEntry
from . import flows
from .applying import change, open_form
from .moving import ending_calls

if TYPE_CHECKING:
    from ..app import CrewApp

_PLACE = re.compile(r"([^\s:]+\.\w+):(\d+)\b")


def skip(app: CrewApp) -> None:
    if task := app.view.chosen if isinstance(app.view.chosen, TaskEntry) else app.view.task:
        change(app, task.span, "skip", partial(app.session.skip, task))


def edit(app: CrewApp) -> None:
    view = app.view
    span = view.span
    if view.tab in ("Diff", "Log"):
        raise DebuggerError("there is nothing to edit on this tab.")
    if span and span.is_method and not (view.tab == "Prompt" and view.chosen_call):
        flows.edit_state(app)
    elif span and view.tab != "Result":
        edit_request(app, (assignment(span) if view.tab == "Context" else view.prompt_span) or span)
    elif isinstance(view.selection, TaskEntry):
        _edit_output(app, view.selection)
    elif span:
        edit_result(app, span)


def edit_request(app: CrewApp, span: Span) -> None:
    if (form := edit_forms.request_form(span)) is None:
        edit_result(app, span)
    else:
        if span.kind == "model":
            form = replace(
                form, hint=f"{form.hint} To keep a change in the source, use {app.key_for('field')} instead."
            )
        open_form(app, form, span, lambda changes: app.session.edit_request(span, **changes), must_change=True)


def edit_result(app: CrewApp, span: Span) -> None:
    pending = pending_result(span)
    current = pending.value if pending else span.result
    if (form := edit_forms.result_form(span, current)) is None:
        raise DebuggerError(f"a {span.kind} has nothing to edit.")
    open_form(app, form, span, lambda result: app.session.edit_result(result, span), must_change=current is not None)


def redirect(app: CrewApp) -> None:
    if (span := app.view.chosen_delegation) is None:
        flows.choose_route(app)
        return
    choices = [
        choice(role, remark="chosen now")
        if role == span.name
        else choice(role, partial(change, app, span, "request", partial(app.session.redirect, role, span)))
        for role in span.info["offered"]
    ]
    cursor = next((index for index, each in enumerate(choices) if each.act is None), 0)
    app.push_screen(
        Picker("Send this to", [paragraph(f'"{span.request["task"][:300]}"', "muted")], choices, cursor=cursor)
    )


def other_model(app: CrewApp, span: Span | None = None) -> None:
    call = span or app.view.chosen_call
    assert call

    def send(model: str) -> None:
        change(app, call, "request", partial(app.session.send_to_model, model.strip(), call))

    others = sorted({agent["model"] for agent in app.view.agents.values()} - {call.name})
    choices = [choice(model, partial(send, model)) for model in others]
    hint = "a model's name, such as openai/gpt-5-mini"
    app.push_screen(
        Picker(
            "Send this call to", (), choices, typed=lambda text: text.strip() and partial(send, text), placeholder=hint
        )
    )


def list_edits(app: CrewApp) -> None:
    assert app.view.run
    drops = [
        choice(
            str(each),
            partial(ending_calls, app, "Drop it", partial(app.session.drop_edit, each)),
            "no longer applies" if each in app.view.unused_edits else f"made in run {each.run}",
        )
        for each in app.view.run.plan.edits
    ]
    text = "Edits carry into every replay until they are dropped." if drops else "This run has no edits."
    app.push_screen(Picker("Edits", [paragraph(text, "muted")], drops, keys="enter drops it · esc closes"))


def open_source(app: CrewApp) -> None:
    target = app.view.state.target
    file, line = _definition(app) or (app.session.entry_file(), 1)
    if file is None or not (path := Path(target.folder, file)).is_file():
        raise DebuggerError(f"{file or target.path} is not on this machine.")
    open_in_editor(app, path, int(line))
    app.watch_sources()


def _definition(app: CrewApp) -> list[Any] | None:
    view, chosen = app.view, app.view.chosen
    if refusal := app.session.refusal:
        # A line that begins with a place names the cause, and the last place in it is the innermost:
        # "crew.yaml:9: importing tools failed at tools.py:3".
        lines = error_text(refusal).splitlines() or [""]
        located = next((line for line in lines if _PLACE.match(line)), "")
        if refusal.get("frames") and not located:
            return list(refusal["frames"][-1][:2])
        places = _PLACE.findall(located or lines[0])
        return list(places[-1]) if places else None
    if isinstance(chosen, MethodEntry):
        return chosen.kickoff.methods[chosen.name]["where"]
    if isinstance(chosen, Span) and chosen.info.get("where"):
        return list(chosen.info["where"])
    role = chosen.role if isinstance(chosen, AgentEntry) else chosen.agent if isinstance(chosen, Span) else None
    where: list[Any] | None = view.agents.get(role or "", {}).get("where")
    return where or (view.task.outline.get("where") if view.task else None)


def _edit_output(app: CrewApp, task: TaskEntry) -> None:
    assert app.view.run
    pin, result = task_pin(app.view.run.plan.edits, task), task.span.result if task.span else None
    current = (pin.value or "") if pin else result["raw"] if result else ""
    open_form(
        app, edit_forms.output_form(task, current), task.span, partial(app.session.supply, task), must_change=True
    )
