"""`runs`."""

from __future__ import annotations

from argparse import Namespace

from ..analysis.run_tree import described_tree, run_listing, when_and_cost
from ..debugger.workspace import Workspace
from .output import FINISHED, print_json, remark, say

_MOST_SHOWN = 100


def runs_command(arguments: Namespace) -> int:
    limit = arguments.limit or (-1 if arguments.json else _MOST_SHOWN)
    runs = Workspace().runs(arguments.find, limit)
    if arguments.json:
        print_json([run_listing(run) for run in runs])
    elif not runs:
        remark(
            "No run's inputs, label, result or trace id hold that text."
            if arguments.find
            else "No runs yet. `crewtui run`, `crewtui open` or `crewtui record` makes one."
        )
    else:
        rows = list(described_tree(runs))
        width = max(len(f"{lead}{run.id}") for lead, run, _ in rows)
        for lead, run, description in rows:
            style = {"finished": "green", "failed": "red"}.get(run.status, "yellow")
            number = (f"{run.id:<{width - len(lead)}}", "bold")
            say(
                (lead, "dim"),
                number,
                "  ",
                (f"{run.status:<11}", style),
                (f" {when_and_cost(run)} ", "dim"),
                description,
            )
        if len(runs) == limit and not arguments.limit:
            remark(f"These are the newest {limit}. --limit N lists more, and --find TEXT searches them all.")
    return FINISHED
