"""`show`."""

from __future__ import annotations

from argparse import Namespace

from ..analysis.findings import findings
from ..analysis.report import BRIEF, brief_run_report, brief_span_report, findings_report, run_report, span_report
from ..analysis.run_lines import ending_lines, find_span, finding_lines, heading_lines, span_lines, tree_lines
from ..debugger.workspace import Workspace
from ..runs.run import Span
from .output import FINISHED, print_json, say_lines, stream_json


def show_command(arguments: Namespace) -> int:
    workspace = Workspace()
    run = workspace.read_whole(workspace.find_run(arguments.run))
    if arguments.span is not None:
        _show_span(find_span(run, arguments.span), arguments.json)
        return FINISHED
    found, brief = findings(run), arguments.brief
    if arguments.json:
        head = (brief_run_report(run) if brief else run_report(run)) | {"findings": findings_report(found)}
        stream_json(head, "spans", map(brief_span_report if brief else span_report, run.spans))
    else:
        say_lines(heading_lines(run))
        say_lines(tree_lines(run, found, arguments.all, brief))
        say_lines([*finding_lines(found), *ending_lines(run, BRIEF if brief else None)])
    return FINISHED


def _show_span(span: Span, as_json: bool) -> None:
    found = [finding for finding in findings(span.run) if finding.span is span]
    if as_json:
        print_json(span_report(span) | {"findings": findings_report(found)})
    else:
        say_lines(span_lines(span, found))
