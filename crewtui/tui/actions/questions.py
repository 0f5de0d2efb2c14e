"""What the run, or its launch, needs the user to decide."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ...analysis import words
from ...analysis.divergence import changed_request
from ...analysis.report import summary
from ...debugger.state import Question
from ...runs.edits import on_todays_request, request_before_edit
from ...runs.run import Run, Span
from ...runs.span_text import error_text, request_text
from ...wire.protocol import Json
from ..comparison import comparison
from ..dialogs.picker import Choice, Picker, choice
from ..dialogs.write_question import WriteQuestion
from ..document import GAP, Block, heading, paragraph, rendered
from . import editing

if TYPE_CHECKING:
    from ..app import CrewApp

_LATER = "enter picks · esc leaves it for now"
_BRIEF = 45  # characters around a change, where a dialog shows two


def ask(app: CrewApp) -> None:
    state = app.view.state
    if app.unfinished:
        run, app.unfinished = app.unfinished, None
        app.push_screen(_resume(app, run))
    elif state.question:
        app.push_screen(_question(app, state.question))
    elif state.call_failed and state.stop:
        app.push_screen(_failed_call(app, state.stop.span))
    elif state.refusal and state.refusal.get("missing_inputs"):
        _ask_for_inputs(app, state.refusal["missing_inputs"], {})


def _resume(app: CrewApp, run: Run) -> Picker:
    blocks = [paragraph("The last run of this crew was cut short."), paragraph(summary(run), "muted")]
    choices = [
        choice(f"Resume run {run.id}", partial(app.session.take_up, run), "reuses every finished call"),
        choice("Start afresh"),
    ]
    return Picker("Resume?", blocks, choices)


def _ask_for_inputs(app: CrewApp, missing: list[str], given: Json) -> None:
    if not missing:
        app.session.reload(given)
        return
    name, *rest = missing
    text = paragraph(f"The crew uses {{{name}}}, which has no value. Next time, -i {name}=VALUE gives it.")
    keys = "enter goes on · esc leaves it for now"
    app.push_screen(
        Picker(
            f"Input: {name}",
            [text],
            typed=lambda value: partial(_ask_for_inputs, app, rest, given | {name: value}),
            keys=keys,
        )
    )


def _failed_call(app: CrewApp, call: Span) -> Picker:
    assert call.error

    def keyed(label: str, act: Callable[[], object], action: str) -> Choice:
        return replace(choice(label, act, key := app.key_for(action)), key=key)

    choices = [
        keyed("Try again", app.session.carry_on, "continue"),
        choice("Edit its messages", partial(editing.edit_request, app, call)),
        keyed("Send it to another model", partial(editing.other_model, app, call), "model"),
        keyed("Type a reply", partial(editing.edit_result, app, call), "edit"),
        choice("Let it fail", partial(app.session.carry_on, accept_failure=True)),
    ]
    return Picker(f"{call.label} failed", [paragraph(error_text(call.error), "bad")], choices, keys=_LATER)


def _question(app: CrewApp, question: Question) -> Picker:
    span, answer = question.span, app.session.answer
    if question.about == "human":
        shown = [rendered(span.request["shown"], raw=False), GAP] if span.request["shown"] else []
        if not shown and (printed := words.without_colours(app.session.log).rstrip().splitlines()[-10:]):
            shown = [paragraph("\n".join(printed), "muted"), GAP]  # a menu, perhaps
        blocks = [*shown, paragraph(question.text.strip() or "The crew is waiting for a line of input.", "bold")]
        title = f"{span.task.label} asks you" if span.task else "The program asks you"
        return Picker(title, blocks, typed=partial(partial, answer), keys="enter sends · esc leaves it for now")
    if question.about == "tool":
        return WriteQuestion(question, _comparison(question), answer)
    blocks = [paragraph(f"{question.text[0].upper()}{question.text[1:]}.")]
    if question.about == "edit":
        return _stale_edit(question, blocks, answer)
    return Picker(
        "The limit is reached",
        [*blocks, *_comparison(question)],
        [choice("Stay paused"), choice("Go on without a limit", partial(answer, "lift"))],
        keys=_LATER,
    )


def _stale_edit(question: Question, blocks: list[Block], answer: Callable[[str], object]) -> Picker:
    span, stale = question.span, question.edit
    assert stale
    moved, fits = on_todays_request(stale, span)
    choices = [choice("Drop the edit", partial(answer, "drop"))]
    if stale.what == "request" and isinstance(stale.original, dict):
        changes_nothing = moved.value == moved.original
        old, new = (stale.original, stale.value) if changes_nothing else (moved.original, moved.value)
        title = "what it changed then" if changes_nothing else "what it would change now"
        blocks += [GAP, heading(title), *comparison(_edited_text(span, old), _edited_text(span, new), _BRIEF)]
        choices += [] if changes_nothing else [choice("Apply it anyway", partial(answer, "keep"), "only this change")]
    else:
        choices.append(choice("Apply it anyway", partial(answer, "keep")))
    if record := question.record:
        then, now = request_text(record, request_before_edit(record)), request_text(span)
        texts = (then, now) if then != now else changed_request(question)
        blocks += [GAP, heading("how the request has changed"), *comparison(*texts, _BRIEF)] if texts else []
    return Picker("Does this edit still hold?" if fits else "This edit no longer applies", blocks, choices, keys=_LATER)


def _edited_text(span: Span, fields: Json) -> str:
    chosen = f"{span.traits.choice}: {fields[span.traits.choice]}\n" if span.traits.choice in fields else ""
    return chosen + request_text(span, fields)


def _comparison(question: Question) -> list[Block]:
    span = question.span
    if texts := changed_request(question):
        return [GAP, *comparison(*texts)]
    text = request_text(span)[:2000] if question.about == "tool" else ""
    return [GAP, paragraph(text, "muted", 2)] if text else []
