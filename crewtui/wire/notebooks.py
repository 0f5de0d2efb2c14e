"""Reading a Jupyter notebook's code, and finding a cell in it again."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from .errors import Refusal

KICKOFF = re.compile(r"\.a?kickoff\w*\(")
_LEAST_LIKENESS = 0.5
_LARGEST = 256 * 1024 * 1024


class Cell(NamedTuple):
    number: int  # among all the notebook's cells, from 1
    id: str
    text: str


def code_cells(path: Path) -> list[Cell]:
    """Raises Refusal, with the file's name and the cause."""
    try:
        if path.stat().st_size > _LARGEST:
            raise Refusal(f"{path.name}: it is over {_LARGEST >> 20} MB. Clear its outputs and save it.")
        notebook = json.loads(path.read_bytes())
    except OSError as error:
        raise Refusal(f"{path.name}: can't be read: {error.strerror}.") from None
    except json.JSONDecodeError as error:
        raise Refusal(f"{path.name}:{error.lineno}: this is not a notebook's JSON: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise Refusal(f"{path.name}: this is not a notebook, which is JSON in UTF-8.") from None
    try:
        language = str(notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python"))
        cells = [_cell(number, each) for number, each in enumerate(notebook["cells"], 1) if _is_to_run(each)]
    except (AttributeError, LookupError, TypeError):
        raise Refusal(f"{path.name}: it has no list of cells in the notebook format 4. Save it from Jupyter.") from None
    if not language.lower().startswith("python"):
        raise Refusal(f"{path.name}: its language is {language}, not Python.")
    return cells


def find_cell(cells: list[Cell], cell_id: str, text: str) -> Cell | None:
    """The cell that has this id, or else the one whose text is closest."""
    same = [cell for cell in cells if cell_id and cell.id == cell_id]
    if same := same or [cell for cell in cells if cell.text.strip() == text.strip()]:
        return same[0]
    import difflib

    def likeness(cell: Cell) -> float:
        return difflib.SequenceMatcher(None, re.findall(r"\w+", text), re.findall(r"\w+", cell.text)).ratio()

    kicking_off = [cell for cell in cells if KICKOFF.search(cell.text)] if KICKOFF.search(text) else []
    closest = max(kicking_off or cells, key=likeness, default=None)
    return closest if closest and likeness(closest) >= _LEAST_LIKENESS else None


def cell_file(notebook: str, cell: Cell) -> str:
    """What a cell's code is compiled as, so that an error reads `notes.ipynb:cell 3:2`."""
    return f"{notebook}:cell {cell.number}"


def _is_to_run(cell: Any) -> bool:
    return bool(cell["cell_type"] == "code" and "skip-execution" not in cell.get("metadata", {}).get("tags", ()))


def _cell(number: int, cell: Any) -> Cell:
    return Cell(number, str(cell.get("id", "")), "".join(cell["source"]).replace("\r\n", "\n"))
