"""`runs`, `show`, `diff` and `why`: commands that only read."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..analysis import words
from ..analysis.diff import SAME_RUNS, bracketed, changes, diff_report, diff_runs, unchanged_tasks
from ..analysis.figures import brief_figures, is_stand_in, mark
from ..analysis.findings import findings
from ..analysis.listing import Listing, clock_remark
from ..analysis.report import run_report, span_report, summary
from ..analysis.run_result import final_result
from ..analysis.run_tree import describe, run_tree
from ..analysis.why import why
from ..debugger.workspace import Workspace
from ..runs.run import Span
from ..runs.span_text import error_text, result_text
from .output import FAILED, FINISHED, StyledText, coloured_mark, print_json, remark, say

if TYPE_CHECKING:
    from ..analysis.divergence import Divergence


def runs_command(arguments: Namespace) -> int:
    runs = Workspace().runs()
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
    run = Workspace().find_run(arguments.run)
    found = findings(run)
    if arguments.json:
        listed = [{"code": f.code, "span": f.span.id, "message": f.message, "advice": f.advice} for f in found]
        print_json(run_report(run) | {"spans": [span_report(span) for span in run.spans], "findings": listed})
        return FINISHED
    say((run.title, "bold"), f"  {summary(run)}")
    for edit in run.plan.edits:
        say((f"edit  {edit}", "cyan"))
    if clock := clock_remark(run.log):
        say((clock, "cyan"))
    listing = Listing(run) if arguments.all else Listing(run).read()
    flagged = {finding.span for finding in found} & listing.hidden
    for span in listing.children(None, flagged):
        _show_span(span, "", listing, flagged)
    if hidden := len(listing.hidden - flagged):
        say((f"     Left out: {hidden:,} routine (requests, file changes, stored state). --all lists them.", "dim"))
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


def _show_span(span: Span, indent: str, listing: Listing, flagged: set[Span]) -> None:
    has_steps = any(not child.traits.quiet for child in span.children)
    outcome = "" if has_steps else words.one_line(result_text(span), 60)
    say(
        (f"{span.id:>4} ", "dim"),
        indent,
        coloured_mark(mark(span)),
        f" {span.label}  ",
        (brief_figures(span, span.tokens), "yellow" if is_stand_in(span) else "dim"),
        f"  {outcome}".rstrip(),
    )
    for note in span.info.get("notes", []):
        say((f"     {indent}  {words.one_line(note, 400)}", "yellow"))
    for child in listing.children(span.id, flagged):
        _show_span(child, f"{indent}  ", listing, flagged)


def diff_command(arguments: Namespace) -> int:
    workspace = Workspace()
    diffs = diff_runs(workspace.find_run(arguments.old), workspace.find_run(arguments.new))
    changed = [diff for diff in diffs if diff.first]
    if arguments.json:
        print_json(diff_report(diffs))
        return FAILED if changed else FINISHED
    for diff in changed:
        assert diff.first
        lead = "first difference: " if diff is changed[0] else ""
        say((f"{lead}{diff.name}{diff.first.where}", "bold"), f": {diff.first.explanation}  ", (diff.figures(), "dim"))
        say(*_marked_changes(*diff.first.texts()))
        if outputs := diff.outputs():
            say(("output: ", "dim"), *(_marked_changes(*outputs) if outputs[0] != outputs[1] else ["the same"]))
        say()
    if same := unchanged_tasks(diffs):
        say((f"unchanged: {same}" if changed else SAME_RUNS, "dim"))
    return FAILED if changed else FINISHED


def tell_divergence(found: Divergence) -> None:
    remark((found.verdict, "yellow"), f" {found.detail}")
    if found.texts:
        remark(*_marked_changes(*found.texts))


def _marked_changes(old: str, new: str) -> Iterator[StyledText]:
    for change, text in changes(old, new):
        yield bracketed(change, text), {"same": "", "removed": "red", "added": "green"}[change]


def why_command(arguments: Namespace) -> int:
    run = Workspace().find_run(arguments.run)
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
