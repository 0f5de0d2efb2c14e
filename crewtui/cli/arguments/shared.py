"""Options that several commands take."""

import argparse
from collections.abc import Callable
from typing import Any

RUN = "a run's id, an exported file, or `last` (the default)"
TARGET = "a crew file, a project folder, a script, a notebook or module:function (default: this directory)"
REPEATED: dict[str, Any] = {"action": "append", "default": []}

# Takes a name, a handler as module.function, and a summary. Returns the function that adds its options.
Command = Callable[..., Callable[..., Any]]


def loading_options(option: Callable[..., Any]) -> None:
    option("-i", "--input", **REPEATED, type=pair, metavar="KEY=VALUE", help="fill a {placeholder}; may be repeated")
    option("--inputs", metavar="FILE", help="a JSON or YAML mapping of inputs")
    option("--engine", choices=["builtin", "crewai"], help="default: chosen from the target")
    option("--python", metavar="PATH", help="the interpreter that runs the crew")


def running_options(option: Callable[..., Any]) -> None:
    loading_options(option)
    option("--model", metavar="NAME", help="use this model for every agent")
    option("--skip", **REPEATED, metavar="TASK", help="skip a task, by name or number")
    option("--set", **REPEATED, type=pair, metavar="TASK=TEXT", help="supply a task's output")
    option("--max-cost", type=at_least(0, float), metavar="USD", help="start no model call once this is spent")
    option("--max-tokens", type=at_least(0, int), metavar="N", help="the same, in tokens")


def breakpoint_option(option: Callable[..., Any]) -> None:
    option(
        "-b",
        "--break",
        dest="breakpoints",
        action="append",
        default=[],
        metavar="SPEC",
        help="KIND[:NAME] [after] [if EXPR]",
    )


def tools_option(option: Callable[..., Any]) -> None:
    option(
        "--tools",
        choices=["reuse", "rerun", "stub"],
        help="for a write that might be a repeat: give it an earlier result, make it, or only say that it succeeded",
    )


def clock_option(option: Callable[..., Any]) -> None:
    option(
        "--clock",
        choices=["recorded", "now"],
        default="recorded",
        help="the time that the program reads in a replay (default: recorded)",
    )


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} needs the form NAME=VALUE")
    return name.strip(), value


def at_least(least: int, kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not (value := kind(text)) >= least:
            raise argparse.ArgumentTypeError(f"must be {least} or more")
        return value

    return number
