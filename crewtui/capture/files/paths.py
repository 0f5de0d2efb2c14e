"""Classifying paths: inside the project or not, and the program's own file or a library's cache, log or settings."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from contextvars import ContextVar
from types import FrameType
from typing import Any

from ...wire.project_files import project_folder
from ...wire.system import DEVICES, PREFIX_FOLDERS, SYSTEM_FOLDERS, one_spelling, with_slashes
from .. import boundary, scopes, spans
from ..context import setting
from ..overrides import overrides

# Whatever these modules do to files is housekeeping: imports, logs, locks, caches, settings and vector stores.
_HOUSEKEEPERS = frozenset(
    """
    importlib._bootstrap importlib._bootstrap_external importlib.metadata importlib_metadata zipimport pkgutil
    py_compile linecache inspect traceback sysconfig
    tempfile ssl certifi truststore netrc mimetypes platform distro zoneinfo gettext ctypes multiprocessing subprocess
    logging loguru structlog coverage filelock portalocker fasteners
    diskcache requests_cache hishel joblib.memory tiktoken huggingface_hub matplotlib.font_manager
    chromadb lancedb lance qdrant_client mem0 embedchain posthog opentelemetry
    crewai.utilities.file_handler crewai.utilities.paths crewai.events.listeners.tracing crewai.telemetry
    """.split()  # noqa: SIM905
)
_HOUSEKEEPING_FUNCTIONS = {("dotenv.main", "load_dotenv"), ("shutil", "which")}
_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "__pycache__", ".crewtui"}
_OWN_PACKAGE = f"{__name__.partition('.')[0]}."

project = ""  # the working directory at the start, with a separator at its end
descriptors: dict[int, str] = {}  # the path of each that `os.open` made, since calls can be relative to one
temporary = scopes.per_run(set[str])  # the files and folders that `tempfile` made
is_direct = ContextVar("crewtui direct", default=False)
_never_watched: tuple[str, ...] = ()
_left_to_libraries: tuple[str, ...] = ()


def settle() -> None:
    global project, _never_watched, _left_to_libraries
    project, home = os.path.join(one_spelling(str(project_folder())), ""), one_spelling(os.path.expanduser("~"))
    ours = [os.path.dirname(os.__file__), os.path.dirname(os.path.dirname(os.path.dirname(__file__)))]
    folders = (os.path.join(one_spelling(folder), "") for folder in [*ours, overrides.memory_folder] if folder)
    _never_watched = (*DEVICES, *(folder for folder in folders if not project.startswith(folder)))
    settings = [value for name, value in os.environ.items() if name.startswith("XDG_") and name.endswith("_HOME")]
    settings += [*SYSTEM_FOLDERS, os.path.join(home, "Library"), os.path.join(home, "AppData"), f"{project}.cache"]
    prefixes = ("/usr", "/usr/local", sys.prefix, sys.base_prefix)
    settings += [os.path.join(prefix, part) for prefix in prefixes for part in PREFIX_FOLDERS]
    starts = (os.path.join(home, "."), *(os.path.join(one_spelling(each), "") for each in settings if each))
    _left_to_libraries = tuple(start for start in starts if not project.startswith(start))


def directly() -> AbstractContextManager[None]:
    """Inside this, the wrapped functions are the real ones."""
    return setting(is_direct, True)


def absolute(path: Any, folder_descriptor: int | None = None) -> str | None:
    """The absolute path, or None if it can't be worked out. The real function then deals with it."""
    if isinstance(path, int):
        return None
    try:
        name = os.fsdecode(path)
        base = "" if folder_descriptor is None or os.path.isabs(name) else descriptors[folder_descriptor]
        return one_spelling(os.path.abspath(os.path.join(base, name))) if name and "\0" not in name else None
    except (TypeError, KeyError, OSError):
        return None


def is_in_project(path: str) -> bool:
    return f"{path}{os.sep}".startswith(project) and not _is_never_watched(path)


def is_users_own(path: str) -> bool:
    """Whether it lies apart from the system's files, the libraries and their settings, and temporary files."""
    return not (_is_never_watched(path) or path.startswith(_left_to_libraries) or is_temporary(path))


def name_of(path: str) -> str:
    """The name under which a path is recorded. It is relative inside the project, so that recordings can be moved."""
    return with_slashes((path[len(project) :] or ".") if f"{path}{os.sep}".startswith(project) else path)


def naming(given: Any, work: Callable[[], Any]) -> Any:
    """Run `work`, and make its errors name the path that the program gave rather than the overlay's copy."""
    try:
        return work()
    except OSError as error:
        if error.filename is not None:
            error.filename = given if isinstance(given, int) else os.fspath(given)
        raise


def lineage(path: str) -> Iterator[str]:
    """The path, and each folder above it."""
    yield path
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def is_temporary(path: str) -> bool:
    return any(made and not made.isdisjoint(lineage(path)) for made in (temporary(), temporary(scopes.process)))


def is_housekeeping(path: str) -> bool:
    """Whether this is a library's own use of a file, judged by the path and by the libraries that are calling."""
    if _is_never_watched(path) or is_temporary(path):
        return True
    by_library = False
    for module, frame in _libraries_calling():
        if _is_housekeeper(module) or (module, frame.f_code.co_name) in _HOUSEKEEPING_FUNCTIONS:
            return True
        by_library = by_library or module.partition(".")[0] not in sys.stdlib_module_names
    return by_library and path.startswith(_left_to_libraries)


def note_if_temporary(path: str) -> None:
    """Call this before a file or a folder is created."""
    caller = next(boundary.callers(), None)
    if caller and module_of(caller) == "tempfile" and not os.path.isdir(path):
        temporary().add(path)


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _libraries_calling() -> Iterator[tuple[str, FrameType]]:
    """The library frames between this call and the project's code or the start of the span.

    Frames further out, such as a tracer's, only wrap the step.
    """
    frame: FrameType | None = sys._getframe(1)
    while frame and (module := str(frame.f_globals.get("__name__"))) != spans.__name__:
        if not module.startswith(_OWN_PACKAGE):
            if boundary.is_project_code(frame):
                break
            yield module, frame
        frame = frame.f_back


def _is_never_watched(path: str) -> bool:
    if f"{path}{os.sep}".startswith(_never_watched) and not (path.startswith(project) and project.startswith(DEVICES)):
        return True
    return not _LIBRARY_FOLDERS.isdisjoint(path.removeprefix(project).split(os.sep))


@functools.cache
def _is_housekeeper(module: str) -> bool:
    return module in _HOUSEKEEPERS or ("." in module and _is_housekeeper(module.rpartition(".")[0]))
