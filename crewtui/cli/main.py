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
from ..wire.system import is_closed_pipe, set_up_streams
from .arguments import finding, profiling, project, reading, running, services, suites
from .output import REFUSED, SIGNALLED, complain

_TAKE_A_PROGRAM = ("open", "run", "check", "record", "watch", "test")  # all after -- is the program's


def main(argv: Sequence[str] | None = None) -> NoReturn:
    gc.set_threshold(50_000)  # imports and long runs make many objects that stay, and few cycles
    set_up_streams()
    sys.exit(run_command(sys.argv[1:] if argv is None else list(argv)))


def run_command(argv: list[str]) -> int:
    split = argv.index("--") if "--" in argv and argv[0] in _TAKE_A_PROGRAM else len(argv)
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
    except OSError as error:
        if error.filename:  # such as a path that is too long, or lies in a folder that can't be read
            complain(f"{error.filename}: {error.strerror}.")
            return REFUSED
        if not is_closed_pipe(error):  # as with `| head`
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return code


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="crewtui",
        description="A terminal debugger for AI agent crews. Try `crewtui demo`.",
        epilog="Exit codes: 0 finished, 1 failed, 2 refused, 3 stopped and can go on, 130 interrupted.",
    )
    parser.add_argument("--version", action="version", version=f"crewtui {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, handler: str, summary: str, reports: bool = True) -> Callable[..., Any]:
        added = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        added.set_defaults(handler=handler)
        if reports:
            added.add_argument("--json", action="store_true", help="print one JSON value and nothing else")
        return added.add_argument

    for family in (running, services, finding, reading, suites, profiling, project):
        family.add(command)
    return parser
