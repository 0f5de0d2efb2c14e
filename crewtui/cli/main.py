"""The command line. Each command's module is imported only when it is called, so that all of them start quickly."""

from __future__ import annotations

import argparse
import gc
import importlib
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from ..runs.errors import DebuggerError
from ..version import __version__
from .output import REFUSED, SIGNALLED, complain

_RUN = "a run's id, an exported file, or `last` (the default)"
_TARGET = "a crew file, a project folder, a script or module:function (default: this directory)"
_REPEATED: dict[str, Any] = {"action": "append", "default": []}


def main(argv: Sequence[str] | None = None) -> NoReturn:
    gc.set_threshold(50_000)  # imports and long runs make many objects that stay, and few cycles
    sys.exit(run_command(sys.argv[1:] if argv is None else list(argv)))


def run_command(argv: list[str]) -> int:
    split = argv.index("--") if "--" in argv and argv[0] in ("open", "run", "check") else len(argv)
    parser = build_parser()
    arguments = parser.parse_args(argv[:split])
    arguments.argv = argv[split + 1 :]
    if arguments.command is None:
        parser.print_help()
        return REFUSED
    module, _, name = arguments.handler.partition(".")
    handler: Callable[[argparse.Namespace], int] = getattr(importlib.import_module(f".{module}", __package__), name)
    try:
        code = handler(arguments)
        sys.stdout.flush()
    except DebuggerError as error:
        complain(str(error))
        return REFUSED
    except KeyboardInterrupt:
        return SIGNALLED
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return code


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="crewtui",
        description="A terminal debugger for AI agent crews. Try `crewtui demo`.",
        epilog="Exit codes: 0 finished, 1 failed, 2 refused, 3 a replay stopped, 130 interrupted.",
    )
    parser.add_argument("--version", action="version", version=f"crewtui {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, handler: str, summary: str, reports: bool = True) -> Callable[..., Any]:
        added = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        added.set_defaults(handler=handler)
        if reports:
            added.add_argument("--json", action="store_true", help="print one JSON value and nothing else")
        return added.add_argument

    option = command("open", "screen.open_command", "debug a crew, paused before its first task", reports=False)
    option("target", nargs="?", metavar="TARGET", help=f"{_TARGET}; arguments after -- go to the program")
    option("--run", metavar="RUN", help="open a past run: an id, an exported file or `last`")
    _breakpoint_option(option)
    _clock_option(option)
    _running_options(option)

    option = command("demo", "screen.demo_command", "hunt a bug in a bundled crew, with no key", reports=False)
    option("--model", metavar="NAME", help="use a real model in place of the scripted one")
    _breakpoint_option(option)

    option = command("run", "running.first_run_command", "run a crew without the screen, and record it")
    option("target", nargs="?", metavar="TARGET", help=f"{_TARGET}; arguments after -- go to the program")
    _running_options(option)

    option = command("replay", "running.replay_command", "run again, paying only for what changed; or resume a run")
    option("run", nargs="?", default="last", metavar="RUN", help=_RUN)
    option("--from", dest="start_from", metavar="TASK", help="try afresh from this task, by name or number")
    option("--offline", action="store_true", help="exit 3 rather than make a live call")
    option("--drop-edit", action="append", default=[], metavar="TASK", help="drop the edits made in this task")
    option("--target", metavar="TARGET", help="where the crew is now")
    _tools_option(option)
    _clock_option(option)
    _running_options(option)

    command("runs", "reports.runs_command", "list the tree of runs")

    option = command("show", "reports.show_command", "print one run's spans and findings")
    option("--all", action="store_true", help="list routine requests and file changes too, as --json always does")
    option("run", nargs="?", default="last", metavar="RUN", help=_RUN)

    option = command("diff", "comparing.diff_command", "compare two runs, first difference first")
    option("old", metavar="A", help="a run's id, an exported file or `last`")
    option("new", metavar="B", help="the run to compare it with")

    option = command("why", "tracing.why_command", "trace where some text entered a run")
    option("text", metavar="TEXT", help="case and spacing don't matter")
    option("run", nargs="?", default="last", metavar="RUN", help=_RUN)

    option = command("sample", "sampling.sample_command", "try one task several times, reusing all before it")
    option("task", metavar="TASK", help="its name or number")
    option("run", nargs="?", default="last", metavar="RUN", help=_RUN)
    option("-n", type=int, default=3, help="tries for each model (default: 3)")
    option("--model", action="append", default=[], metavar="NAME", help="may be repeated")
    option("--expect", metavar="EXPR", help="what a good `result` satisfies, such as '\"4,380\" in result'")
    _tools_option(option)

    option = command(
        "check", "check.check_command", "list a crew's problems and endpoints, with nothing sent or written"
    )
    option("target", nargs="?", metavar="TARGET", help=f"{_TARGET}; arguments after -- go to the program")
    _loading_options(option)

    option = command("export", "project.export_command", "write a run to a file")
    option("run", nargs="?", default="last", metavar="RUN", help=_RUN)
    option("-o", "--output", required=True, metavar="FILE", help="x.crewrun (a recording) or x.html (one page)")

    option = command("init", "project.init_command", "write a starter crew that runs", reports=False)
    option("folder", nargs="?", default=".", metavar="DIR", help="default: this directory")

    option = command("prune", "project.prune_command", "delete old runs")
    option("--keep", type=_at_least(0, int), default=20, metavar="N", help="the newest runs to keep (default: 20)")
    return parser


def _loading_options(option: Callable[..., Any]) -> None:
    option("-i", "--input", **_REPEATED, type=_pair, metavar="KEY=VALUE", help="fill a {placeholder}; may be repeated")
    option("--inputs", metavar="FILE", help="a JSON or YAML mapping of inputs")
    option("--engine", choices=["builtin", "crewai"], help="default: chosen from the target")
    option("--python", metavar="PATH", help="the interpreter that runs the crew")


def _running_options(option: Callable[..., Any]) -> None:
    _loading_options(option)
    option("--model", metavar="NAME", help="use this model for every agent")
    option("--skip", **_REPEATED, metavar="TASK", help="skip a task, by name or number")
    option("--set", **_REPEATED, type=_pair, metavar="TASK=TEXT", help="supply a task's output")
    option("--max-cost", type=_at_least(0, float), metavar="USD", help="start no model call once this is spent")
    option("--max-tokens", type=_at_least(0, int), metavar="N", help="the same, in tokens")


def _breakpoint_option(option: Callable[..., Any]) -> None:
    option(
        "-b",
        "--break",
        dest="breakpoints",
        action="append",
        default=[],
        metavar="SPEC",
        help="KIND[:NAME] [after] [if EXPR]",
    )


def _tools_option(option: Callable[..., Any]) -> None:
    option(
        "--tools",
        choices=["reuse", "rerun", "stub"],
        help="for a write that might be a repeat: give it an earlier result, make it, or only say that it succeeded",
    )


def _clock_option(option: Callable[..., Any]) -> None:
    option(
        "--clock",
        choices=["recorded", "now"],
        default="recorded",
        help="the time that the program reads in a replay (default: recorded)",
    )


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} needs the form NAME=VALUE")
    return name.strip(), value


def _at_least(least: int, kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not (value := kind(text)) >= least:
            raise argparse.ArgumentTypeError(f"must be {least} or more")
        return value

    return number
