"""The files that another program's source mentions. We can't see it open them, so they stand for what it reads."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ...wire.project_files import project_folder

SOURCES = (".py", ".js", ".mjs", ".cjs", ".ts")
MOST_FILES = 200

_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from +\.*([\w.]*) +)?import +\(?([\w., ]+)", re.MULTILINE)
_QUOTED_NAME = re.compile(r"""["'`]([\w./ -]{1,200})["'`]""")


def with_imports(files: Iterable[Path], folders: list[Path]) -> dict[Path, str]:
    """These files and those that they import, each with its text if it is source code."""
    texts: dict[Path, str] = {}
    waiting = sorted(files)
    while waiting and len(texts) < MOST_FILES:
        if (file := waiting.pop()) not in texts:
            texts[file] = text_of(file) if file.suffix in SOURCES else ""
            waiting += sorted(existing(imports_in(texts[file]), [file.parent, *folders]))
    return texts


def text_of(file: Path) -> str:
    with suppress(OSError):
        return file.read_text("utf-8", "replace")
    return ""


def quoted_names(source: str) -> list[str]:
    return _QUOTED_NAME.findall(source)


def files_of(module: str) -> list[str]:
    return [module.replace(".", "/") + ending for ending in (".py", "/__init__.py", "/__main__.py")]


def imports_in(source: str) -> Iterator[str]:
    """The files that Python's or JavaScript's imports might mean."""
    for package, names in _PYTHON_IMPORT.findall(source):
        yield from files_of(package) if package else ()
        for name in re.findall(r"[\w.]+", names):
            yield from files_of(f"{package}.{name}".lstrip("."))[:2]
    for name in quoted_names(source):
        if name.startswith("."):
            yield from (f"{name.removesuffix('.js')}{ending}" for ending in SOURCES[1:])


def existing(names: Iterable[str], folders: list[Path]) -> set[Path]:
    paths = {os.path.normpath(folder / name) for name in names for folder in set(folders)}
    return {Path(path) for path in paths if os.path.isfile(path)}


def own_folders(names: Iterable[str], places: list[Path]) -> set[Path]:
    """The named folders that lie inside the project, other than the project's own folder."""
    paths = {Path(os.path.normpath(place / name)) for name in names if name.strip("./ ") for place in set(places)}
    return {path for path in paths if os.path.isdir(path) and project_folder() in path.parents}


def files_in(folder: Path) -> list[Path]:
    """The data files in a folder. Code is found through imports instead."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__", "node_modules")))
        found += (Path(parent, name) for name in sorted(names) if name[0] != "." and not name.endswith(SOURCES))
        if len(found) >= MOST_FILES:
            break
    return found[:MOST_FILES]
