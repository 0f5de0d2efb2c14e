"""What the inspector says about the selection, on each of its tabs."""

from __future__ import annotations

from collections.abc import Iterator

from ..analysis import words
from ..analysis.diff import TaskDiff, changes, diff_task
from ..analysis.figures import source_of
from ..analysis.origins import FRAMEWORK, assignment, context_sources, labelled_messages, recalled
from ..analysis.totals import Totals
from ..runs.edits import pending_result, request_before_edit, task_pin
from ..runs.errors import DebuggerError
from ..runs.run import Run, Span, TaskEntry
from ..runs.span_text import as_text, error_text, estimated_tokens, request_text, result_as_text, result_text
from . import boundary_pages
from .document import GAP, Block, heading, paragraph, rendered
from .paint import Piece
from .view import AgentEntry, View

_EDITED: Piece = ("  ✎ edited", "edit")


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
    return [*_remarks(view), *build(view)]


def diff_blocks(diff: TaskDiff) -> Iterator[Block]:
    if diff.first is None:
        yield heading(diff.name, "unchanged", "muted")
        return
    yield heading(diff.name)
    yield paragraph(f"{diff.first.explanation}{diff.first.where}", "warn")
    yield paragraph(diff.figures(), "muted")
    yield changed_text(*diff.first.texts())
    if outputs := diff.outputs():
        yield heading("output", "" if outputs[0] != outputs[1] else "the same", "muted")
        yield from [changed_text(*outputs)] if outputs[0] != outputs[1] else []


def changed_text(old: str, new: str) -> Block:
    looks = {"same": "", "removed": "removed strike", "added": "added bold underline"}
    return Block([(text, looks[mark]) for mark, text in changes(old, new)], indent=2)


def _size(text: str) -> str:
    return f"~{words.tokens(estimated_tokens(text))}"


def _remarks(view: View) -> Iterator[Block]:
    span = view.span
    found = [finding for finding in view.found if finding.span is span]
    notes = span.info.get("notes", []) if span else []
    for finding in found:
        yield Block([(f"! {finding.message} ", "warn"), (finding.advice, "muted")])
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
    yield heading(f"{kind} for {span.name}", _size(request["task"]), mark=_EDITED if span.edited else ("", ""))
    yield from [paragraph(request["task"], indent=2), GAP, heading(f"from {asker}", _size(request["context"]))]
    yield paragraph(request["context"] or "No context.", "" if request["context"] else "faint", 2)


def _assignment(name: str, agent: str | None, description: str, expected: str) -> Iterator[Block]:
    yield heading(name, agent or "", "bold")
    yield paragraph(description.strip(), indent=2)
    yield Block([("→ ", "faint"), (expected.strip(), "muted")], indent=2)


def _given_context(view: View, span: Span) -> Iterator[Block]:
    request = span.request
    yield from _assignment(span.name, span.agent, request["description"], request["expected_output"])
    unedited = request_before_edit(span)["context"]
    for passage in request["context"]:
        mark = _EDITED if span.edited and passage not in unedited else ("", "")
        yield from [
            GAP,
            heading(f"from {passage['task']}", _size(passage["text"]), mark=mark),
            paragraph(passage["text"], indent=2),
        ]
    memories = recalled(span)
    for passage in memories:
        yield from [
            GAP,
            heading(f"memory of {passage['task']}", _size(passage["text"]), "bold accent"),
            paragraph(passage["text"], indent=2),
        ]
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
            text = source.span.result["raw"]
            yield from [GAP, heading(f"from {source.label}", _size(text)), paragraph(text, indent=2)]
        else:
            yield from [
                GAP,
                heading(f"from {source.label}", "skipped" if progress == "skipped" else "not yet", "muted"),
            ]
    yield from [] if sources else [GAP, paragraph("It gets no context from other tasks.", "faint")]


def _prompt(view: View) -> Iterator[Block]:
    span = view.prompt_span
    if span is None:
        yield paragraph("No prompt has been built for this task. Step into it to see one before it is sent.", "faint")
    elif span.kind == "model":
        yield from _messages(view, span)
    elif span.kind == "delegation":
        yield from _brief(span)
    elif span.traits.quiet:
        yield from boundary_pages.request_page(span, view.raw)
    else:
        yield heading(span.label, span.info.get("effect") or "", mark=_EDITED if span.edited else ("", ""))
        yield rendered(request_text(span), raw=span.kind != "tool")


def _messages(view: View, call: Span) -> Iterator[Block]:
    request, messages = call.request, labelled_messages(call)
    schemas = as_text(request["tools"]) if request["tools"] else ""
    counted = call.prompt_tokens if call.done_by(view.moment) else None
    guess = sum(estimated_tokens(part.text) for _, parts in messages for part in parts) + estimated_tokens(
        " ".join(schemas.split())
    )
    window = _window(call)
    size = f"{counted:,}" if counted else f"~{guess:,}"
    yield heading(call.name, call.agent or "", "bold", _EDITED if call.edited else ("", ""))
    yield paragraph(f"{size} of {window:,} tokens" if window else f"{size} tokens", "muted")
    for role, parts in messages:
        yield from [GAP, heading(role, _size("".join(part.text for part in parts)))]
        pieces: list[Piece] = []
        for part in parts:
            pieces += [] if view.raw or part.origin == FRAMEWORK else [(f"‹{part.origin}›", "accent"), (" ", "")]
            pieces.append((part.text, "muted italic" if part.origin == FRAMEWORK and not view.raw else ""))
        yield Block(pieces, indent=2)
    yield from (
        [] if view.raw else [GAP, Block([("Text like this", "muted italic"), (" is the framework's own.", "faint")])]
    )
    for title, text in [
        (words.count(len(request["tools"]), "tool"), schemas),
        ("parameters", as_text(request["params"])),
    ]:
        if text and text != "{}":
            yield from [GAP, heading(title), Block([(text, "")], "json", indent=2)]


def _window(call: Span) -> int | None:
    """A model's window comes with its replies, so a call that hasn't been made takes it from an earlier one."""
    recent = (span for span in reversed(call.run.spans[max(call.id - 200, 0) : call.id]) if span.name == call.name)
    answered = next((span for span in recent if span.kind == "model" and span.prompt_tokens), None)
    return answered.result.get("window") if answered and answered.result else None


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
            yield rendered(text, view.raw) if (text := result_text(span)) else paragraph("It is empty.", "faint")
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
    sections = {"assigned": ", ".join(assigned), "did": "\n".join(did), "model": agent["model"]}
    sections |= {"tools": ", ".join(agent["tools"]), "goal": agent["goal"], "backstory": agent["backstory"]}
    for title, text in sections.items():
        yield from [GAP, heading(title), paragraph(text.strip() or "nothing", "" if text.strip() else "faint", 2)]
