"""The commands that find a run, or a fault in one."""

from .shared import RUN, Command, at_least


def add(command: Command) -> None:
    option = command("runs", "runs.runs_command", "list the tree of runs, or search it")
    option("--find", default="", metavar="TEXT", help="only those whose inputs, label, result or trace id hold this")
    option("--limit", type=at_least(1, int), metavar="N", help="the newest N (default: 100, or all with --json)")

    option = command("why", "tracing.why_command", "trace where some text entered a run")
    option("text", metavar="TEXT", help="case and spacing don't matter")
    option("run", nargs="?", default="last", metavar="RUN", help=RUN)
    option("--span", type=at_least(1, int), metavar="ID", help="trace it back from this span")
    option("--method", action="store_true", help="TEXT is a method of a Flow: say why it did or didn't fire")
