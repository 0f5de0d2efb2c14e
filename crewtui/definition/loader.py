"""Building a crew's objects from its files. It goes on after a problem, so that one pass reports them all."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from pydantic import ValidationError

from . import code
from .crew_parts import CrewPart
from .crew_source import CrewSource, without
from .crewai_keys import LACKING, USE_CREWAI, is_switched_off
from .models import Agent, ConditionalTask, Crew, Task
from .problems import CrewError, Problem, in_file_order
from .prompts import Prompts
from .rules import broken_rules
from .script import Script
from .script_names import script_path
from .signatures import parameters_schema
from .tools import tool
from .validation import complaints

C = TypeVar("C", bound=Crew)
D = TypeVar("D", bound=Agent | Task | Crew)

_TASK_TYPES: dict[str, type[Task]] = {"Task": Task, "ConditionalTask": ConditionalTask}
_NOT_CODE = ("inputs", "agents", "tasks")


def load_crew(source: CrewSource, crew_class: type[C]) -> C:
    """The crew, or a CrewError with every problem. The code that its file names is imported."""
    builder = _Builder(source)
    crew = builder.crew(crew_class)
    if problems := [*source.errors, *builder.problems]:
        raise CrewError(*in_file_order(problems))
    return crew


def unusable_parts(crew: Crew) -> Iterator[Problem]:
    """The problems in what a crew refers to: its prompt file, its scripted models and its tools' signatures."""
    agents = [*crew.agents, *filter(None, [crew.manager_agent])]
    models = {llm.model for llm in [crew.manager_llm, *(agent.llm for agent in agents)] if llm}
    tools = [tool for agent in agents for tool in agent.tools] + [tool for task in crew.tasks for tool in task.tools]
    checks: list[Callable[[], object]] = [partial(Prompts, crew.folder / crew.prompt_file)] if crew.prompt_file else []
    checks += [partial(Script, script) for model in models if (script := script_path(model, crew.folder))]
    checks += [partial(parameters_schema, tool) for tool in tools]
    for check in checks:
        try:
            check()
        except CrewError as error:
            yield from error.problems


class _Builder:
    def __init__(self, source: CrewSource) -> None:
        self.source = source
        self.problems: list[Problem] = []
        self._agents: dict[str | None, Agent] = {}

    def crew(self, crew_class: type[C]) -> C:
        source = self.source
        code.enter_folder(source.folder)
        self._agents = {entry.name: self._agent(entry) for entry in source.agents}
        fields = source.crew.fields | {"agents": list(self._agents.values()), "tasks": self._tasks()}
        if isinstance(name := fields.get("manager_agent"), str):
            manager = fields["manager_agent"] = self._agent_named(name)
            fields["agents"] = [agent for agent in self._agents.values() if agent is not manager]
        crew = self._build(crew_class, source.crew, fields)
        crew._folder, crew._files = source.folder, [file.path for file in source.files]
        for path, message in broken_rules(crew):
            entry, at = (source.tasks[int(path[1])], path[2:]) if path[1:] else (source.crew, path)
            self.problems.append(entry.problem(at, message))
        return crew

    def _agent(self, entry: CrewPart) -> Agent:
        if str(entry.fields.get("type") or "agent").lower() not in ("agent", "crewai.agent"):
            self._report(entry, "type", f"this `type` {USE_CREWAI}")
        if entry.fields.get("settings"):
            self._report(entry, "settings", "`settings` must be a mapping.")
        return self._build(Agent, entry, without(entry.fields, "name", "type", "settings"))

    def _agent_named(self, name: str) -> Agent:
        """An unknown name has been reported already. A stand-in keeps it from breaking other rules as well."""
        return self._agents.get(name) or Agent(role=name.strip() or "?", goal="", backstory="")

    def _tasks(self) -> list[Task]:
        tasks = {entry: self._task(entry) for entry in self.source.tasks}
        named = {entry.name: task for entry, task in tasks.items()}
        for entry, task in tasks.items():
            if (sources := entry.fields.get("context")) is not None:
                task.context = [named[name] for name in sources]
        return list(tasks.values())

    def _task(self, entry: CrewPart) -> Task:
        fields = {"name": entry.name} | without(entry.fields, "type", "context")
        if (name := fields.get("agent")) is not None:
            fields["agent"] = self._agent_named(name)
        kind = entry.fields.get("type") or "Task"
        task_class = _TASK_TYPES.get(str(kind))
        if task_class is None:
            cause = USE_CREWAI if isinstance(kind, dict) else "is neither `task` nor `conditional`."
            self._report(entry, "type", f"this `type` {cause}")
        elif task_class is Task and fields.pop("condition", None):
            self._report(entry, "condition", "a `condition` needs `type: conditional` beside it.")
        return self._build(task_class or Task, entry, fields)

    def _build(self, model: type[D], entry: CrewPart, given: dict[str, Any]) -> D:
        """A valid object. Keys at fault are reported and left out, or filled with a stand-in if they are required."""
        fields, reported = {}, set()
        for key, value in given.items():
            if key in LACKING[model.kind]:
                if not is_switched_off(model.kind, key, value):
                    self._report(entry, key, f"`{key}` {USE_CREWAI}")
            elif value is not None or key not in model.model_fields:
                try:
                    fields[key] = value if key in _NOT_CODE else self._with_code(value, key == "tools")
                except code.CodeError as error:
                    self._report(entry, key, f"`{key}`: {error}")
                    reported.add(key)
        try:
            built = model.model_validate(fields, context={"loading": True})
        except ValidationError as error:
            for at, message in complaints(error, model):
                if at[0] not in reported:
                    self.problems.append(entry.problem(at, entry.subject + message))
                fields.pop(str(at[0]), None)
            required = [key for key, field in model.model_fields.items() if field.is_required()]
            stand_ins = {key: bool if key == "condition" else "?" for key in required}
            known = {key: value for key, value in fields.items() if key in model.model_fields}
            built = model.model_validate(stand_ins | known, context={"loading": True})
        built._where = str(entry.file.path), entry.file.line(entry.path)
        return built  # type: ignore[return-value]

    def _with_code(self, value: Any, is_tool: bool) -> Any:
        if isinstance(value, list):
            return [self._with_code(item, is_tool) for item in value]
        if not isinstance(value, dict) or "python" not in value:
            return value
        if unknown := [key for key in value if key not in ("python", "effect" if is_tool else "python")]:
            raise code.CodeError(f"unknown key `{unknown[0]}` beside `python`.")
        found = code.resolve(value["python"], self.source.folder)
        if value.get("effect") is None or not callable(found) or isinstance(found, type):
            return found
        try:
            return tool(found, effect=value["effect"])
        except ValueError as error:
            raise code.CodeError(f"{error}.") from None

    def _report(self, entry: CrewPart, key: str, message: str) -> None:
        self.problems.append(entry.problem((key,), entry.subject + message))
