"""Setting a process up to be recorded. The boundary is watched only once a runtime has been imported."""

from __future__ import annotations

import atexit
import builtins
import functools
import importlib
import json
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from ..capture import faults
from ..capture.overrides import overrides
from ..capture.patching import when_imported
from ..wire.home import state_folder
from ..wire.project_files import is_project_file, pin_project_folder
from ..wire.run_files import DEFAULT_CAP, SETTINGS_VARIABLE, Settings
from ..wire.watching import Screen
from . import hosts, interrupts, jobs, kickoffs, runs
from .tally import Tally

_ROOT = __name__.partition(".")[0]
_IDLE = Tally(None)
_WATCHED_BY_NAME = ("time", "random", "os", "io", "secrets", "uuid", "subprocess", "sqlite3", "email.utils")


def record(folder: str | os.PathLike[str] | None = None, max_megabytes: float = DEFAULT_CAP >> 20) -> Tally:
    """Record each request, job, cell or script in this process that runs a crew from now on.

    Runs go to `folder`, which is `.crewtui` or $CREWTUI_DIR by default. Calling it again changes nothing, and nor does
    calling it under `crewtui record` or the debugger. The result counts what has been recorded and lost so far.
    """
    if not max_megabytes > 0:
        raise ValueError("max_megabytes must be more than 0")
    if SETTINGS_VARIABLE in os.environ:
        start_from_environment()
    elif not (runs.recorder or _is_debugged()):
        state, cap = Path(folder).absolute() if folder else state_folder(), int(max_megabytes * 2**20)
        start({"project": str(Path.cwd()), "folder": str(state), "cap": cap, "price_list": None, "report_to": None})
    return runs.recorder.tally if runs.recorder else _IDLE


def start_from_environment() -> None:
    is_started = runs.recorder or (_ROOT == "crewtui" and "_crewtui.recorder" in sys.modules)
    if not (is_started or _is_debugged()):
        settings = json.loads(os.environ[SETTINGS_VARIABLE])
        start(settings, settings.get("screen"))


def start(settings: Settings, screen: Screen | None = None) -> None:
    """Runs go to the screen of `crewtui watch` if there is one, and otherwise to files."""
    tally, root, here = Tally(settings["report_to"]), Path(settings["project"]), Path.cwd()
    pin_project_folder(here if here.is_relative_to(root) else root)
    overrides.recording, overrides.price_list = True, settings["price_list"]
    # For files it is one that is never stored, so that no guess at a secret can be checked.
    overrides.salt = screen["salt"] if screen else os.urandom(16).hex()
    if screen:
        from .watch_link import open_link, report_failure

        runs.recorder = runs.Recorder(
            root, tally, functools.partial(open_link, screen), functools.partial(report_failure, screen)
        )
    else:
        runs.recorder = runs.Recorder(root, tally, _to_files(settings, tally))
    faults.handlers.append(runs.note_fault)
    jobs.install()
    hosts.install()
    for framework in ("starlette", "flask", "streamlit"):
        when_imported(framework, _watch_frameworks)
    when_imported("crewai", _watch_crewai)
    when_imported("crewtui.engine.crew", _watch_engine)
    atexit.register(jobs.end_script)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=jobs.start_afresh)


def _to_files(settings: Settings, tally: Tally) -> runs.OpenLink:
    """A server's own processes may never run a crew, so they don't import what that takes."""

    @functools.cache
    def files() -> Any:
        from .run_file import RunFiles

        return RunFiles(Path(settings["folder"]), settings["cap"], tally)

    return lambda run, head, source: files().open(run, head, source)


def _is_debugged() -> bool:
    return any(Path(argument).parts[-2:] == ("wire", "boot.py") for argument in sys.orig_argv[:4])


def _watch_frameworks(_module: ModuleType) -> None:
    from ..capture import entries

    entries.watch_frameworks()


def _watch_crewai(crewai: ModuleType) -> None:
    importlib.import_module(f"{_ROOT}.adapters.crewai.older_versions").restore_module_names()
    importlib.import_module(f"{_ROOT}.adapters.crewai.wrapping").install()
    _watch_boundary()
    if builtins.input is sys.modules[f"{_ROOT}.capture.human"].ask_human:
        builtins.input = sys.modules[f"{_ROOT}.adapters.crewai.agents"].read_input
    flow = importlib.import_module("crewai.flow.flow").Flow
    kickoffs.watch("crewai", crewai.Crew, crewai.Agent, crewai.Task, flow)


def _watch_engine(module: ModuleType) -> None:
    if _ROOT != "crewtui":
        raise ImportError("the program's own copy of crewtui has no recorder, so upgrade it")
    _watch_boundary()
    kickoffs.watch("builtin", module.Crew)


@functools.cache
def _watch_boundary() -> None:
    from ..capture import entries, human, missing_keys, watchers

    for name, value in os.environ.items():  # the program may have read them already
        missing_keys.remember(name, value)
    watchers.install()
    entries.install()
    if sys.stdin is sys.__stdin__ and "ipykernel" not in sys.modules:
        builtins.input = human.ask_human
    _update_early_imports()
    jobs.notice_endings()
    interrupts.install()
    overrides.started = True
    assert runs.recorder
    runs.recorder.tally.tell("watching", sys.executable)


def _update_early_imports() -> None:
    """The project may have said `from time import time` before it imported the runtime."""
    watched = (value for name in _WATCHED_BY_NAME if name in sys.modules for value in vars(sys.modules[name]).values())
    replacements = {id(each.__wrapped__): each for each in watched if callable(each) and hasattr(each, "__wrapped__")}
    for module in list(sys.modules.values()):
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if isinstance(file, str) and "site-packages" not in file and is_project_file(file):
            held = vars(module)
            held.update({name: replacements[id(value)] for name, value in held.items() if id(value) in replacements})
