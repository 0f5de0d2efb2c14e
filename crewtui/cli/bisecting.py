"""`bisect`."""

from __future__ import annotations

from argparse import Namespace

from ..analysis.bisecting import bisect_report, forecast, new_bisection, outcome_lines, try_line
from ..debugger.workspace import Workspace
from ..runs.plan import Policy
from .output import FAILED, FINISHED, print_json, remark, say_lines


def bisect_command(arguments: Namespace) -> int:
    workspace = Workspace()
    run = workspace.find_run(arguments.run)
    policy = Policy(tools=arguments.tools, max_cost=arguments.max_cost, max_tokens=arguments.max_tokens)
    target = workspace.find_target(arguments.target) if arguments.target else None
    bisection = new_bisection(workspace.journal, run, arguments.expect, policy, target, arguments.fresh)
    for line in forecast(bisection):
        remark(*line)
    for attempt in bisection.results():
        remark("  ", *try_line(bisection, attempt))
    if arguments.json:
        print_json(bisect_report(bisection))
    else:
        say_lines(outcome_lines(bisection))
    return FINISHED if bisection.verdict == "found" else FAILED
