"""Running a notebook as Jupyter would, with no kernel and no need for IPython."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ...wire.errors import Refusal
from ...wire.notebooks import Cell, code_cells, find_cell
from ...wire.protocol import Json
from .. import start_up
from .shell import Shell


def run_notebook(path: Path) -> None:
    start_up.start_no_server()
    shell = Shell(path)
    for file, tree in [shell.parse(cell) for cell in code_cells(path)]:  # so that a slip in a late cell costs nothing
        shell.run(file, tree.body, shows_last=True)


def run_cell(path: Path, recorded: dict[str, str], variables: Json, read: Callable[[Any], Any]) -> None:
    """Run the cell that a kernel once ran, as it is saved today. The cells above it are its start-up."""
    cells = code_cells(path)
    if (wanted := find_cell(cells, recorded.get("id", ""), recorded.get("text", ""))) is None:
        raise Refusal(f"{path.name} has no cell like the one that this run began in. Save the notebook, and try again.")
    shell = Shell(path)
    file, tree = shell.parse(wanted)
    left_out: set[str] = set()  # names that other runs' crews would have set
    with start_up.starting_up("script"):
        for cell in cells[: cells.index(wanted)]:
            if errors := list(_start_up_with(shell, cell, left_out)):
                print(f"crewtui: cell {cell.number} failed, and the replay goes on: {errors[0]!r}", file=sys.stderr)
        missing = (name for name in variables if name in left_out or name not in shell.user_ns)
        shell.user_ns.update({name: read(variables[name]) for name in missing})
    shell.run(file, tree.body, shows_last=True)


def _start_up_with(shell: Shell, cell: Cell, left_out: set[str]) -> Iterator[Exception]:
    """Yields its errors. It may have failed in the kernel too, or fail only here, in a part that isn't needed."""
    try:
        file, tree = shell.parse(cell)
    except Refusal as error:
        yield error
        return
    for statement in tree.body:
        try:
            _run_unless_another_runs(shell, file, statement, left_out)
        except Exception as error:
            yield error


def _run_unless_another_runs(shell: Shell, file: str, statement: ast.stmt, left_out: set[str]) -> None:
    names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
    sets = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    is_tainted = any(name.id in left_out for name in names if isinstance(name.ctx, ast.Load))
    try:
        shell.run(file, [statement])
    except start_up.OtherRun:
        is_tainted = True
    except Exception:
        if not is_tainted:
            raise
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return  # the names that it sets are its own
    left_out.update(sets) if is_tainted else left_out.difference_update(sets)
