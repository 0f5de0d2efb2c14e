"""Who is reading the clock or drawing a number, and under which key the value is kept.

A key names the enclosing task or Flow method, the file and the function, but no line, so that it survives edits.
"""

from __future__ import annotations

import functools
import itertools
import json
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from contextvars import ContextVar
from types import FrameType
from typing import Any, Literal, NamedTuple

from ...wire.kinds import KINDS
from ...wire.project_files import is_cell, is_project_file, project_folder, project_path
from ...wire.stamps import stamp
from .. import boundary, scopes, spans
from ..context import bare_jobs, carried, setting
from ..kept import kept
from ..overrides import overrides

Sort = Literal["clock", "chance"]

_MOST_READS = 1000  # under one key, so that a loop which polls the clock can't flood the journal
_MOST_READS_IN_A_TOOL = 100
_MOST_READERS = 1000  # that are remembered, which only saves time
# These only pass on what their caller asks for.
_THIN_PACKAGES = {"uuid", "secrets", "random", "pydantic", "pandas", "arrow", "pendulum", "shortuuid", "jinja2"}
# These put the date into what they make, which the program may go on to send or append.
_THIN_PACKAGES |= {
    "gzip",
    "zipfile",
    "tarfile",
    "shutil",
    "openpyxl",
    "xlsxwriter",
    "docx",
    "pptx",
    "reportlab",
    "fpdf",
}
_THIN_FUNCTIONS = {("email.utils", "formatdate"), ("email.utils", "localtime")}


class Site(NamedTuple):
    """A place in a library whose values reach a prompt, and so are kept like the project's."""

    sort: Sort
    name: str
    function: str = ""  # any, if empty
    told_apart_by: str = ""  # a variable there that tells parallel calls apart


sites: dict[str, Site] = {}  # by module
libraries: set[object] = set()  # the modules that are known to read only for themselves, which is by far the usual case
# Which of the project's own threads or pool jobs this is, and in which run it was started.
_branch: ContextVar[tuple[str, scopes.RunScope | None]] = carried("branch", ("", None))
_branches = scopes.per_run(lambda: defaultdict[object, "itertools.count[int]"](itertools.count))
_reads = scopes.per_run(Counter[tuple[spans.OpenSpan | None, str]])
_taken: set[str] = set()


class Reader:
    """One function, at work in one span."""

    def __init__(self, name: str, span: spans.OpenSpan | None, branch: str, variant: str) -> None:
        while span and span.kind != "tool" and not KINDS[span.kind].container:
            span = span.parent
        self.tool = span if span and span.kind == "tool" else None
        self._key = f"{name}{branch}" + (f" in {span.kind} {span.name}" if span and not self.tool else "")
        self._variant = variant or _inputs_around(span)

    def read(self, what: str, make: Callable[[], Any], fresh: bool = False) -> Any:
        """The next value that was recorded, or else a new one. A live tool always gets a new one."""
        key = f"{what} by {self._key}" if self.tool else self._choose(f"{what} by {self._key}")
        turn = (reads := _reads())[self.tool, key]
        reads[self.tool, key] += 1
        if not self.tool:
            return kept(key, make, fresh) if turn < _MOST_READS else make()
        recorded = self.tool.recorded.get("kept", {}).get(key, ()) if self.tool.redoing else ()
        value = recorded[turn] if turn < len(recorded) else make()
        if turn < _MOST_READS_IN_A_TOOL:
            self.tool.observed.setdefault("kept", {}).setdefault(key, []).append(value)
        return value

    @property
    def identity(self) -> object:
        """Readers with the same one share their keys."""
        return self.tool, self._key, self._variant

    def _choose(self, general: str) -> str:
        """Kickoffs are told apart by their inputs. If there was only one, its values serve new inputs too."""
        key = f"{general} #{self._variant}"
        if overrides.kept and general not in _taken:
            _taken.add(general)
            variants = _recorded_variants().get(general)
            if variants and all(values[:1] == variants[0][:1] for values in variants):
                overrides.kept.setdefault(key, variants[0])
        return key


