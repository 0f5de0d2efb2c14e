"""From what the user typed to what is run: which file or function, in which folder, by which engine."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..definition.crew_paths import crew_folder, pair_of, pairs_in
from ..runs.errors import DebuggerError
from ..runs.plan import Engine, Target
from ..runs.toml_file import read_toml
from ..system import python_in
from ..wire.errors import Refusal
from ..wire.notebooks import KICKOFF, code_cells
from ..wire.system import relative_path
from .program_files import acts_at_top_level, imported_modules, lies_inside, program_files, text_of
from .program_files import entry_file as entry_file
from .web_apps import web_app

_FUNCTION = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")
_CREW_SECTION = re.compile(r"""(?:^|[{,])\s*["']?(?:agents|tasks)["']?\s*:""", re.IGNORECASE | re.MULTILINE)
_CREW_FILES = ("crew.yaml", "crew.yml")
_JSON_CREW_FILES = ("crew.jsonc", "crew.json")
_SCRIPTS = ("main.py", "app.py", "crew.py")
_APP_FILES = ("*.py", "app/main.py", "api/main.py", "backend/main.py", "src/*.py", "src/*/ap[pi].py")
_PROJECT_MARKS = (*_CREW_FILES, *_JSON_CREW_FILES, "pyproject.toml", "requirements.txt", "src")
_NOT_PROJECTS = ("tests", "test", "venv", "node_modules", "src")
_MOST_LISTED = 8


def find_target(
    given: str | None, engine: Engine | None = None, python: str | None = None, argv: Sequence[str] = ()
) -> Target:
    path = Path(os.path.normpath(Path(given or ".").absolute()))
    if path.is_dir():
        target = _named_folder(path)
    elif path.is_file():
        target = _file(path)
    elif given and _FUNCTION.fullmatch(given):
        target = _with_engine(Target("function", given, str(Path.cwd()), "crewai"))
    else:
        raise DebuggerError(f"{given}: there is no such file or folder.")
    return configured(replace(target, argv=tuple(argv)), engine, python)


def configured(target: Target, engine: Engine | None, python: str | None) -> Target:
    if engine and engine != target.engine and target.kind == "jsonc":
        raise DebuggerError(f"{target.path} is a CrewAI project, so it needs --engine crewai.")
    if python:
        import shutil

        found = shutil.which(str(python_in(Path(python)) or python))
        if found is None:
            raise DebuggerError(f"--python {python}: there is no such interpreter.")
        python = str(Path(found).absolute())  # not resolved: a virtual environment's python is a link
    return replace(target, engine=engine or target.engine, python=python or target.python)


def require_runnable(target: Target) -> None:
    """Raises DebuggerError for a web app, and for a recorded request that has no code of the project to call."""
    if app := web_app(target):
        raise DebuggerError(app.advice)
    if target.kind != "entry":
        return
    if target.entry is None or target.entry.get("how") == "none":
        advice = target.entry.get("advice", "") if target.entry else ""
        raise DebuggerError(f"this run can be read, but not replayed. {advice}".strip())
    if not lies_inside(Path(target.folder, target.path), Path(target.folder)):
        raise DebuggerError(f"the run names {target.path}, which is not code of this project.")


def _file(path: Path) -> Target:
    if path.suffix == ".crewrun":
        raise DebuggerError(f"{path.name} is a recording. Use `crewtui open --run {path.name}`, or `crewtui replay`.")
    if path.suffix == ".py":
        return _script(path)
    if path.suffix == ".ipynb":
        return _notebook(path)
    settings = _crewai_settings(read_toml(path.with_name("pyproject.toml"))) if path.name not in _CREW_FILES else {}
    if path.name in ("pyproject.toml", settings.get("definition")):
        return _in_folder(path.parent)
    if path.suffix == ".jsonc" or path.name in _JSON_CREW_FILES:
        return Target("jsonc", path.name, str(path.parent), "crewai")
    return _crew_file(pair.tasks if (pair := pair_of(path)) else path)


def _notebook(path: Path) -> Target:
    try:
        code_cells(path)
    except Refusal as error:
        raise DebuggerError(str(error)) from None
    folder = Path.cwd() if path.is_relative_to(Path.cwd()) else path.parent
    return _with_engine(Target("notebook", path.relative_to(folder).as_posix(), str(folder), "crewai"))


def _crew_file(path: Path) -> Target:
    folder = crew_folder(path)
    return Target("crew_file", path.relative_to(folder).as_posix(), str(folder), "builtin")


def _script(path: Path) -> Target:
    """A file in a project's src/ runs from that project's root, where its imports and .env are found."""
    root = _project_above(path)
    if root and "@CrewBase" in (text := text_of(path)) and not KICKOFF.search(text):
        return _in_folder(root)  # it only defines the crew
    return _script_in(root or (Path.cwd() if path.is_relative_to(Path.cwd()) else path.parent), path)


def _project_above(path: Path) -> Path | None:
    source = next((each for each in path.parents if each.name == "src"), None)
    return source.parent if source and (source.parent / "pyproject.toml").is_file() else None


def _script_in(folder: Path, path: Path) -> Target:
    return _with_engine(Target("script", path.relative_to(folder).as_posix(), str(folder), "crewai"))


def _with_engine(program: Target) -> Target:
    """Choose the built-in engine if the program's files import crewtui, and none of them imports CrewAI."""
    return replace(program, engine="builtin") if _frameworks(program) == {"crewtui"} else program


def _frameworks(program: Target) -> set[str]:
    modules = (module for text in program_files(program).values() for module in imported_modules(text))
    return {"crewai", "crewtui"} & {module.partition(".")[0] for module in modules}


def _named_folder(folder: Path) -> Target:
    """The package of a project, or a config folder in it, stands for that project."""
    root = _project_above(folder) if pairs_in(folder) and not any(folder.glob("crew.y*ml")) else None
    if root is None:
        return _in_folder(folder)
    project, main = _in_folder(root), folder / "main.py"
    return _script_in(root, main) if main.is_file() and main != entry_file(project) else project


def _in_folder(folder: Path) -> Target:
    own = list(_candidates(folder))
    target = next(filter(_has_a_crew, own), None)
    if (target is None or _only_defines(target)) and (found := _apps_and_notebooks(folder)):
        return _the_only_one(found, folder)
    if target:
        return target
    if own:
        below = _one_folder_down(folder)
        return _the_only_one(below, folder) if below and not _may_start(own[0], below) else own[0]
    found = [_script_in(folder, script) for script in _programs_in(folder, "*.py")] or _one_folder_down(folder)
    if found := found or [_crew_file(pair.tasks) for pair in pairs_in(folder)]:
        return _the_only_one(found, folder)
    raise DebuggerError(
        f"found no crew in {folder}: no crew.yaml, crew.jsonc, agents.yaml and tasks.yaml, CrewAI pyproject.toml or "
        "main.py, and no web app or notebook that runs one. "
        "Name a file, or start with `crewtui init` or `crewtui demo`."
    )


def _only_defines(program: Target) -> bool:
    """Whether running the script would only define what something else is meant to call."""
    return program.kind == "script" and not web_app(program) and not acts_at_top_level(program)


def _apps_and_notebooks(folder: Path) -> list[Target]:
    """Unless a script there runs a crew by itself."""
    scripts = [_script_in(folder, path) for pattern in _APP_FILES for path in sorted(folder.glob(pattern))]
    apps = {
        app.file: each
        for each in scripts
        if (app := web_app(each)) and (_has_a_crew(each) or app.framework == "Django")
    }
    others = (each for each in map(partial(_script_in, folder), _programs_in(folder, "*.py")) if not web_app(each))
    if not all(map(_only_defines, others)):
        return []
    notebooks = [_notebook(path) for path in sorted(folder.glob("[!.]*.ipynb")) if text_of(path)] if not apps else []
    return [*apps.values(), *(each for each in notebooks if KICKOFF.search("\n".join(program_files(each).values())))]


def _candidates(folder: Path) -> Iterator[Target]:
    """What may start the crew of the project in this folder, the likeliest first."""
    yield from (_crew_file(folder / name) for name in _CREW_FILES if (folder / name).is_file())
    project = read_toml(folder / "pyproject.toml")
    settings = _crewai_settings(project)
    if settings.get("type") == "agent":  # made by `crewai create agent`; CrewAI finds its definition from this file
        yield Target("jsonc", "pyproject.toml", str(folder), "crewai")
    for definition in filter(None, [settings.get("definition"), *_JSON_CREW_FILES]):
        if (folder / str(definition)).is_file():
            yield Target("jsonc", str(definition), str(folder), "crewai")
    package, commands = _commands(project)
    names = ["kickoff", "run_crew"] if settings.get("type") == "flow" else ["run_crew", "kickoff"]
    names += [name for name in commands if name.replace("-", "_") == package]
    yield from (_function_in(folder, commands[name]) for name in names if name in commands)
    scripts = [folder / name for name in _SCRIPTS] + sorted(folder.glob("src/*/main.py"))
    programs = _programs_in(folder, "*.py")
    if len(alone := programs or list(folder.glob("*.py"))) == 1:
        scripts += alone
    yield from (_script_in(folder, script) for script in scripts if script.is_file())
    if not programs and len(commands) == 1:
        yield _function_in(folder, *commands.values())


def _has_a_crew(candidate: Target) -> bool:
    """Some files named crew.yaml are a program's own settings, and `uv init` leaves a main.py that only says hello."""
    if candidate.kind == "crew_file":
        return bool(_CREW_SECTION.search(text_of(Path(candidate.folder, candidate.path)).replace("\0", "")))
    return candidate.kind == "jsonc" or bool(_frameworks(candidate))


def _may_start(program: Target, below: list[Target]) -> bool:
    """Whether a program that shows no sign of a crew may still start one of those in its subfolders."""
    texts = "\n".join(program_files(program).values())
    names = (Path(each.folder, each.path).relative_to(program.folder).parts[0] for each in below)
    return program.kind != "script" or any(name in texts for name in names)


def _one_folder_down(folder: Path) -> list[Target]:
    """A subfolder that is a project runs in its own folder. A script in any other runs from here."""
    found: list[Target] = []
    for below in sorted(folder.glob("[!.]*")):
        if below.name in _NOT_PROJECTS or not (below.is_dir() and os.access(below, os.R_OK | os.X_OK)):
            continue
        is_project = any((below / mark).exists() for mark in _PROJECT_MARKS)
        own = next(filter(_has_a_crew, _candidates(below)), None) if is_project else None
        found += [own] if own else [_script_in(folder, script) for script in _starters(below, "*.py")]
    return found + [_script_in(folder, script) for script in _starters(folder, "src/*.py", "src/*/*.py")]


def _starters(folder: Path, *patterns: str) -> list[Path]:
    """The files that run a crew. A main.py beside one is taken to be what starts it."""
    programs = (path for pattern in patterns for path in _programs_in(folder, pattern) if path.parent.name != "tests")
    return sorted({main if (main := path.with_name("main.py")).is_file() else path for path in programs})


def _programs_in(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if path.is_file() and KICKOFF.search(text_of(path)))


def _the_only_one(found: list[Target], folder: Path) -> Target:
    if len(found) == 1:
        return found[0]
    names = [relative_path(each.folder, folder) for each in found]
    names = [each.path if name == "." else name for name, each in zip(names, found, strict=True)]
    listed = ", ".join(names[:_MOST_LISTED]) + (", ..." if len(names) > _MOST_LISTED else "")
    raise DebuggerError(f"several programs here run a crew. Name one: {listed}")


def _function_in(folder: Path, name: str) -> Target:
    return _with_engine(Target("function", name.replace(" ", ""), str(folder), "crewai"))


def _crewai_settings(project: dict[str, Any]) -> dict[str, Any]:
    return _table(project, "tool", "crewai")


def _commands(project: dict[str, Any]) -> tuple[str, dict[str, str]]:
    """The package's name, and the commands that it installs, each with its module:function."""
    standard, poetry = _table(project, "project"), _table(project, "tool", "poetry")
    listed = _table(standard, "scripts") or _table(poetry, "scripts")
    commands = {name: value for name, value in listed.items() if isinstance(value, str) and name != "crewtui"}
    return str(standard.get("name") or poetry.get("name")).replace("-", "_"), commands


def _table(document: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        document = value if isinstance(value := document.get(key), dict) else {}
    return document
