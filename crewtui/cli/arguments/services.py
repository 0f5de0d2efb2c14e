"""The commands that record a program where it really runs."""

import argparse

from .shared import Command, breakpoint_option


def add(command: Command) -> None:
    summary = "run a command, and record each request, job, cell or script in it that runs a crew"
    option = command("record", "recording.record", summary, reports=False)
    option("program", nargs=argparse.REMAINDER, metavar="-- COMMAND", help="such as: -- uvicorn app:app")
    limit = "the most that recordings may take up; failed runs are dropped last (default: %(default)s)"
    option("--max-disk", type=float, default=1000, metavar="MB", help=limit)

    summary = "the same under the screen, where a breakpoint holds only the request that hits it"
    option = command("watch", "screen.watch_command", summary, reports=False)
    option("program", nargs=argparse.REMAINDER, metavar="-- COMMAND", help="such as: -- uvicorn app:app --reload")
    breakpoint_option(option)
