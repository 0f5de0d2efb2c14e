"""`diff`, and printing how a replay differs from its recording."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

from ..analysis.diff import SAME_RUNS, bracketed, changes, diff_report, diff_runs, unchanged_tasks
from ..analysis.divergence import Divergence
from ..debugger.workspace import Workspace
from .output import FAILED, FINISHED, StyledText, print_json, remark, say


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
