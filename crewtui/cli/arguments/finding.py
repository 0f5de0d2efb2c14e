"""The commands that find a run, or a fault in one."""

from .shared import RUN, Command


def add(command: Command) -> None:
    command("runs", "reports.runs_command", "list the tree of runs")

    option = command("why", "tracing.why_command", "trace where some text entered a run")
    option("text", metavar="TEXT", help="case and spacing don't matter")
    option("run", nargs="?", default="last", metavar="RUN", help=RUN)
