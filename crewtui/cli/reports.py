"""`runs` and `show`."""

from __future__ import annotations

from argparse import Namespace

from ..analysis import words
from ..analysis.figures import brief_figures, is_stand_in, mark
from ..analysis.findings import findings
from ..analysis.listing import SpanListing, clock_remark
from ..analysis.report import run_report, span_report, summary
from ..analysis.run_result import final_result
from ..analysis.run_tree import describe, run_tree
from ..debugger.workspace import Workspace
from ..runs.run import Span
from ..runs.span_text import error_text, result_text
from .output import FINISHED, coloured_mark, print_json, remark, say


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
    listing = SpanListing(run) if arguments.all else SpanListing(run).read()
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


def _show_span(span: Span, indent: str, listing: SpanListing, flagged: set[Span]) -> None:
    has_steps = any(not child.traits.quiet for child in span.children)
    outcome = "" if has_steps else words.preview(result_text(span), 60)
    say(
        (f"{span.id:>4} ", "dim"),
        indent,
        coloured_mark(mark(span)),
        f" {span.label}  ",
        (brief_figures(span, span.tokens), "yellow" if is_stand_in(span) else "dim"),
        f"  {outcome}".rstrip(),
    )
    for note in span.info.get("notes", []):
        say((f"     {indent}  {words.preview(note, 400)}", "yellow"))
    for child in listing.children(span.id, flagged):
        _show_span(child, f"{indent}  ", listing, flagged)
