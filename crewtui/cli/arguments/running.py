"""The commands that run a crew."""

from collections.abc import Callable
from typing import Any

from .shared import RUN, TARGET, Command, breakpoint_option, clock_option, running_options, tools_option


def add(command: Command) -> None:
    option = command("open", "screen.open_command", "debug a crew, paused before its first task", reports=False)
    option("target", nargs="?", metavar="TARGET", help=f"{TARGET}; arguments after -- go to the program")
    option("--run", metavar="RUN", help="open a past run: an id, an exported file or `last`")
    breakpoint_option(option)
    clock_option(option)
    running_options(option)

    option = command("demo", "screen.demo_command", "hunt a bug in a bundled crew, with no key", reports=False)
    option("--model", metavar="NAME", help="use a real model in place of the scripted one")
    breakpoint_option(option)

    option = command("run", "running.first_run_command", "run a crew without the screen, and record it")
    option("target", nargs="?", metavar="TARGET", help=f"{TARGET}; arguments after -- go to the program")
    _quiet_option(option)
    running_options(option)

    option = command("replay", "running.replay_command", "run again, paying only for what changed; or resume a run")
    option("run", nargs="?", default="last", metavar="RUN", help=RUN)
    option("--from", dest="start_from", metavar="TASK", help="try afresh from this task, by name or number")
    option("--offline", action="store_true", help="exit 3 rather than make a live call")
    option("--drop-edit", action="append", default=[], metavar="TASK", help="drop the edits made in this task")
    option("--target", metavar="TARGET", help="where the crew is now")
    _quiet_option(option)
    tools_option(option)
    clock_option(option)
    running_options(option)


def _quiet_option(option: Callable[..., Any]) -> None:
    option("-q", "--quiet", action="store_true", help="leave out what the program itself prints")
