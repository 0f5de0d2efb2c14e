"""Importing the code that a crew file names as {python: module.name}."""

from __future__ import annotations

import importlib
import sys
import traceback
from pathlib import Path
from typing import Any

from .problems import suggest

_crew_folders: list[Path] = []


class CodeError(Exception):
    pass


def enter_folder(folder: Path) -> None:
    """Make a crew's folder importable. Crews often use the same module names, so an earlier crew's are unloaded."""
    for earlier in [known for known in _crew_folders if known != folder]:
        _crew_folders.remove(earlier)
        for name, module in list(sys.modules.items()):
            if _defines(earlier, name) and _lies_in(module, earlier):
                del sys.modules[name]
    _crew_folders[:] = [folder]
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    importlib.invalidate_caches()


def resolve(dotted: Any, folder: Path) -> Any:
    if not isinstance(dotted, str) or "." not in dotted or not all(map(str.isidentifier, dotted.split("."))):
        raise CodeError(f"code is named as {{python: module.name}}, not {dotted!r}.")
    module_name, _, name = dotted.rpartition(".")
    if not _defines(folder, module_name):
        raise CodeError(f"there is no {module_name.replace('.', '/')}.py in the crew's folder.")
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        raise CodeError(f"importing {module_name} failed{_place(error, folder)}: {error!r}") from None
    if not _lies_in(module, folder):
        raise CodeError(f"{module_name}.py has the name of another Python module. Rename it.")
    if not hasattr(module, name):
        defined = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise CodeError(f"{module_name} has no {name!r}.{suggest(name, defined)}")
    return getattr(module, name)


def _defines(folder: Path, module_name: str) -> bool:
    stem = folder.joinpath(*module_name.split("."))
    return stem.is_dir() or stem.with_name(f"{stem.name}.py").is_file()


def _lies_in(module: Any, folder: Path) -> bool:
    return Path(getattr(module, "__file__", None) or "/").is_relative_to(folder)


def _place(error: BaseException, folder: Path) -> str:
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
        error.args = (error.msg,)
    own = [(Path(file), line) for file, line in places if Path(file).is_relative_to(folder)]
    own = [(file, line) for file, line in own if "site-packages" not in file.parts]
    return f" at {own[-1][0].relative_to(folder)}:{own[-1][1]}" if own else ""
