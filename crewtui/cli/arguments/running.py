"""The commands that run a crew."""

from collections.abc import Callable
from typing import Any

from .shared import RUN, TARGET, Command, at_least, breakpoint_option, clock_option, running_options, tools_option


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

    option = command("mcp", "assistants.mcp_command", "let a coding assistant drive the debugger", reports=False)
    option("folder", nargs="?", default=".", metavar="DIR", help="the project (default: this directory)")
    budget = "for all its model calls, before you are asked for more (default: %(default)s)"
    option("--max-cost", type=at_least(0, float), default=1.0, metavar="USD", help=budget)
    option("--max-tokens", type=at_least(0, int), default=500_000, metavar="N", help=budget)
    option("--allow-writes", action="store_true", help="let it decide about writes, and answer the program's questions")


def _quiet_option(option: Callable[..., Any]) -> None:
    option("-q", "--quiet", action="store_true", help="leave out what the program itself prints")
