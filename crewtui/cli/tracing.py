"""`why`."""

from __future__ import annotations

from argparse import Namespace

from ..analysis import words
from ..analysis.why import why
from ..debugger.workspace import Workspace
from .output import FAILED, FINISHED, print_json, remark, say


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
