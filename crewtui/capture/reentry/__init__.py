"""Running one recorded request, job or cell again, against today's source and without its server."""

from __future__ import annotations

import asyncio
import functools
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

from ...wire.entries import Entry
from ...wire.errors import Refusal
from .. import notebook, start_up
from ..patching import Original, when_imported, wrap_again
from . import pages, project_code, web
from .arguments import Reader, call_of
from .errands import Errands


def run_entry(entry: Entry) -> None:
    if entry["how"] == "none":
        raise Refusal(f"this run can be read, but not replayed. {entry.get('advice', '')}")
    path = project_code.inside_project(entry["file"], ".ipynb" if entry["how"] == "cell" else ".py")
    sys.argv = [entry["file"], *entry.get("argv", ())]
    os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
    start_up.start_no_server()
    try:
        if entry["how"] == "cell":
            notebook.run_cell(path, entry.get("cell", {}), entry.get("arguments", {}), Reader().read)
        elif entry["how"] == "widgets":
            pages.run_page(path, entry)
        else:
            _call(entry)
    finally:
        start_up.from_now_on()


def _call(entry: Entry) -> None:
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    when_imported("crewai.crew", lambda module: wrap_again(module.Crew, "kickoff", _kickoff_unless_starting_up))
    with start_up.starting_up("imports"):
        try:
            app = web.App(entry, loop)
            prepare = _function if entry["how"] == "function" else _class
            work = prepare(entry, reader := Reader(app.request_for))
        except start_up.OtherRun:
            raise Refusal(
                f"importing {entry['file']} runs a crew or a Flow, which was no part of this run. "
                'Move that under `if __name__ == "__main__":`.'
            ) from None
    if changed := entry.get("changed"):
        print(f"crewtui: {entry['name']} had changed {', '.join(changed)} before it was recorded.", file=sys.stderr)
    errands = Errands(loop)
    with app.serving():
        errands.finish(app.call(work), reader.background)


def _function(entry: Entry, reader: Reader) -> Callable[[], Any]:
    function = project_code.function(entry["file"], entry.get("module", ""), entry["name"])
    return call_of(function, reader.read_named(entry.get("arguments", {})))


def _class(entry: Entry, reader: Reader) -> Callable[[], Any]:
    made_by = project_code.own_class(entry["file"], entry.get("module", ""), entry["name"])
    is_flow = hasattr(made_by, "method_outputs")
    if not (is_flow or getattr(made_by, "is_crew_class", False)):
        raise Refusal(f"{entry['file']}: {entry['name']} is neither a @CrewBase class nor a Flow.")
    context, inputs = reader.read(entry.get("context", {})), reader.read_named(entry.get("arguments", {}))
    return functools.partial(_kick_off_flow if is_flow else _kick_off_crew, made_by, context, inputs or None)


def _kick_off_flow(made_by: type, context: dict[str, Any], inputs: Any) -> None:
    flow = made_by(**context.get("settings", {}))
    state = flow.state if isinstance(flow.state, dict) else vars(flow.state)
    state.update(context.get("state", {}))
    flow.kickoff(inputs=inputs)


def _kick_off_crew(made_by: type, context: dict[str, Any], inputs: Any) -> None:
    methods = (name for name, method in inspect.getmembers(made_by, inspect.isfunction) if _returns_a_crew(method))
    name = "crew" if hasattr(made_by, "crew") else next(methods, "crew")
    getattr(made_by(**context.get("settings", {})), name)().kickoff(inputs=inputs)


def _returns_a_crew(method: Any) -> bool:
    returned = method.__annotations__.get("return")
    return str(getattr(returned, "__name__", returned)) == "Crew"


def _kickoff_unless_starting_up(original: Original, crew: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A file that was once a script may still run its crew as it is imported."""
    if start_up.is_starting_up():
        return sys.modules["crewai"].CrewOutput()
    return original(crew, *args, **kwargs)
