"""`runs`, `show`, `diff` and `why`: commands that only read."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

from ..analysis import words
from ..analysis.diff import CAUSES, bracketed, changes, diff_report, diff_runs
from ..analysis.findings import findings
from ..analysis.report import final_result, run_report, span_report, summary
from ..analysis.run_tree import describe, run_tree
from ..analysis.why import why
from ..runs.run import Run, Span
from ..runs.span_text import error_text, result_text
from ..store.run_lookup import find_run, project_journal
from .output import FAILED, FINISHED, StyledText, print_json, remark, say


def runs_command(arguments: Namespace) -> int:
    runs = project_journal(create=False).runs()
    if arguments.json:
        print_json([{"run_id": str(r.id), "parent": r.parent and str(r.parent), "status": r.status} for r in runs])
    elif not runs:
        remark("No runs yet. `crewtui run` or `crewtui open` records one.")
    else:
        for branches, run in run_tree(runs):
            style = {"finished": "green", "failed": "red"}.get(run.status, "yellow")
            say((branches, "dim"), (str(run.id), "bold"), "  ", (run.status, style), "  ", describe(run))
    return FINISHED


def show_command(arguments: Namespace) -> int:
    run = _run(arguments.run)
    found = findings(run)
    if arguments.json:
        listed = [{"code": f.code, "span": f.span.id, "message": f.message, "advice": f.advice} for f in found]
        print_json(run_report(run) | {"spans": [span_report(span) for span in run.spans], "findings": listed})
        return FINISHED
    say((run.title, "bold"), f"  {summary(run)}")
    for edit in run.plan.edits:
        say((f"edit  {edit}", "cyan"))
    for span in run.children.get(None, []):
        _show_span(span, "")
    for finding in found:
        say(
            (f"\n! {finding.code}", "yellow"),
            f" (span {finding.span.id})  {finding.message}\n  ",
            (finding.advice, "dim"),
        )
    if run.error:
        say("\n", (error_text(run.error, frames=True), "red"))
    elif result := final_result(run)["raw"]:
        say(("\nResult\n", "bold"), result)
    return FINISHED


def _show_span(span: Span, indent: str) -> None:
    mark = ("✗", "red") if span.failed else ("○", "dim") if span.exited is None else ("✓", "green")
    figures = [words.duration(span.seconds) if span.shown_source == "live" else span.shown_source]
    figures += [words.tokens(span.tokens)] if span.tokens else []
    outcome = words.one_line(result_text(span), 60) if not span.children else ""
    say(
        (f"{span.id:>4} ", "dim"),
        indent,
        mark,
        f" {span.label}  ",
        (" · ".join(figures), "dim"),
        f"  {outcome}".rstrip(),
    )
    for child in span.children:
        _show_span(child, f"{indent}  ")


def diff_command(arguments: Namespace) -> int:
    journal = project_journal(create=False)
    diffs = diff_runs(find_run(arguments.old, journal), find_run(arguments.new, journal))
    changed = [diff for diff in diffs if diff.first]
    if arguments.json:
        print_json(diff_report(diffs))
        return FAILED if changed else FINISHED
    for diff in changed:
        assert diff.first
        lead = "first difference: " if diff is changed[0] else ""
        inside = f" at {diff.first.span.label}" if diff.first.span.kind != "task" else ""
        say((f"{lead}{diff.name}{inside}", "bold"), f": {CAUSES[diff.first.cause]}  ", (diff.figures(), "dim"))
        texts, outputs = diff.first.texts(), diff.outputs()
        say(*marked_changes(*texts))
        if outputs != texts:
            say(("output: ", "dim"), *(marked_changes(*outputs) if outputs[0] != outputs[1] else ["the same"]))
        say()
    same = [diff.name for diff in diffs if not diff.first]
    say(
        (f"unchanged: {words.one_line(', '.join(same))}" if changed else "The runs are the same.", "dim")
        if same
        else ""
    )
    return FAILED if changed else FINISHED


def marked_changes(old: str, new: str) -> Iterator[StyledText]:
    for mark, text in changes(old, new):
        yield bracketed(mark, text), {"same": "", "removed": "red", "added": "green"}[mark]


def why_command(arguments: Namespace) -> int:
    run = _run(arguments.run)
    trail = why(run, arguments.text)
    if arguments.json:
        print_json(trail.to_json() if trail else {"origin": None, "path": []})
    elif trail is None:
        remark(f"That text is nowhere in run {run.id}.")
    else:
        say((trail.origin.sentence, "bold"))
        for span in trail.path:
            before, match, after = (words.squeezed(part) for part in trail.excerpt(span))
            where = f"{span.task.label} › " if span.task and span.kind != "task" else ""
            say((f"{span.id:>4} ", "dim"), f"{where}{span.label}  ", (before, "dim"), (match, "yellow"), (after, "dim"))
    return FINISHED if trail else FAILED


def _run(reference: str) -> Run:
    return find_run(reference, project_journal(create=False))
