"""The interpreter and the environment variables that a target runs with."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ..runs.errors import DebuggerError
from ..runs.plan import Target
from ..system import PYTHON_COMMAND, python_in, variable_name
from ..wire.system import relative_path
from .program_files import entry_file, program_files

if TYPE_CHECKING:
    from dotenv.parser import Binding

_TEMPLATES = (".example", ".sample", ".template")
_TRUE = ("1", "true", "t", "yes", "y")  # as python-dotenv reads PYTHON_DOTENV_DISABLED


def interpreter(target: Target) -> str:
    """Our engine runs where crewtui is installed. CrewAI runs where the project has it."""
    if target.python or target.engine == "builtin":
        return target.python or sys.executable
    environments = [folder / name for folder in _folders_up(target) for name in (".venv", "venv")]
    environments += [Path(os.environ[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name)]
    if python := next(filter(None, map(python_in, environments)), None):
        return str(python)
    import importlib.util
    import shutil

    return sys.executable if importlib.util.find_spec("crewai") else shutil.which(PYTHON_COMMAND) or sys.executable


def env_file(target: Target) -> Path | None:
    if os.environ.get("PYTHON_DOTENV_DISABLED", "").casefold() in _TRUE:
        return None
    return next((path for folder in _folders_up(target) if (path := folder / ".env").is_file()), None)


def environment(target: Target) -> dict[str, str]:
    """The shell's variables and the project's .env, as `load_dotenv` would combine them.

    The shell wins, also inside a ${NAME}. In a crew.jsonc project the file wins, as it does under `crewai run`.
    """
    if (path := env_file(target)) is None:
        return dict(os.environ)
    from dotenv.main import resolve_variables

    file_wins = target.kind == "jsonc"
    pairs = [(each.key, each.value) for each in _statements(path) if each.key is not None]
    left_to_program = set(_set_by_other_files(target, path))
    resolved = resolve_variables(pairs, override=file_wins).items()
    values = {
        variable_name(name): value for name, value in resolved if value is not None and name not in left_to_program
    }
    return {**os.environ, **values} if file_wins else {**values, **os.environ}


def ignored_lines(path: Path) -> list[int]:
    """The lines of a .env that python-dotenv can't parse, and passes over."""
    return [_line_of(each) for each in _statements(path) if each.error]


def _statements(path: Path) -> list[Binding]:
    from dotenv.parser import parse_stream

    try:
        with path.open(encoding="utf-8-sig") as stream:
            statements = list(parse_stream(stream))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DebuggerError(f"{relative_path(path)}:{line}: {error.reason}. Save the file as UTF-8 text.") from None
    except OSError as error:
        raise DebuggerError(f"{relative_path(path)}: can't be read: {error.strerror}.") from None
    if bad := next((each for each in statements if "\0" in f"{each.key}{each.value}"), None):
        place = f"{relative_path(path)}:{_line_of(bad)}"
        raise DebuggerError(f"{place}: a variable can't hold a NUL character. Save the file as UTF-8 text.")
    return statements


def _line_of(statement: Binding) -> int:
    """python-dotenv counts the blank lines before a statement as part of it."""
    text, line = statement.original
    return line + text[: len(text) - len(text.lstrip())].count("\n")


def _set_by_other_files(target: Target, path: Path) -> Iterator[str]:
    """The names in a file such as .env.local that the program loads. If we set them first, .env would always win."""
    beside = (other for other in path.parent.glob("*.env*") if other != path and other.suffix not in _TEMPLATES)
    others = [other for other in beside if other.is_file()]
    loading = [text for text in program_files(target).values() if "load_dotenv" in text] if others else []
    for other in others:
        if any(f"{other.name}{quote}" in text for text in loading for quote in "\"'"):
            yield from (each.key for each in _statements(other) if each.key)


def _folders_up(target: Target) -> list[Path]:
    """Where its .env and .venv may be, nearest first.

    The search ends at the folder that crewtui was started in, or for a CrewAI project at the top of its repository.
    """
    top = Path(target.folder)
    start = (entry_file(target) or top / target.path).parent
    above = [folder for folder in (top, *top.parents) if folder != Path.home()]
    if top.parent == Path.cwd() and top.parent in above:
        top = top.parent
    if target.engine == "crewai":
        repository = next((folder for folder in above if (folder / ".git").exists()), top)
        top = min(top, repository, key=lambda folder: len(folder.parts))
    return [folder for folder in (start, *start.parents) if folder.is_relative_to(top)]
