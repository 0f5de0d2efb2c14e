"""`why`."""

from __future__ import annotations

from argparse import Namespace

from ..analysis.run_lines import find_span
from ..analysis.styled import plain
from ..analysis.trail_lines import method_lines, trail_lines
from ..analysis.why import why
from ..debugger.workspace import Workspace
from .output import FAILED, FINISHED, print_json, remark, say_lines


def why_command(arguments: Namespace) -> int:
    run = Workspace().find_run(arguments.run)
    if arguments.method:
        lines = list(method_lines(run, arguments.text))
        if arguments.json:
            print_json({"lines": plain(lines).splitlines()})
        else:
            say_lines(lines)
        return FINISHED
    trail = why(run, arguments.text, find_span(run, arguments.span) if arguments.span else None)
    if arguments.json:
        print_json(trail.to_json() if trail else {"origin": None, "path": []})
    elif trail is None:
        remark(f"That text is nowhere in run {run.id}.")
    else:
        say_lines(trail_lines(trail, "" if arguments.run == "last" else arguments.run))
    return FINISHED if trail else FAILED