def find(frame: FrameType | None, sort: Sort) -> tuple[Reader, FrameType] | None:
    """The reader behind a call from this frame, with its own frame. None if a library is reading for itself."""
    while frame:
        if (module := frame.f_globals.get("__name__")) in libraries:
            return None
        code = frame.f_code
        role = _role(code.co_filename, module)
        variant = ""
        if role == "project":
            name = f"{_file_name(code.co_filename)}:{code.co_name}"
        elif role == "model" and (model := _model_name(frame)) is not None:
            if not (name := model):
                return None
        elif role in ("thin", "model") or (module, code.co_name) in _THIN_FUNCTIONS:
            frame = frame.f_back
            continue
        elif (site := sites.get(module or "")) and site.sort == sort and site.function in ("", code.co_name):
            name = site.name
            variant = stamp(str(frame.f_locals.get(site.told_apart_by))) if site.told_apart_by else ""
        else:
            is_plain = role == "library" and module not in (None, "__main__", "email.utils", *sites)
            if is_plain and frame.f_globals.get("__file__") == code.co_filename:
                libraries.add(module)
            return None
        return (_reader(name, variant), frame) if overrides.started else None
    return None


@functools.cache
def _recorded_variants() -> dict[str, list[list[Any]]]:
    found: dict[str, list[list[Any]]] = {}
    for key, values in list(overrides.kept.items()):
        found.setdefault(key.rpartition(" #")[0], []).append(values)
    return found


def install() -> None:
    for owner, name in ((threading.Thread, "start"), (bare_jobs, "submit")):
        setattr(owner, name, _branching(getattr(owner, name), is_thread=name == "start"))


def _branching(start: Callable[..., Any], is_thread: bool) -> Callable[..., Any]:
    """The project's threads read in any order, but they are started in a fixed one."""
    own_threads = vars(spans)  # the engine's, of which there are many

    @functools.cache
    def only_passes_on(module: str | None) -> bool:
        is_plumbing = str(module).startswith(("concurrent.", "asyncio.", f"{__name__.partition('.')[0]}."))
        return is_plumbing and not (is_thread and module == "concurrent.futures.thread")  # it starts workers at will

    @functools.wraps(start)
    def numbered(*args: Any, **kwargs: Any) -> Any:
        if not scopes.settled.get():
            scopes.here()  # which works out the run that the new thread will inherit
        frame: FrameType | None = sys._getframe(1)
        if frame and frame.f_globals is own_threads:
            return start(*args, **kwargs)
        while frame and only_passes_on(module := frame.f_globals.get("__name__")):
            frame = frame.f_back
        if not frame or module in libraries or not boundary.is_project_code(frame):
            return start(*args, **kwargs)
        scope, starter = scopes.here(), _reader(frame.f_code.co_name, "")
        with setting(_branch, (f"{_branch_in(scope)} thread {next(_branches(scope)[starter.identity])}", scope)):
            return start(*args, **kwargs)

    return numbered


_readers = scopes.per_run(dict[object, Reader])


def _reader(name: str, variant: str) -> Reader:
    scope = scopes.here()
    known, key = _readers(scope), (name, spans.current.get(), _branch_in(scope), variant)
    if len(known) > _MOST_READERS:
        known.clear()
    return known.get(key) or known.setdefault(key, Reader(*key))


def _branch_in(scope: scopes.RunScope) -> str:
    name, started_in = _branch.get()
    return name if started_in is scope else ""


@functools.cache
def _file_name(filename: str) -> str:
    return "a notebook" if is_cell(filename) else project_path(str(project_folder() / filename))


@functools.cache
def _role(filename: str, module: str | None) -> Literal["project", "thin", "model", "library"]:
    if is_project_file(filename) or (filename.startswith("<") and _is_project_module(module)):
        return "project"  # a dataclass's `__init__` has no file
    if module == "pydantic.main":
        return "model"
    return "thin" if str(module).partition(".")[0] in _THIN_PACKAGES else "library"


def _model_name(frame: FrameType) -> str | None:
    """For a default that pydantic fills in: the project's class, empty for a library's, or None if it isn't shown."""
    if (held := frame.f_locals.get("self", frame.f_locals.get("cls"))) is None:
        return None
    return _project_class(held if isinstance(held, type) else type(held))


@functools.lru_cache(maxsize=1024)
def _project_class(model: type) -> str:
    return next((f"class {each.__name__}" for each in model.__mro__ if _is_project_module(each.__module__)), "")


def _is_project_module(name: str | None) -> bool:
    file = getattr(sys.modules.get(name or ""), "__file__", None)
    return isinstance(file, str) and is_project_file(file)


def _inputs_around(span: spans.OpenSpan | None) -> str:
    while span and span.kind != "crew":
        span = span.parent
    return stamp(json.dumps(span.request["inputs"], default=str)) if span and span.request["inputs"] else ""
