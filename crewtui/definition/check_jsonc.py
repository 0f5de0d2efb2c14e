"""Checking a crew.jsonc and its agents' files. CrewAI's own loader stops at the first problem, and gives no line."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .crew_parts import REQUIRED_KEYS
from .json_file import JsonFile
from .problems import CrewError, KeyPath, Problem, suggest


def check_jsonc(path: Path) -> list[Problem]:
    try:
        file = JsonFile(path)
    except CrewError as error:
        return list(error.problems)
    if not isinstance(crew := file.data, dict):
        return [file.problem((), "this is not a crew: a crew file has `agents` and `tasks`.")]
    unlisted = [key for key in ("agents", "tasks") if not (crew.get(key) and isinstance(crew[key], list))]
    if unlisted:
        return [file.problem((key,), f"`{key}` must be a list, with at least one entry.") for key in unlisted]
    agents: dict[KeyPath, Any] = {("agents", index): name for index, name in enumerate(crew["agents"])}
    if isinstance(crew.get("manager_agent"), str):
        agents[("manager_agent",)] = crew["manager_agent"]
    problems = [problem for at, name in agents.items() for problem in _agent_problems(file, at, name)]
    return [*file.repairs, *problems, *_task_problems(file, [str(name) for name in agents.values()])]


def _agent_problems(crew_file: JsonFile, at: KeyPath, name: Any) -> Iterator[Problem]:
    folder = crew_file.path.parent / "agents"
    paths = [folder / f"{name}{suffix}" for suffix in (".jsonc", ".json")] if isinstance(name, str) else []
    if (path := next(filter(Path.is_file, paths), None)) is None:
        present = sorted(each.stem for each in folder.glob("*.json*"))
        yield crew_file.problem(
            at, f"each agent is the name of a file in agents/, and {name!r} is not.{suggest(name, present)}"
        )
        return
    try:
        file = JsonFile(path)
    except CrewError as error:
        yield from error.problems
        return
    yield from file.repairs
    if not (isinstance(file.data, dict) and file.data.get("from_repository")):
        yield from _missing_keys("agent", file, ())


def _task_problems(file: JsonFile, agents: list[str]) -> Iterator[Problem]:
    earlier: list[str] = []
    for index, task in enumerate(file.data["tasks"]):
        at: KeyPath = ("tasks", index)
        yield from _missing_keys("task", file, at)
        if not isinstance(task, dict):
            continue
        if (agent := task.get("agent")) is not None and agent not in agents:
            yield file.problem((*at, "agent"), f"`agent` {agent!r} is not in `agents`.{suggest(agent, agents)}")
        if not isinstance(context := task.get("context") or [], list):
            yield file.problem((*at, "context"), "`context` must be a list of task names.")
        for name in context if isinstance(context, list) else ():
            if name not in earlier:
                yield file.problem(
                    (*at, "context"), f"`context` names no earlier task {name!r}.{suggest(name, earlier)}"
                )
        earlier += [task["name"]] if isinstance(task.get("name"), str) else []


def _missing_keys(kind: str, file: JsonFile, at: KeyPath) -> Iterator[Problem]:
    entry = file.value(at)
    for key in REQUIRED_KEYS[kind]:
        if not isinstance(entry, dict) or entry.get(key) is None:
            yield file.problem(at, f"this {kind} has no `{key}`.")
