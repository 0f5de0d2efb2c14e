"""The interpreter and the environment variables that a target runs with."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from ..runs.errors import DebuggerError
from ..runs.plan import Target


def interpreter(target: Target) -> str:
    """Our engine runs where crewtui is installed. CrewAI runs where the project has it."""
    if target.python or target.engine == "builtin":
        return target.python or sys.executable
    environments = [folder / name for folder in _folders_up(target) for name in (".venv", "venv")]
    environments += [Path(os.environ[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name)]
    pythons = [python for each in environments if (python := each / "bin" / "python").exists()]
    if pythons:
        return str(pythons[0])
    import importlib.util
    import shutil

    return sys.executable if importlib.util.find_spec("crewai") else shutil.which("python3") or sys.executable


def env_file(target: Target) -> Path | None:
    return next((path for folder in _folders_up(target) if (path := folder / ".env").is_file()), None)


def environment(target: Target) -> dict[str, str]:
    """The shell's variables and the project's .env. The shell wins, except for crew.jsonc, as in CrewAI."""
    if (path := env_file(target)) is None:
        return dict(os.environ)
    from dotenv import dotenv_values

    try:
        values = {name: value for name, value in dotenv_values(path, encoding="utf-8-sig").items() if value is not None}
    except (UnicodeDecodeError, OSError) as error:
        raise DebuggerError(f"{os.path.relpath(path)} can't be read as UTF-8 text: {error}") from None
    return {**os.environ, **values} if target.kind == "jsonc" else {**values, **os.environ}


def _folders_up(target: Target) -> list[Path]:
    """Where its .env and .venv may be, nearest first. CrewAI projects often share those of their repository."""
    start, top = (Path(target.folder) / target.path).parent, Path(target.folder)
    if target.engine == "crewai":
        repositories = (folder for folder in (top, *top.parents) if (folder / ".git").exists())
        top = next((folder for folder in repositories if folder != Path.home()), top)
    return [folder for folder in (start, *start.parents) if folder.is_relative_to(top)]
