"""Finding, at a kickoff, the code that a replay will call in place of the server."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from types import FrameType
from typing import Any

from ..wire.entries import Entry
from ..wire.secrets.names import sort_of
from ..wire.secrets.values import named_texts, secrets_of_setting
from . import boundary, spans
from .entry import calls, cells, classes, pages, web
from .entry.calls import Call
from .entry.data import name_in_project

_MOVE_IT = (
    "Move the kickoff into a function at the top level of a file of the project, which takes only data such as text, "
    "numbers and pydantic models"
)


def install() -> None:
    """Call this once in a process that is being recorded, after `context.install`."""
    calls.install()
    watch_frameworks()


@cache
def watch_frameworks() -> None:
    """This much may come first, since a request can be under way by the time that the runtime is imported."""
    web.install()
    pages.install()


def find_entry(started: Any, inputs: Any, began: float = 0.0, edge: FrameType | None = None) -> Entry:
    """`started` is the crew, Flow or agent that is being kicked off, on this thread. It never raises.

    The request, job or cell began at `began` by `time.perf_counter`. `edge` and the frames around it lie outside it.
    """
    at_work: list[Call] = []
    with boundary.unwatched(), suppress(Exception):
        at_work = calls.at_work(began, edge)
        for choice in _choices(at_work, partial(classes.entry, started, inputs), began):
            with suppress(Exception):  # most often, something is not data after all
                if entry := choice():
                    return _ready(entry)
    return _nothing_to_call(at_work)


def _choices(
    at_work: list[Call], by_class: Callable[[], Entry | None], began: float
) -> Iterator[Callable[[], Entry | None]]:
    """The most faithful first."""
    for call in at_work:
        if pages.reads_the_page(call.code, call.module):
            call.obstacle = "it reads the page's widgets or session"
    possible = [call for call in at_work if not call.obstacle]
    exact = [call for call in possible if not call.changed]
    if pages.is_running():
        if pages.may_turn_a_replay_away():  # a function beside the widgets may read their values as globals
            yield from (partial(_function, call, began) for call in exact if not pages.uses_streamlit(call.module))
        yield partial(pages.entry, at_work[-1].name if at_work else "")
    yield from (partial(_function, call, began) for call in exact)
    if cells.is_running():
        yield cells.entry
    yield by_class
    yield from (partial(_function, call, began, is_last_resort=True) for call in possible)


def _function(call: Call, began: float, is_last_resort: bool = False) -> Entry | None:
    file = name_in_project(call.code.co_filename)
    entry: Entry = {"how": "function", "file": file, "module": call.module, "name": call.name}
    entry["arguments"] = web.with_variables(call.arguments)
    if request := web.request_of(call, began):
        if web.may_need_the_service(call.code, request) and not is_last_resort:
            return None
        entry["request"] = request
    if call.changed:
        entry["changed"] = call.changed
    return entry


def _ready(entry: Entry) -> Entry:
    if entry["how"] in ("function", "class") and (app := web.app_maker()):
        entry["app"] = app
    if entry["how"] == "widgets" or entry.get("module") == "__main__":
        entry["argv"] = sys.argv[1:]
    for name, text in named_texts([entry.get(part) for part in ("arguments", "context", "request", "argv")]):
        for secret in secrets_of_setting(name, text) if sort_of(name) else ():
            spans.hide(secret)
    return entry


def _nothing_to_call(at_work: list[Call]) -> Entry:
    entry: Entry = {"how": "none", "file": "", "name": "", "advice": f"{_MOVE_IT}."}
    with suppress(Exception):
        if cells.is_running():
            entry |= {
                "name": "a cell",
                "advice": "Its cell was in no notebook of the project. Save the notebook there.",
            }
        elif at_work:
            call = at_work[-1]
            entry |= {"file": name_in_project(call.code.co_filename), "name": call.name}
            obstacle = call.obstacle or "its request was too large to keep"
            entry["advice"] = f"{call.name} can't be called again, since {obstacle}. {_MOVE_IT}."
        elif frame := next(calls.project_frames(), None):
            entry["file"] = entry["name"] = name_in_project(frame.f_code.co_filename)
    return entry
