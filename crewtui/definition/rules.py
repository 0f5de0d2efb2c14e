"""The rules that hold between a crew's parts. Each broken one comes with the path of the key at fault."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePath

from ..wire.names import name_tasks
from .models import ConditionalTask, Crew, Task
from .problems import KeyPath

Broken = Iterator[tuple[KeyPath, str]]


def task_names(crew: Crew) -> list[str]:
    return name_tasks((task.name, task.agent.role if task.agent else None) for task in crew.tasks)


def broken_rules(crew: Crew) -> Broken:
    yield from _team(crew)
    if not crew.tasks:
        yield ("tasks",), "a crew needs at least one task in `tasks`."
        return
    names = task_names(crew)
    yield from _order(crew, names)
    for index, task in enumerate(crew.tasks):
        for key, message in _task(crew, task):
            yield ("tasks", index, key), f"task {names[index]!r} {message}"


def _team(crew: Crew) -> Broken:
    manager = crew.manager_agent
    if not crew.agents:
        yield ("agents",), f"a crew needs at least one agent in `agents`{' besides its manager' if manager else ''}."
    if crew.process != "hierarchical":
        return
    if not (manager or crew.manager_llm):
        yield ("process",), "a hierarchical crew needs `manager_llm` or `manager_agent`."
    if manager and manager.tools:
        yield ("manager_agent",), f"the manager {manager.role.strip()!r} may not have `tools` of its own."
    if manager in crew.agents:
        yield ("manager_agent",), "the manager can't be a worker too. Take it out of `agents`."


def _task(crew: Crew, task: Task) -> Iterator[tuple[str, str]]:
    if task.agent is None and crew.process == "sequential":
        yield "agent", "has no `agent`. In a sequential crew every task needs one."
    if task.output_json and task.output_pydantic:
        yield "output_pydantic", "has both `output_json` and `output_pydantic`. Keep one."
    if isinstance(task, ConditionalTask) and task.async_execution:
        yield "async_execution", "is conditional, so it can't be async."
    if task.output_file and (".." in (path := PurePath(task.output_file)).parts or task.output_file.startswith("~")):
        yield "output_file", f"has an `output_file` outside the crew's folder: {path}"


def _order(crew: Crew, names: list[str]) -> Broken:
    tasks = crew.tasks
    position = {task: index for index, task in enumerate(tasks)}
    if isinstance(tasks[0], ConditionalTask):
        yield ("tasks", 0), f"task {names[0]!r} is conditional, but the first task has no output to test."
    if len(tasks) > 1 and tasks[-1].async_execution and tasks[-2].async_execution:
        yield (
            ("tasks", len(tasks) - 1, "async_execution"),
            f"the crew ends with async tasks {names[-2]!r} and {names[-1]!r}. At most one async task may come last.",
        )
    seen: set[str] = set()
    finished = 0  # the tasks before this index have been waited for
    for index, (task, name) in enumerate(zip(tasks, names, strict=True)):
        if name in seen:
            yield ("tasks", index, "name"), f"two tasks are named {name!r}."
        seen.add(name)
        if not task.async_execution:
            finished = index
        for source in task.context or []:
            key = ("tasks", index, "context")
            if source not in position:
                yield key, f"the `context` of task {name!r} has a task that is not in the crew."
            elif (at := position[source]) >= index:
                yield key, f"the `context` of task {name!r} names {names[at]!r}, which doesn't come before it."
            elif at >= finished and source.async_execution:
                yield key, f"async task {name!r} can't have {names[at]!r} in its `context`: they run at the same time."
