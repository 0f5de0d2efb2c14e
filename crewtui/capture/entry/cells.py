"""The cell that a Jupyter kernel is running, and the notebook that holds it."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...wire.entries import Entry
from ...wire.errors import Refusal
from ...wire.notebooks import code_cells, find_cell
from ...wire.project_files import is_project_file, project_folder
from .data import Writer, name_in_project

_MOST_NOTEBOOKS = 20


def is_running() -> bool:
    return _shell() is not None


def entry() -> Entry | None:
    """None if the cell is in no notebook of the project."""
    shell = _shell()
    message = shell.get_parent()
    text, cell_id = message["content"]["code"], message.get("metadata", {}).get("cellId", "")
    named = list(_named_notebooks(shell))
    matches = []
    for path in named or _notebooks_around():
        with suppress(Refusal):
            if cell := find_cell(code_cells(path), cell_id, text):
                matches.append((cell.text.strip() != text.strip(), path, cell))
    if matches:
        _, path, cell = min(matches, key=lambda match: match[0])
        name, cell_id = f"cell {cell.number}", cell_id or cell.id
    elif named:  # the cell has not been saved yet
        path, name = named[0], "a new cell"
    else:
        return None
    # An earlier cell that ran a crew is not run again, so what this one took from it is kept.
    words = set(re.findall(r"\b[A-Za-z]\w*", text)) - {"In", "Out"}
    read = Writer().those_that_are_data((word, shell.user_ns[word]) for word in sorted(words & shell.user_ns.keys()))
    found: Entry = {"how": "cell", "file": name_in_project(str(path)), "name": name, "arguments": read}
    return {**found, "cell": {"id": cell_id, "text": text}}


def _shell() -> Any:
    shell = sys.modules["IPython"].get_ipython() if "ipykernel" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


def _named_notebooks(shell: Any) -> Iterator[Path]:
    """Jupyter and VS Code each say which notebook a kernel is for. Jupyter's path may start from its own root."""
    for name in filter(None, [shell.user_ns.get("__vsc_ipynb_file__"), os.environ.get("JPY_SESSION_NAME")]):
        paths = (Path(name).absolute(), Path.cwd() / Path(name).name)
        yield from [path for path in paths if path.is_file() and is_project_file(str(path))][:1]


def _notebooks_around() -> list[Path]:
    """The most recently saved first."""
    found = {*Path.cwd().glob("*.ipynb"), *project_folder().glob("*.ipynb"), *project_folder().glob("[!.]*/*.ipynb")}
    inside = (path for path in found if is_project_file(str(path)))
    return sorted(inside, key=lambda path: -path.stat().st_mtime)[:_MOST_NOTEBOOKS]
