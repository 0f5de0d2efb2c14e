"""`check`, `export`, `init` and `prune`: commands about a project's files."""

from __future__ import annotations

import contextlib
import os
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from ..analysis import words
from ..debugger.workspace import Workspace
from ..definition.problems import Problem
from ..launch.environments import environment
from ..launch.targets import find_target
from ..runs.errors import DebuggerError
from .output import FINISHED, REFUSED, print_json, remark, say

_PAIR = ("agents.yaml", "tasks.yaml")


def check_command(arguments: Namespace) -> int:
    problems = _problems(Path(arguments.target or "."))
    errors = sum(not problem.warning for problem in problems)
    if arguments.json:
        print_json({"ok": not errors, "problems": [vars(problem) for problem in problems]})
    else:
        for problem in problems:
            say((str(problem), "yellow" if problem.warning else "red"))
        counts = f"{words.count(errors, 'error')}, {words.count(len(problems) - errors, 'warning')}"
        remark((counts, "dim") if problems else ("No problems found.", "green"))
    return REFUSED if errors else FINISHED


def _problems(path: Path) -> list[Problem]:
    from ..definition.check import check_config_pair, check_crew_file

    if path.name in _PAIR and path.is_file():
        return check_config_pair(path.parent)
    if path.is_dir() and not any(path.glob("crew.y*ml")):
        found = [
            file for name in _PAIR for at in ("", "config/", "*/config/", "src/**/") for file in path.glob(at + name)
        ]
        if folders := sorted({file.parent for file in found}):
            return [problem for folder in folders for problem in check_config_pair(folder)]
    target = find_target(str(path))
    if target.kind != "crew_file":
        raise DebuggerError(
            f"{target.path} builds its crew in code. `crewtui open` loads it, and calls no model until told."
        )
    os.environ.update(environment(target))
    sys.dont_write_bytecode = True
    # The file's code is imported, and may print or look for files beside itself.
    with contextlib.redirect_stdout(sys.stderr), contextlib.chdir(target.folder):
        problems = check_crew_file(Path(target.path))
    return [replace(each, file=each.file and os.path.relpath(Path(target.folder, each.file))) for each in problems]


def export_command(arguments: Namespace) -> int:
    path = Path(arguments.output)
    if path.suffix.lower() not in (".crewrun", ".html"):
        raise DebuggerError(f"{path} must end in .crewrun (a recording) or .html (one page).")
    workspace = Workspace()
    run = workspace.find_run(arguments.run)
    if path.suffix.lower() == ".html":
        from ..analysis.html_page import render_page

        workspace.export_text(run, path, render_page(run))
    else:
        workspace.export_recording(run, path)
    if arguments.json:
        print_json({"run_id": str(run.id), "file": str(path)})
    else:
        remark(f"Wrote run {run.id} to {path}.")
    return FINISHED


def init_command(arguments: Namespace) -> int:
    folder = Path(arguments.folder)
    copy_sample("release_notes", folder)
    say(f"Wrote a starter crew to {folder}. It runs with no key: crewtui open {folder}")
    return FINISHED


def copy_sample(name: str, folder: Path) -> None:
    package = Path(__file__).parents[1]
    # A wheel carries the samples inside the package. A checkout has them beside it.
    source = package / "bundled" / name if (package / "bundled").is_dir() else package.parent / "sample_crews" / name
    files = [file for file in source.iterdir() if file.is_file() and not file.name.startswith(".")]
    if taken := [file.name for file in files if (folder / file.name).exists()]:
        raise DebuggerError(f"{folder} already has {', '.join(sorted(taken))}. Nothing was written.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            (folder / file.name).write_bytes(file.read_bytes())
    except OSError as error:
        raise DebuggerError(f"{folder} can't be written: {error.strerror}.") from None


def prune_command(arguments: Namespace) -> int:
    deleted, left = Workspace().prune(arguments.keep)
    if arguments.json:
        print_json({"deleted": [str(run_id) for run_id in deleted]})
    else:
        say(f"Deleted {words.count(len(deleted), 'run')}; {left} left.")
    return FINISHED
