"""A crew's files as plain data. Both engines read them through this module, so that they accept the same files.

It runs in the user's interpreter too, so it and its imports need only Python 3.10 and PyYAML, which CrewAI brings.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ..wire.names import plain_name
from . import config_pair
from .crew_parts import CrewPart, read_section
from .crew_paths import crew_folder, pair_of
from .problems import CrewError, Problem, suggest
from .yaml_file import YamlFile

KnownKeys = Mapping[str, Collection[str]]  # for "agent" and "task", the keys that the engine can use


class CrewSource:
    """A crew.yaml, or an agents.yaml with its tasks.yaml. It goes on after a problem, so one pass reports them all."""

    def __init__(self, path: Path, known: KnownKeys) -> None:
        path = path.absolute()
        self.folder = crew_folder(path)
        self._problems: list[Problem] = []
        pair = pair_of(path)
        self.files = [YamlFile(each, last_key_wins=True) for each in pair] if pair else [YamlFile(path)]
        self.crew = CrewPart("crew", self.files[1], None) if pair else _crew_entry(self.files[0])
        self.agents, self.tasks = (self._section(kind, is_pair=bool(pair)) for kind in ("agent", "task"))
        self._check_agent_names()
        self._resolve_agent(self.crew, "manager_agent")
        for task in self.tasks:
            self._resolve_agent(task, "agent")
            self._resolve_context(task)
        if pair:
            self._problems += [warning for file in self.files for warning in file.warnings]
            self.tasks = config_pair.complete(self.agents, self.tasks, known)

    @property
    def entries(self) -> list[CrewPart]:
        return [self.crew, *self.agents, *self.tasks]

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self._all_problems() if not problem.warning]

    @property
    def warnings(self) -> list[Problem]:
        """What had to be left out or guessed. A run shows these too, since they change what it does."""
        return [problem for problem in self._all_problems() if problem.warning]

    def as_definition(self) -> dict[str, Any]:
        """The whole crew, in the form that CrewAI's own loader takes."""
        agents = {agent.name: without(agent.fields, "name") for agent in self.agents}
        tasks = [task.fields | ({"name": task.name} if task.name else {}) for task in self.tasks]
        return self.crew.fields | {"agents": agents, "tasks": tasks}

    def _all_problems(self) -> list[Problem]:
        return [*self._problems, *(problem for entry in self.entries for problem in entry.problems)]

    def _section(self, kind: str, is_pair: bool) -> list[CrewPart]:
        if is_pair:
            file = self.files[kind == "task"]
            return list(read_section(kind, file, config_pair.section_path(file, kind), self._problems))
        if f"{kind}s" not in self.crew.fields:
            return []
        return list(read_section(kind, self.crew.file, self.crew.path_of((f"{kind}s",)), self._problems))

    def _check_agent_names(self) -> None:
        seen: set[str | None] = {None}
        for agent in self.agents:
            if agent.name in seen:
                agent.report("name", "an agent in a list needs a `name` of its own.")
            seen.add(agent.name)

    def _resolve_agent(self, entry: CrewPart, key: str) -> None:
        given = entry.fields.get(key)
        if given is None or (key == "manager_agent" and isinstance(given, dict) and "python" in given):
            return
        found = _named(given, self.agents) or _named(given, self.agents, by_role=True)
        entry.fields[key] = found[0].name if found else str(given)
        if len(found) > 1:
            names = ", ".join(str(agent.name) for agent in found)
            entry.report(key, f"`{key}` {given!r} fits several agents. Name one of: {names}.")
        elif not found:
            entry.report(key, f"`{key}` {given!r} is not a key of `agents`.{suggest(given, _names(self.agents))}")
        elif found[0].name != given:
            entry.respelled(key, f"`{key}: {found[0].name}`")

    def _resolve_context(self, task: CrewPart) -> None:
        if (listed := task.fields.get("context")) is None:
            return
        if len(listed) == 1 and "," in str(listed[0]) and not _named(listed[0], self.tasks):
            listed = [name.strip() for name in str(listed[0]).split(",")]  # context: first, second
        task.fields["context"] = []
        for given in listed:
            if found := _named(given, self.tasks):
                task.fields["context"].append(found[0].name)
                if given not in (found[0].name, found[0].key):
                    task.respelled("context", f"the task `{found[0].name}`")
            else:
                task.report("context", f"`context` names no task {given!r}.{suggest(given, _names(self.tasks))}")


def without(fields: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in keys}


def _crew_entry(file: YamlFile) -> CrewPart:
    crew = CrewPart("crew", file, ()) if isinstance(file.data, dict) else None
    if crew is None or not {"agents", "tasks"} & crew.fields.keys():
        raise CrewError(file.problem((), "this is not a crew: a crew file has `agents` and `tasks`."))
    return crew


def _named(given: Any, entries: list[CrewPart], by_role: bool = False) -> list[CrewPart]:
    """The entries with exactly this name, or else those that have it apart from case, spacing and punctuation."""
    names = {entry: [entry.fields.get("role")] if by_role else [entry.key, entry.name] for entry in entries}
    for spelling in (str.strip, plain_name):
        wanted = spelling(str(given))
        found = [entry for entry in entries if wanted in (spelling(str(name)) for name in names[entry] if name)]
        if wanted and found:
            return found
    return []


def _names(entries: list[CrewPart]) -> list[str]:
    return [entry.name for entry in entries if entry.name]
