"""What the inspector says about the selection, on each of its tabs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..analysis import words
from ..analysis.diff import TaskDiff, diff_task
from ..analysis.figures import source_of
from ..analysis.origins import assignment, context_sources, recalled
from ..analysis.tool_names import OwnNames
from ..analysis.totals import Totals
from ..runs.edits import pending_result, request_before_edit, task_pin
from ..runs.errors import DebuggerError
from ..runs.run import Run, Span, TaskEntry
from ..runs.span_text import error_text, estimated_tokens, request_text, result_as_text, result_text
from . import boundary_pages
from .comparison import comparison
from .document import EDITED, GAP, Block, heading, paragraph, rendered, section
from .flow_pages import flow_page
from .paint import Piece
from .prompt_page import prompt_page
from .view import AgentEntry, View


def page(view: View) -> list[Block]:
    if view.tab == "Log":
        log = words.without_colours(view.session.log).rstrip()
        return [paragraph(log) if log else paragraph("The crew's code has printed nothing.", "faint")]
    if view.run is None:
        refusal = view.state.refusal
        return [
            paragraph(error_text(refusal, frames=True), "bad") if refusal else paragraph("Loading the crew…", "faint")
        ]
    if isinstance(view.selection, AgentEntry):
        return list(_agent(view, view.run, view.selection.role))
    build = {"Context": _context, "Prompt": _prompt, "Result": _result, "Diff": _diff}[view.tab]
    return [*_remarks(view), *(flow_page(view) or build(view))]


def diff_blocks(diff: TaskDiff) -> Iterator[Block]:
    if diff.first is None:
        yield heading(diff.name, "unchanged", "muted")
        return
    yield heading(diff.name)
    yield paragraph(diff.figures(), "muted")
    yield section(f"{diff.first.explanation}{diff.first.where}", 0, look="warn")
    yield from comparison(*diff.first.texts())
    if outputs := diff.outputs():
        yield replace(section("output", 0, look="bold"), right="" if outputs[0] != outputs[1] else "the same")
        yield from comparison(*outputs) if outputs[0] != outputs[1] else []


def _passage(title: str, text: str, look: str = "bold primary", mark: Piece = ("", "")) -> list[Block]:
    return [GAP, section(title, estimated_tokens(text), text, look, mark), paragraph(text, indent=2)]


def _remarks(view: View) -> Iterator[Block]:
    span = view.span
    found = [finding for finding in view.found if finding.span is span]
    notes = span.info.get("notes", []) if span else []
    for finding in found:
        gap = " " if finding.message.endswith(".") else "\n"  # one that quotes an error has no full stop
        yield Block([(f"! {finding.message}{gap}", "warn"), (finding.advice, "muted")])
    yield from (paragraph(note, "muted italic") for note in notes)
    yield from [GAP] if found or notes else []


def _context(view: View) -> Iterator[Block]:
    work = assignment(view.span) if view.span else None
    if view.span and view.span.traits.quiet and not work:
        yield from boundary_pages.request_page(view.span, view.raw)
    elif work and work.kind == "delegation":
        yield from _brief(work)
    elif work:
        yield from _given_context(view, work)
    elif view.task:
        yield from _expected_context(view, view.task)
    elif view.span:
        yield paragraph(request_text(view.span) or "This lies outside any task.", "muted")


def _brief(span: Span) -> Iterator[Block]:
    request, asker = span.request, span.parent.agent if span.parent else ""
    kind = "question" if request["question"] else "brief"
    yield from _passage(f"{kind} for {span.name}", request["task"], mark=EDITED if span.edited else ("", ""))[1:]
    if request["context"]:
        yield from _passage(f"from {asker}", request["context"])
    else:
        yield from [GAP, paragraph(f"It gets no context from {asker}.", "faint")]


def _assignment(name: str, agent: str | None, description: str, expected: str) -> Iterator[Block]:
    yield heading(name, agent or "", "bold")
    yield paragraph(description.strip(), indent=2)
    yield Block([("→ ", "faint"), (expected.strip(), "muted")], indent=2)


def _given_context(view: View, span: Span) -> Iterator[Block]:
    request = span.request
    yield from _assignment(span.name, span.agent, request["description"], request["expected_output"])
    unedited = request_before_edit(span)["context"]
    for passage in request["context"]:
        mark = EDITED if span.edited and passage not in unedited else ("", "")
        yield from _passage(f"from {passage['task']}", passage["text"], mark=mark)
    memories = recalled(span)
    for passage in memories:
        yield from _passage(f"memory of {passage['task']}", passage["text"], "bold accent")
    if not request["context"] and not memories:
        yield from [GAP, paragraph("It gets no context from other tasks.", "faint")]


def _expected_context(view: View, task: TaskEntry) -> Iterator[Block]:
    outline = task.outline
    yield from _assignment(
        task.label, outline.get("agent"), outline.get("description", ""), outline.get("expected_output", "")
    )
    sources = context_sources(task)
    for source in sources:
        progress = view.progress(source.span)
        if source.span and progress == "done":
            yield from _passage(f"from {source.label}", source.span.result["raw"])
        else:
            title = section(f"from {source.label}", 0, look="muted")
            yield from [GAP, replace(title, right="skipped" if progress == "skipped" else "not yet")]
    yield from [] if sources else [GAP, paragraph("It gets no context from other tasks.", "faint")]


def _prompt(view: View) -> Iterator[Block]:
    span = view.prompt_span
    if span is None:
        yield paragraph("No prompt has been built for this task. Step into it to see one before it is sent.", "faint")
    elif span.kind == "model":
        yield from prompt_page(view, span)
    elif span.kind == "delegation":
        yield from _brief(span)
    elif span.traits.quiet:
        yield from boundary_pages.request_page(span, view.raw)
    else:
        yield heading(span.label, span.info.get("effect") or "", mark=EDITED if span.edited else ("", ""))
        yield rendered(request_text(span), raw=span.kind != "tool")


def _result(view: View) -> Iterator[Block]:
    span, task = view.span, view.task
    if span and span.done_by(view.moment):
        figures = [source_of(span), words.tokens(span.tokens) if span.tokens else ""]
        figures.append(words.money(span.cost) if span.cost else "")
        yield heading(span.label, " · ".join(filter(None, figures)), "bold")
        if span.error:
            yield paragraph(error_text(span.error, frames=True), "bad")
        elif span.traits.quiet:
            yield from boundary_pages.result_page(span, view.raw)
        else:
            text = result_text(span) if view.raw else OwnNames.near(span)(result_text(span))
            yield rendered(text, view.raw) if text else paragraph("It is empty.", "faint")
        if span.detail.original:
            original = span.recorded_outcome
            before = (
                error_text(original["error"]) if original["error"] else result_as_text(span.kind, original["result"])
            )
            yield from [GAP, heading("before the edit", look="muted"), paragraph(before, "muted")]
        return
    assert view.run
    pin = task_pin(view.run.plan.edits, task) if task and view.selection is task else None
    answer = pending_result(span) if span else None
    supplied = pin.value if pin else result_as_text(span.kind, answer.value) if span and answer else None
    streams = view.state.streams if span and not view.in_past else {}
    live = [(call, text) for call, text in streams.items() if span in (call, *call.ancestors())]
    if pin and pin.what == "skip":
        yield paragraph("This task will be skipped.", "warn")
    elif supplied is not None:
        yield from [heading("supplied", look="bold edit"), rendered(supplied, view.raw)]
    elif not live:
        waiting = (
            "Waiting for the result…" if view.progress(span) == "running" and not view.at else "There is no result yet."
        )
        yield paragraph(waiting, "faint")
    for call, text in live:
        yield from [heading(call.agent or call.name, "writing", "bold"), Block([(text, ""), ("▌", "primary")])]


def _diff(view: View) -> Iterator[Block]:
    run, task = view.run, view.task
    assert run
    try:
        base = view.session.parent_run()
    except DebuggerError as error:
        yield paragraph(str(error), "faint")
        return
    if task is None or view.progress(task.span) not in ("done", "failed", "skipped"):
        yield paragraph(f"Once a task has ended, this compares it with run {base.id}.", "faint")
        return
    old = next((each.span for each in base.tasks if each.place == task.place), None)
    yield paragraph(f"run {base.id} → run {run.id}", "muted")
    yield from diff_blocks(diff_task(task.label, old, task.span))


def _agent(view: View, run: Run, role: str) -> Iterator[Block]:
    agent = view.agents[role]
    usage = view.tally.agents.get(role, Totals()) if view.tally else Totals()
    yield heading(role, "manager" if agent["manager"] else "", "bold")
    yield paragraph(
        " · ".join([words.count(usage.calls, "call"), words.tokens(usage.tokens), words.money(usage.cost)]), "muted"
    )
    assigned = [task.label for task in run.tasks if task.outline.get("agent") == role]
    work = sorted([*filter(None, (task.span for task in run.tasks)), *run.delegations], key=lambda span: span.id)
    did = [
        span.name
        if span.kind == "task"
        else f'"{words.preview(span.request["task"], 80)}"' + (f" in {span.task.label}" if span.task else "")
        for span in [
            span for span in work if span.agent == role and view.progress(span) not in ("waiting", "paused", "skipped")
        ][-200:]
    ]
    alone = [span for span in run.flow_spans if any(each.agent == role for each in span.children)] if not did else []
    did += [f"worked by itself in {span.name}" for span in alone[-200:]]
    sections = {"assigned": ", ".join(assigned), "did": "\n".join(did), "model": agent["model"]}
    sections |= {"tools": ", ".join(agent["tools"]), "goal": agent["goal"], "backstory": agent["backstory"]}
    for title, text in sections.items():
        yield from [GAP, heading(title), paragraph(text.strip() or "nothing", "" if text.strip() else "faint", 2)]
