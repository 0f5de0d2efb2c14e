"""A crew's own @CrewBase or Flow class, for a kickoff that no function can bring about again."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any

from ...wire.entries import Entry
from ...wire.protocol import Json
from .calls import project_frames
from .data import NotData, Writer, place_of, project_modules


def entry(started: Any, inputs: Any) -> Entry | None:
    """Raises NotData if the inputs, or what the class was made with, are not."""
    is_flow = hasattr(type(started), "method_outputs")
    made_by = type(started) if is_flow else _crew_class(started)
    if made_by is None or (place := place_of(made_by)) is None:
        return None
    writer = Writer()
    instance = started if is_flow else next((each for each in _variables() if type(each) is made_by), None)
    context = {"settings": writer.write(dict(_settings(made_by, instance)))}
    if is_flow:
        context["state"] = writer.those_that_are_data(pair for pair in dict(started.state).items() if pair[0] != "id")
    found: Entry = {"how": "class", "file": place["file"], "module": place["module"], "name": place["name"]}
    return {**found, "arguments": writer.write(dict(inputs or {})), "context": context}


def _crew_class(crew: Any) -> type | None:
    """A crew doesn't know its class, but each of its tasks is named after one of that class's methods."""
    names = [task.name for task in getattr(crew, "tasks", ())]
    held = (each for module in project_modules() for each in vars(module).copy().values())
    classes = {each for each in held if isinstance(each, type) and getattr(each, "is_crew_class", False)}
    alike = [each for each in classes if names and all(hasattr(each, name or "") for name in names)]
    named = [each for each in classes if getattr(each, "_crew_name", None) == getattr(crew, "name", "")]
    return next((found[0] for found in (named, alike) if len(found) == 1), None)


def _settings(made_by: type, instance: Any) -> Iterator[tuple[str, Any]]:
    """The arguments of the class's own `__init__`, where the instance holds them under the same names."""
    functions = (vars(base).get("__init__") for base in made_by.__mro__ if place_of(base))
    signatures = [inspect.signature(function) for function in functions if function]
    held: Json = getattr(instance, "__dict__", {})
    for parameter in list(signatures[0].parameters.values())[1:] if signatures else ():
        if parameter.name in held:
            yield parameter.name, held[parameter.name]
        elif parameter.default is parameter.empty and "VAR_" not in parameter.kind.name:
            raise NotData(f"{made_by.__name__}'s {parameter.name}")


def _variables() -> Iterator[Any]:
    for frame in project_frames():
        yield from list(frame.f_locals.values())
        yield from list(frame.f_globals.values())
