"""Crews that are files, not programs: crew.yaml and crew.jsonc, read by CrewAI's own loaders."""

from __future__ import annotations

import importlib
import importlib.util
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...capture.overrides import overrides
from ...capture.patching import find
from ...wire.errors import Refusal
from ...wire.protocol import Json
from . import source_lines
from .crews import missing_inputs
from .tool_info import declared_effects, is_delegation

_LOADERS = "crewai.project.crew_loader"
_EFFECTS = (None, "pure", "reads", "writes")
# CrewAI names these problems by a code, and leaves out the task.
_TASK_AT_FAULT = {"async_task_count": -1, "invalid_first_task": 0, "only_conditional_tasks": 0}


def run_jsonc(path: Path) -> None:
    load = _loader(f"{_LOADERS}:load_crew", path)
    for file in (path.parent / "agents").glob("*.json*"):
        source_lines.note_file(file)
    with _refusing(path, []):
        crew, defaults = load(path.absolute())
    if missing := missing_inputs(crew, {**defaults, **overrides.inputs}):
        raise without_inputs(missing)
    crew.kickoff(inputs=defaults)


def run_flow(path: Path) -> None:
    load = _loader("crewai.flow.flow:Flow.from_declaration", path)
    with _refusing(path, []):
        flow = load(path=path.absolute())
    flow.kickoff()


def run_yaml(path: Path) -> None:
    import yaml

    load = _loader(f"{_LOADERS}:load_crew_from_definition", path)
    installed = importlib.util.find_spec("crewtui")  # a bare folder of that name has no origin
    if not (installed and installed.origin):  # for `from crewtui import tool`, which needs no library
        sys.modules["crewtui"] = sys.modules[__name__.partition(".")[0]]
    with _refusing(path, []):
        definition = yaml.safe_load(path.read_text("utf-8-sig"))
        if not isinstance(definition, dict):
            raise ValueError("a crew file is a mapping with `agents` and `tasks`.")
    tasks = definition.get("tasks")
    with _refusing(path, [task for task in tasks if isinstance(task, dict)] if isinstance(tasks, list) else []):
        _wrap_functions([definition.get("agents"), tasks])
        crew, defaults = load(definition, source=path.name, project_root=path.absolute().parent)
        manager = crew.manager_agent if crew.process == "hierarchical" else None
        if manager and not all(map(is_delegation, manager.tools or [])):
            raise ValueError(f"the manager {manager.role.strip()!r} may not have `tools` of its own.")
    crew.kickoff(inputs=defaults)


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


@contextmanager
def _refusing(path: Path, tasks: list[Json]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        said = str(error)
        message = re.sub(r"\s*\[type=.*?input_type=\w+\]|\n *For further information.*", "", said)
        at_fault = [tasks[index] for code, index in _TASK_AT_FAULT.items() if code in said and tasks]
        for index, task in enumerate(tasks):
            if f"tasks[{index}]" in message or str(task.get("description")).strip() in message:
                at_fault.append(task)
        if error.__cause__ and "failed to import" in message:
            message += f": {error.__cause__!r}"
        lines = [message if path.name in message else f"{path}: {message}"]
        lines += dict.fromkeys(f"See task {task['name']!r}." for task in at_fault if "name" in task)
        raise Refusal("\n".join(lines)) from error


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
    # It only has to pass for a tool's class, and hand over the tool when it is called.
    globals()[class_name] = type(class_name, (BaseTool,), {"__module__": __name__, "__new__": lambda _cls: made})
    return f"{__name__}:{class_name}"
