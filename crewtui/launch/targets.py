"""From what the user typed to what is run: which file or function, in which folder, by which engine."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..runs.errors import DebuggerError
from ..runs.plan import Engine, Target
from ..store.toml_file import read_toml

_FUNCTION = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")
_IMPORT = re.compile(rb"^\s*(?:from|import)\s+([\w.]+)", re.MULTILINE)
_KICKOFF = re.compile(rb"\.a?kickoff\w*\(")
_CREW_FILES = ("crew.yaml", "crew.yml")
_SCRIPTS = ("main.py", "app.py", "crew.py")
_MOST_LISTED = 8


def find_target(
    given: str | None, engine: Engine | None = None, python: str | None = None, argv: Sequence[str] = ()
) -> Target:
    path = Path(os.path.normpath(Path(given or ".").absolute()))
    if path.is_dir():
        target = _in_folder(path)
    elif path.is_file():
        target = _file(path)
    elif given and _FUNCTION.fullmatch(given):
        target = _function(given, Path.cwd())
    else:
        raise DebuggerError(f"{given}: there is no such file or folder.")
    return configured(replace(target, argv=tuple(argv)), engine, python)


def configured(target: Target, engine: Engine | None, python: str | None) -> Target:
    if engine and engine != target.engine and target.kind == "jsonc":
        raise DebuggerError(f"{target.path} is a CrewAI project, so it needs --engine crewai.")
    if python:
        import shutil

        found = shutil.which(Path(python, "bin", "python") if Path(python).is_dir() else python)
        if found is None:
            raise DebuggerError(f"--python {python}: there is no such interpreter.")
        python = str(Path(found).absolute())  # not resolved: a virtual environment's python is a link
    return replace(target, engine=engine or target.engine, python=python or target.python)


def entry_file(target: Target) -> Path | None:
    """The file in which the target is defined, if it is there."""
    folder = Path(target.folder)
    if target.kind == "function":
        return _module_file(target.path.partition(":")[0], [folder / "src", folder])
    return folder / target.path if (folder / target.path).is_file() else None


def _file(path: Path) -> Target:
    if path.suffix == ".py":
        return _script(path)
    if path.suffix == ".jsonc" or path.name == "crew.json":
        return Target("jsonc", path.name, str(path.parent), "crewai")
    if path.suffix == ".crewrun":
        raise DebuggerError(f"{path.name} is a recording. Use `crewtui open --run {path.name}`, or `crewtui replay`.")
    if path.name == "pyproject.toml":
        return _in_folder(path.parent)
    return Target("crew_file", path.name, str(path.parent), "builtin")


def _script(path: Path) -> Target:
    """A file in a project's src/ runs from that project's root, where its imports and .env are found."""
    source = next((each for each in path.parents if each.name == "src"), None)
    root = source.parent if source and (source.parent / "pyproject.toml").is_file() else None
    if root and b"@CrewBase" in (text := path.read_bytes()) and not _KICKOFF.search(text):
        return _in_folder(root)  # it only defines the crew
    folder = root or (Path.cwd() if path.is_relative_to(Path.cwd()) else path.parent)
    return _script_in(folder, path)


def _script_in(folder: Path, path: Path) -> Target:
    return Target("script", str(path.relative_to(folder)), str(folder), _engine_of(path, folder))


def _function(name: str, folder: Path) -> Target:
    target = Target("function", name, str(folder), "crewai")
    return replace(target, engine=_engine_of(file, folder)) if (file := entry_file(target)) else target


def _in_folder(folder: Path) -> Target:
    for name in _CREW_FILES:
        if (folder / name).is_file():
            return _file(folder / name)
    project = read_toml(folder / "pyproject.toml")
    settings = project.get("tool", {}).get("crewai", {})
    for definition in filter(None, [settings.get("definition"), "crew.jsonc", "crew.json"]):
        if (folder / definition).is_file():
            return Target("jsonc", definition, str(folder), "crewai")
    poetry = project.get("tool", {}).get("poetry", {})
    scripts = project.get("project", {}).get("scripts") or poetry.get("scripts") or {}
    package = str(project.get("project", {}).get("name") or poetry.get("name")).replace("-", "_")
    names = ["kickoff", "run_crew"] if settings.get("type") == "flow" else ["run_crew", "kickoff"]
    for name in [*names, *(name for name in scripts if name.replace("-", "_") == package and name != "crewtui")]:
        if isinstance(scripts.get(name), str):
            return _function(scripts[name], folder)
    candidates = [folder / name for name in _SCRIPTS] + sorted(folder.glob("src/*/main.py"))
    here = sorted(path for path in folder.glob("*.py") if path.is_file())
    programs = [path for path in here if _KICKOFF.search(path.read_bytes())] or (here if len(here) == 1 else [])
    for script in [*candidates, *(programs if len(programs) == 1 else [])]:
        if script.is_file():
            return _script_in(folder, script)
    if (
        not programs
        and len(scripts) == 1
        and "crewtui" not in scripts
        and isinstance(only := next(iter(scripts.values())), str)
    ):
        return _function(only, folder)
    if len(programs := programs or _programs_below(folder)) == 1:
        return _script_in(folder, programs[0])
    if programs:
        listed = ", ".join(str(each.relative_to(folder)) for each in programs[:_MOST_LISTED])
        more = ", ..." if len(programs) > _MOST_LISTED else ""
        raise DebuggerError(f"several programs here run a crew. Name one: {listed}{more}")
    raise DebuggerError(
        f"found no crew in {folder}: no crew.yaml, crew.jsonc, CrewAI pyproject.toml or main.py. "
        "Name a file, or start with `crewtui init` or `crewtui demo`."
    )


def _programs_below(folder: Path) -> list[Path]:
    """The files in its subfolders that run a crew. A main.py beside one is taken to be what starts it."""
    files = (path for pattern in ("[!.]*/*.py", "src/*/*.py") for path in folder.glob(pattern))
    readable = (path for path in files if path.is_file() and os.access(path, os.R_OK))
    found = (path for path in readable if path.parent.name != "tests" and _KICKOFF.search(path.read_bytes()))
    return sorted({main if (main := path.with_name("main.py")).is_file() else path for path in found})


def _engine_of(entry: Path, folder: Path) -> Engine:
    """Ours if the program, or a module of its own that it imports, uses crewtui and none of them uses CrewAI."""
    files, packages = [entry], set()
    for file in files:
        for module in map(bytes.decode, _IMPORT.findall(file.read_bytes())):
            packages.add(module.partition(".")[0])
            found = _module_file(module.lstrip("."), [file.parent, folder / "src", folder])
            if found and found not in files and module.partition(".")[0] != "crewtui":
                files.append(found)
    return "builtin" if "crewtui" in packages and "crewai" not in packages else "crewai"


def _module_file(module: str, roots: list[Path]) -> Path | None:
    stems = [root.joinpath(*module.split(".")) for root in roots]
    files = (file for stem in stems for file in (stem.parent / f"{stem.name}.py", stem / "__init__.py"))
    return next((file for file in files if file.is_file()), None)
