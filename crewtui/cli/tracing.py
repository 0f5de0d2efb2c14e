"""`why`."""

from __future__ import annotations

from argparse import Namespace

from ..analysis.styled import plain
from ..analysis.trail_lines import method_lines, trail_lines
from ..analysis.why import why
from ..debugger.workspace import Workspace
from ..runs.errors import DebuggerError
from .output import FAILED, FINISHED, print_json, remark, say_lines


def why_command(arguments: Namespace) -> int:
    run = Workspace().find_run(arguments.run)
    if arguments.method:
        lines = list(method_lines(run, arguments.text))
        print_json({"lines": plain(lines).splitlines()}) if arguments.json else say_lines(lines)
        return FINISHED
    if arguments.span and arguments.span > len(run.spans):
        raise DebuggerError(f"run {run.id} has no span {arguments.span}.")
    trail = why(run, arguments.text, run.spans[arguments.span - 1] if arguments.span else None)
    if arguments.json:
        print_json(trail.to_json() if trail else {"origin": None, "path": []})
    elif trail is None:
        remark(f"That text is nowhere in run {run.id}.")
    else:
        say_lines(trail_lines(trail, "" if arguments.run == "last" else arguments.run))
    return FINISHED if trail else FAILED
