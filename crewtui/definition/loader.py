"""Reading crew.yaml. It goes on after a problem, so that one pass reports them all."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from . import code
from .crewai_keys import LACKING, USE_CREWAI, is_switched_off
from .models import Agent, ConditionalTask, Crew, Task
from .problems import CrewError, KeyPath, Problem, suggest
from .rules import broken_rules
from .tools import tool
from .validation import complaints
from .yaml_file import YamlFile

C = TypeVar("C", bound=Crew)
D = TypeVar("D", bound=Agent | Task | Crew)

_TASK_TYPES: dict[str, type[Task]] = {"task": Task, "conditional": ConditionalTask, "conditionaltask": ConditionalTask}
_NOT_CODE = ("inputs", "agents", "tasks")


def load_crew(path: Path, crew_class: type[C]) -> C:
    """The crew in a file, or a CrewError with every problem. The code that the file names is imported."""
    reader = _Reader(YamlFile(path.absolute()))
    crew = reader.crew(crew_class)
    if reader.problems:
        raise CrewError(*sorted(dict.fromkeys(reader.problems), key=lambda problem: problem.line or 0))
    return crew


class _Reader:
    def __init__(self, file: YamlFile) -> None:
        self.file = file
        self.folder = file.path.parent
        self.problems: list[Problem] = []

    def crew(self, crew_class: type[C]) -> C:
        data = self.file.data
        if not isinstance(data, dict) or not {"agents", "tasks"} & data.keys():
            raise CrewError(self.file.problem((), "this is not a crew: a crew file has `agents` and `tasks`."))
        code.enter_folder(self.folder)
        agents = {name: self._agent(name, path, entry) for name, path, entry in self._entries("agents") if name}
        tasks, task_paths = self._tasks(agents)
        fields = data | {"agents": list(agents.values()), "tasks": tasks}
        if (key := data.get("manager_agent")) is not None:
            manager = fields["manager_agent"] = self._find_agent(key, agents, ("manager_agent",), "`manager_agent`")
            fields["agents"] = [agent for agent in agents.values() if agent is not manager]
        if "inputs" in data:
            fields["inputs"] = self.file.inputs(("inputs",))
        crew = self._build(crew_class, fields, (), "")
        crew._folder = self.folder
        for path, message in broken_rules(crew):
            self._report((*task_paths[int(path[1])], *path[2:]) if path[1:] else path, message)
        return crew

    def _entries(self, section: str) -> Iterator[tuple[str | None, KeyPath, dict[Any, Any]]]:
        """A section may be a mapping by name, or a list of {name, ...} or of one-key mappings."""
        listed = self.file.data.get(section) or []
        if not isinstance(listed, (dict, list)):
            self._report((section,), f"`{section}` must be a mapping or a list.")
            return
        seen = set()
        for key, entry in listed.items() if isinstance(listed, dict) else enumerate(listed):
            path: KeyPath = (section, key)
            name = key if isinstance(listed, dict) else None
            if (
                name is None
                and isinstance(entry, dict)
                and len(entry) == 1
                and isinstance(next(iter(entry.values())), dict)
            ):
                [(name, entry)] = entry.items()
                path = (*path, str(name))
            if not isinstance(entry, dict):
                needs = "role, goal and backstory" if section == "agents" else "description and expected_output"
                self._report(path, f"each of `{section}` must be a mapping with {needs}.")
                continue
            name = entry.get("name") if name is None else name
            if section == "agents" and (name is None or str(name) in seen):
                self._report(path, "an agent in a list needs a `name` of its own.")
            seen.add(str(name))
            yield None if name is None else str(name), path, entry

    def _agent(self, name: str, path: KeyPath, entry: dict[Any, Any]) -> Agent:
        fields = {key: value for key, value in entry.items() if key not in ("name", "type", "settings")}
        subject = f"agent {name!r}: "
        if str(entry.get("type") or "agent").lower() not in ("agent", "crewai.agent"):
            self._report((*path, "type"), f"{subject}this `type` {USE_CREWAI}")
        if isinstance(settings := entry.get("settings") or {}, dict):
            fields |= settings
        else:
            self._report((*path, "settings"), f"{subject}`settings` must be a mapping.")
        return self._build(Agent, fields, path, subject)

    def _tasks(self, agents: dict[str, Agent]) -> tuple[list[Task], list[KeyPath]]:
        entries = list(self._entries("tasks"))
        tasks = [self._task(name, path, entry, agents) for name, path, entry in entries]
        named = {name: task for (name, _, _), task in zip(entries, tasks, strict=True) if name}
        for task, (_, path, entry) in zip(tasks, entries, strict=True):
            if (sources := entry.get("context")) is None:
                continue
            task.context = []
            for source in sources if isinstance(sources, list) else [sources]:
                if str(source) in named:
                    task.context.append(named[str(source)])
                else:
                    self._report((*path, "context"), f"`context` names no task {source!r}.{suggest(source, named)}")
        return tasks, [path for _, path, _ in entries]

    def _task(self, name: str | None, path: KeyPath, entry: dict[Any, Any], agents: dict[str, Agent]) -> Task:
        fields = {"name": name} | {key: value for key, value in entry.items() if key not in ("type", "context")}
        subject = f"task {name!r}: " if name else "task: "
        if (key := entry.get("agent")) is not None:
            fields["agent"] = self._find_agent(key, agents, (*path, "agent"), f"{subject}`agent`")
        kind = entry.get("type") or "task"
        task_class = _TASK_TYPES.get(str(kind).lower().removeprefix("crewai.").replace("_", ""))
        if task_class is None:
            cause = USE_CREWAI if isinstance(kind, dict) else "is neither `task` nor `conditional`."
            self._report((*path, "type"), f"{subject}this `type` {cause}")
        elif task_class is Task and fields.pop("condition", None):
            self._report((*path, "condition"), f"{subject}a `condition` needs `type: conditional` beside it.")
        return self._build(task_class or Task, fields, path, subject)

    def _find_agent(self, key: Any, agents: dict[str, Agent], path: KeyPath, subject: str) -> Agent:
        if str(key).strip() in agents:
            return agents[str(key).strip()]
        by_role = [name for name, agent in agents.items() if agent.role.strip().lower() == str(key).strip().lower()]
        self._report(path, f"{subject} {key!r} is not a key of `agents`.{suggest((by_role or [key])[0], agents)}")
        return Agent(role=str(key).strip() or "?", goal="", backstory="")

    def _build(self, model: type[D], given: dict[Any, Any], path: KeyPath, subject: str) -> D:
        """A valid object. Keys at fault are reported and left out, or filled with a stand-in if they are required."""
        fields, reported = {}, set()
        for key, value in given.items():
            if key in LACKING[model.kind]:
                if not is_switched_off(model.kind, key, value):
                    self._report((*path, key), f"{subject}`{key}` {USE_CREWAI}")
            elif value is not None or key not in model.model_fields:
                try:
                    fields[key] = value if key in _NOT_CODE else self._with_code(value, key == "tools")
                except code.CodeError as error:
                    self._report((*path, key), f"{subject}`{key}`: {error}")
                    reported.add(key)
        try:
            built = model.model_validate(fields, context={"loading": True})
        except ValidationError as error:
            for at, message in complaints(error, model):
                if at[0] not in reported:
                    self._report((*path, *at), subject + message)
                fields = {key: value for key, value in fields.items() if str(key) != str(at[0])}
            required = [key for key, field in model.model_fields.items() if field.is_required()]
            stand_ins = {key: bool if key == "condition" else "?" for key in required}
            known = {key: value for key, value in fields.items() if key in model.model_fields}
            built = model.model_validate(stand_ins | known, context={"loading": True})
        built._where = str(self.file.path), self.file.line(path)
        return built  # type: ignore[return-value]

    def _with_code(self, value: Any, is_tool: bool) -> Any:
        if isinstance(value, list):
            return [self._with_code(item, is_tool) for item in value]
        if not isinstance(value, dict) or "python" not in value:
            return value
        if unknown := [key for key in value if key not in ("python", "effect" if is_tool else "python")]:
            raise code.CodeError(f"unknown key `{unknown[0]}` beside `python`.")
        found = code.resolve(value["python"], self.folder)
        if value.get("effect") is None or not callable(found) or isinstance(found, type):
            return found
        try:
            return tool(found, effect=value["effect"])
        except ValueError as error:
            raise code.CodeError(f"{error}.") from None

    def _report(self, path: KeyPath, message: str) -> None:
        self.problems.append(self.file.problem(path, message))
