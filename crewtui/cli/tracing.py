"""`why`."""

from __future__ import annotations

from argparse import Namespace

from ..analysis.trail_lines import trail_lines
from ..analysis.why import why
from ..debugger.workspace import Workspace
from .output import FAILED, FINISHED, print_json, remark, say_lines


def why_command(arguments: Namespace) -> int:
    run = Workspace().find_run(arguments.run)
    trail = why(run, arguments.text)
    if arguments.json:
        print_json(trail.to_json() if trail else {"origin": None, "path": []})
    elif trail is None:
        remark(f"That text is nowhere in run {run.id}.")
    else:
        say_lines(trail_lines(trail))
    return FINISHED if trail else FAILED
