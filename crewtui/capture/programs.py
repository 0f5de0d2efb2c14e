"""Running a target that is Python code, whichever runtime its crews use."""

from __future__ import annotations

from pathlib import Path

from ..wire.protocol import Json
from .child import run_program


def run_target(target: Json, argv: list[str]) -> None:
    if target["kind"] == "entry":
        from .reentry import run_entry

        run_entry(target["entry"])
    elif target["kind"] == "notebook":
        from .notebook import run_notebook

        run_notebook(Path(target["path"]))
    else:
        run_program(target, argv)
