"""`check`: the problems in a project, and where its models are."""

from __future__ import annotations

from argparse import Namespace
from collections import defaultdict

from ..analysis import words
from ..debugger.check import Checked, check
from ..wire.protocol import Json
from .options import inputs_from
from .output import FINISHED, REFUSED, StyledText, print_json, remark, say


def check_command(arguments: Namespace) -> int:
    checked = check(arguments.target, arguments.engine, arguments.python, arguments.argv, inputs_from(arguments))
    if arguments.json:
        problems = [vars(problem) for problem in checked.problems]
        print_json({"ok": checked.ok, "problems": problems, "loaded": checked.loaded, "endpoints": checked.endpoints})
    else:
        _say_endpoints(checked.endpoints)
        _say_problems(checked)
    return FINISHED if checked.ok else REFUSED


def _say_problems(checked: Checked) -> None:
    for problem in checked.problems:
        say((str(problem), "yellow" if problem.warning else "red"))
    warnings = sum(problem.warning for problem in checked.problems)
    counts = f"{words.count(len(checked.problems) - warnings, 'error')}, {words.count(warnings, 'warning')}"
    remark((counts, "dim") if checked.problems else ("No problems found.", "green"))


def _say_endpoints(endpoints: list[Json]) -> None:
    users: dict[tuple[StyledText, ...], list[str]] = defaultdict(list)
    for use in endpoints:
        users[use["model"], *_address(use), *_key(use)].append(use["user"])
    if users:
        remark(("Who uses which model:", "dim"))
    for description, names in users.items():
        say((", ".join(names), "bold"), "\n  ", *description)


def _address(use: Json) -> list[StyledText]:
    source = {"default": "the default", "code": "set in the project"}.get(use["address_from"])
    return [f" at {use['address']} ({source or 'from ' + use['address_from']})"] if use["address"] else []


def _key(use: Json) -> list[StyledText]:
    if use["key_from"]:
        return [", key set in the project" if use["key_from"] == "code" else f", key from {use['key_from']}"]
    return [", ", (f"no key: set {' or '.join(use['key_variables'])}", "yellow")] if use["needs_key"] else []
