"""Which files are the user's own, and how they are named in a recording."""

from __future__ import annotations

import functools
import re
import sys
from pathlib import Path

_pinned: list[Path] = []


def pin_project_folder(folder: Path | None = None) -> None:
    """From now on the project is this folder or the present working directory, wherever the program goes."""
    _pinned[:] = [folder or Path.cwd()]


def project_folder() -> Path:
    return _pinned[0] if _pinned else Path.cwd()


def is_cell(filename: str) -> bool:
    """Whether it is what a notebook's cell was compiled as, by a Jupyter kernel or by us."""
    return "ipy" in filename and bool(re.search(r"ipykernel_\d+[/\\]\d+\.py$|\.ipynb:cell \d+$", filename))


def is_project_file(filename: str) -> bool:
    """Whether this is the user's own code: under the working directory, and not an installed package."""
    return _is_in(project_folder(), filename)


@functools.lru_cache(maxsize=8192)
def _is_in(project: Path, filename: str) -> bool:
    path = project / filename
    return is_cell(filename) or (
        not filename.startswith("<")
        and path.is_relative_to(project)
        and not {"site-packages", "dist-packages"}.intersection(path.parts)
        and not path.is_relative_to(Path(__file__).parents[1])
        and (not path.is_relative_to(sys.prefix) or project.is_relative_to(sys.prefix))  # as .venv/bin/uvicorn
    )


def project_path(filename: str) -> str:
    """A file's name relative to the project where possible, so that recordings travel."""
    path = Path(filename).absolute()
    return (path.relative_to(project_folder()) if path.is_relative_to(project_folder()) else path).as_posix()
