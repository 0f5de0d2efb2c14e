"""Crews that are files, not programs: crew.yaml and crew.jsonc, built by CrewAI's own loaders."""

from __future__ import annotations

import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ...capture import spans
from ...capture.overrides import overrides
from ...capture.patching import find
from ...definition.problems import CrewError, in_file_order
from ...wire.errors import Refusal
from ...wire.protocol import Json
from . import source_lines
from .crews import missing_inputs
from .tool_info import declared_effects, is_delegation

# The readers need PyYAML. They are imported late, so that an environment without CrewAI is told what it lacks.
if TYPE_CHECKING:
    from ...definition.crew_source import CrewSource
    from ...definition.json_file import JsonFile

_LOADERS = "crewai.project.crew_loader"
_EFFECTS = (None, "pure", "reads", "writes")
# CrewAI names these problems by a code, and leaves out the task.
_TASK_AT_FAULT = {"async_task_count": -1, "invalid_first_task": 0, "only_conditional_tasks": 0}
_FIELD_IN_FILE = re.compile(r"(?P<file>\S+\.jsonc?): [^:]*field\(s\)[^:]*: (?P<key>\w+)")


def run_jsonc(path: Path) -> None:
    if path.name == "pyproject.toml":
        _run_agent(path)
        return
    load = _loader(f"{_LOADERS}:load_crew", path)
    for file in (path.parent / "agents").glob("*.json*"):
        source_lines.note_file(file)
    with _refusing(path, lambda: _places_in_json(path)):
        crew, defaults = load(path.absolute())
    if missing := missing_inputs(crew, {**defaults, **overrides.inputs}):
        raise without_inputs(missing)
    crew.kickoff(inputs=defaults)


def run_flow(path: Path) -> None:
    load = _loader("crewai.flow.flow:Flow.from_declaration", path)
    with _refusing(path):
        flow = load(path=path.absolute())
    flow.kickoff()


def run_yaml(path: Path) -> None:
    load = _loader(f"{_LOADERS}:load_crew_from_definition", path)
    installed = importlib.util.find_spec("crewtui")  # a bare folder of that name has no origin
    if not (installed and installed.origin):  # for `from crewtui import tool`, which needs no library
        sys.modules["crewtui"] = sys.modules[__name__.partition(".")[0]]
    source = _read(path)
    definition = source.as_definition()
    with _refusing(path, lambda: _places_in_source(source)):
        _wrap_functions([definition["agents"], definition["tasks"]])
        crew, defaults = load(definition, source=path.name, project_root=source.folder)
    manager = crew.manager_agent if crew.process == "hierarchical" else None
    if manager and not all(map(is_delegation, manager.tools or [])):
        message = f"the manager {manager.role.strip()!r} may not have `tools` of its own."
        raise Refusal(str(source.crew.problem(("manager_agent",), message)))
    crew.kickoff(inputs=defaults)


def _run_agent(pyproject: Path) -> None:
    """A project made by `crewai create agent`. As under `crewai run`, its one input is `messages`."""
    load = _loader("crewai.project.agent_project:load_agent_project", pyproject)
    with _refusing(pyproject):
        agent = load(pyproject.absolute().parent)
    if not (messages := overrides.inputs.get("messages")):
        raise Refusal('this project is one agent, not a crew. Ask it something with -i messages="TEXT".', ["messages"])
    spans.OpenSpan("flow", "agent", {}).run(lambda _request: agent.kickoff(messages).raw)  # so it is the run's result


def _read(path: Path) -> CrewSource:
    from crewai import Agent, Task

    from ...definition.crew_source import CrewSource

    try:
        source = CrewSource(path, {"agent": Agent.model_fields, "task": Task.model_fields})
    except CrewError as error:
        raise Refusal(str(error)) from None
    for file in source.files:
        source_lines.note_file(file.path)
    if source.errors:
        raise Refusal(str(CrewError(*in_file_order(source.errors))))
    for warning in in_file_order(source.warnings):
        print(warning, file=sys.stderr)
    return source


def _json_file(path: Path) -> JsonFile:
    from ...definition.json_file import JsonFile

    return JsonFile(path.absolute())


def without_inputs(names: list[str]) -> Refusal:
    lines = [f"the crew uses {{{name}}}, which has no value. Give it with -i {name}=VALUE." for name in names]
    return Refusal("\n".join(lines), names)


