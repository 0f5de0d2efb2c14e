"""`diff`, and printing how a replay differs from its recording."""

from __future__ import annotations

from argparse import Namespace

from ..analysis.diff import diff_report, diff_runs
from ..analysis.diff_lines import diff_lines, marked_changes, stat_report
from ..analysis.divergence import Divergence
from ..debugger.workspace import Workspace
from .output import FAILED, FINISHED, print_json, remark, say_lines


def diff_command(arguments: Namespace) -> int:
    workspace = Workspace()
    diffs = diff_runs(workspace.find_run(arguments.old), workspace.find_run(arguments.new))
    if arguments.json:
        print_json(stat_report(diffs) if arguments.stat else diff_report(diffs))
    else:
        say_lines(diff_lines(diffs, arguments.stat))
    return FAILED if any(diff.first for diff in diffs) else FINISHED


def tell_divergence(found: Divergence) -> None:
    remark((found.verdict, "yellow"), f" {found.detail}")
    if found.texts:
        remark(*marked_changes(*found.texts))
