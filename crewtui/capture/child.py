"""The life of a child process: wait for the order to start, run the user's program, say how it ended."""

from __future__ import annotations

import atexit
import functools
import importlib
import os
import runpy
import sys
import threading
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any, NoReturn

from ..wire.errors import Refusal, describe_error
from ..wire.project_files import is_project_file, pin_project_folder, project_folder, project_path
from ..wire.protocol import FORK_SERVER, Json, Start, Warm
from ..wire.secrets.values import secrets_of_setting
from . import human, network, spans, watchers
from .link import Channel
from .overrides import overrides


def serve(
    run: Callable[[Start], None], warm: Callable[[Warm], None], load: Callable[[], None] = lambda: None
) -> NoReturn:
    """Be the debugger's child.

    `warm` imports libraries ahead of time. `load` imports the runtime, before the boundary is watched. `run` runs the
    user's program.
    """

    def warm_up(order: Warm) -> None:
        _keep_imports_offline(order)
        warm(order)
        network.import_patchers()
        secrets_of_setting("API_KEY", "sk-0123456789abcdef")  # compiles the patterns that each run needs

    human.install()  # before any library is warmed up, since click keeps `input` under a name of its own
    if FORK_SERVER in sys.argv:
        from .fork_server import wait_to_be_forked

        wait_to_be_forked(warm_up)
    channel = spans.link = Channel()
    error = None
    try:
        while (order := channel.orders.get())["type"] == "warm":
            warm_up(order)
        channel.watched, channel.unattended = order["watched"], order["unattended"]
        overrides.take(order)
        pin_project_folder()
        sys.breakpointhook = _hand_over_to_pdb
        _write_no_bytecode_for_the_project()
        _keep_imports_offline(order)
        load()
        watchers.install()
        overrides.started = True
        run(order)
    except SystemExit as ending:
        if ending.code not in (None, 0):
            error = describe_error(ending)
            error["message"] = f"the program called exit({ending.code!r})"
    except BaseException as raised:
        error = describe_error(raised)
    if error is None:
        threading._shutdown()  # type: ignore[attr-defined]  # Python would wait for the program's threads here
    # Tearing down litellm or CrewAI takes most of a second and gains nothing, but the user's exit hooks must run.
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    if spans.link is not channel:  # a forked copy has ended, and the run has not
        os._exit(1 if error else 0)
    channel.tell({"type": "done", "error": error})
    os._exit(0)


def is_fork_server() -> bool:
    """For a runtime that is warming up. A fork server must start no thread."""
    return not isinstance(spans.link, Channel)


def run_program(target: Json, argv: list[str]) -> None:
    """Run a script, or call a `module:function`, as Python would from the project's root."""
    sys.argv = [target["path"], *argv]
    roots = [str(folder) for folder in (Path.cwd() / "src", Path.cwd()) if folder.is_dir()]
    if target["kind"] == "script":
        sys.path[:0] = [str(Path(target["path"]).absolute().parent), *roots]
        runpy.run_path(target["path"], run_name="__main__")
        return
    sys.path[:0] = roots
    module_name, _, function_name = target["path"].partition(":")
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        raise Refusal(f"{target['path']}: there is no module {module_name} in {Path.cwd()}") from None
    if not callable(function := getattr(module, function_name, None)):
        raise Refusal(f"{target['path']}: {module_name} has no function {function_name}")
    if hasattr(outcome := function(), "__await__"):
        import asyncio

        asyncio.run(outcome)


def project_sources() -> list[str]:
    """The project's own modules that this process has imported."""
    return _sources_among(len(sys.modules))


@functools.lru_cache(maxsize=1)  # a service would go through thousands of modules for each request
def _sources_among(_count: int) -> list[str]:
    files = (vars(module).get("__file__") for module in list(sys.modules.values()) if hasattr(module, "__dict__"))
    root = str(project_folder())
    near = (file for file in files if isinstance(file, str) and "site-packages" not in file)
    return sorted({project_path(file) for file in near if file.startswith(root) and is_project_file(file)})


def _keep_imports_offline(order: Warm | Start) -> None:
    """litellm would fetch its price list as it loads, before the boundary is watched."""
    if order["offline"]:
        os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"


def _hand_over_to_pdb(*_args: Any, **_kwargs: Any) -> None:
    from .terminal import debug

    debug(sys._getframe(1))


def _write_no_bytecode_for_the_project() -> None:
    """Python trusts bytecode of the same second and size, which would hide a quick edit from the next run."""
    write = SourceFileLoader.set_data

    def set_data(loader: SourceFileLoader, path: str, *args: Any, **kwargs: Any) -> None:
        if not is_project_file(loader.path):
            write(loader, path, *args, **kwargs)

    SourceFileLoader.set_data = set_data  # type: ignore[method-assign,assignment]