def _loader(name: str, path: Path) -> Any:
    if not (loader := find(name)):
        raise Refusal(f"CrewAI {find('crewai:__version__')} can't read {path.name}. That takes 1.15 or later.")
    sys.path.insert(0, str(Path.cwd()))
    if Path("src").is_dir():
        sys.path.insert(1, str(Path("src").absolute()))
    return loader


class _Place(NamedTuple):
    """A task or an agent, and the texts by which CrewAI's messages refer to it."""

    signs: list[str]
    file: str
    line: int
    hint: str = ""


def _task_places(tasks: list[Json], file: str, lines: list[int]) -> list[_Place]:
    places = []
    for index, (task, line) in enumerate(zip(tasks, lines, strict=True)):
        codes = [code for code, at in _TASK_AT_FAULT.items() if at in (index, index - len(tasks))]
        signs = [f"tasks[{index}]", str(task.get("description")).strip(), *codes]
        places.append(_Place(signs, file, line, f"See task {task['name']!r}." if task.get("name") else ""))
    return places


def _places_in_source(source: CrewSource) -> list[_Place]:
    agents = [_Place([f"agents.{each.name}:"], each.file.name, each.file.line(each.path)) for each in source.agents]
    lines = [each.file.line(each.path) for each in source.tasks]
    return [*agents, *_task_places(source.as_definition()["tasks"], source.crew.file.name, lines)]


def _places_in_json(path: Path) -> list[_Place]:
    with suppress(CrewError, LookupError, TypeError, AttributeError):  # a file that is broken in itself has no tasks
        file = _json_file(path)
        tasks = file.data["tasks"]
        return _task_places(tasks, file.name, [file.line(("tasks", index)) for index in range(len(tasks))])
    return []


@contextmanager
def _refusing(path: Path, places: Callable[[], list[_Place]] = list) -> Iterator[None]:
    """Turn an error of CrewAI's loader into a refusal that says where the fault is."""
    try:
        yield
    except Exception as error:
        said = str(error)
        message = re.sub(r"\s*\[type=.*?input_type=\w+\]|\n *For further information.*", "", said)
        message = message.replace(f"{Path.cwd()}{os.sep}", "")
        if error.__cause__ and "failed to import" in message:
            message += f": {error.__cause__!r}"
        at_fault = [
            place
            for place in places()
            if any(sign in (said if sign in _TASK_AT_FAULT else message) for sign in place.signs)
        ]
        if at_fault:
            message = f"{at_fault[0].file}:{at_fault[0].line}: {message.removeprefix(f'{path.name}: ')}"
        elif named := _FIELD_IN_FILE.match(message):
            line = _json_file(Path(named["file"])).line((named["key"],))
            message = message.replace(": ", f":{line}: ", 1)
        elif not re.match(r"\S+\.\w+: ", message):
            message = f"{path}: {message}"
        raise Refusal("\n".join([message, *(place.hint for place in at_fault if place.hint)])) from error


def _wrap_functions(part: Any) -> None:
    """CrewAI takes a tool only as `module:Class`, so a class is made for each plain function."""
    if isinstance(part, dict) and isinstance(listed := part.get("tools"), list):
        part["tools"] = [_as_class(tool) if isinstance(tool, dict) and "python" in tool else tool for tool in listed]
    for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        _wrap_functions(inner)


def _as_class(reference: Json) -> str:
    from crewai.tools import BaseTool, tool

    module_name, _, name = str(reference["python"]).rpartition(".")
    named = getattr(importlib.import_module(module_name), name)
    if isinstance(named, type) and issubclass(named, BaseTool):
        return f"{module_name}:{name}"
    if (effect := reference.get("effect") or getattr(named, "effect", None)) not in _EFFECTS:
        raise ValueError(f"the effect of {name} must be pure, reads or writes, not {effect!r}.")
    made = named
    if not isinstance(named, BaseTool):
        function = getattr(named, "function", named)  # crewtui's @tool holds it
        function.__doc__ = function.__doc__ or name
        made = tool(getattr(named, "name", name))(function)
    if effect:
        declared_effects[getattr(made, "func", type(made))] = effect
    class_name = f"_tool_{id(made)}"
    # CrewAI checks that it is a subclass of BaseTool and then calls it, which returns the finished tool.
    globals()[class_name] = type(class_name, (BaseTool,), {"__module__": __name__, "__new__": lambda _cls: made})
    return f"{__name__}:{class_name}"
