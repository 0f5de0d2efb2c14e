"""Making a crew of an agents.yaml and a tasks.yaml alone.

They were written to go with Python code. Whatever that code would have supplied is left out or guessed, with a warning.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from .crew_parts import REQUIRED_KEYS, CrewPart
from .crewai_keys import LACKING, is_switched_off
from .problems import KeyPath, suggest
from .yaml_file import YamlFile

# In these files, text under one of these keys is the name of a method of the @CrewBase class, with this decorator.
METHOD_KEYS = {
    "tools": "tool",
    "output_json": "output_json",
    "output_pydantic": "output_pydantic",
    "callback": "callback",
    "callbacks": "callback",
    "step_callback": "callback",
    "cache_handler": "cache_handler",
}
_STEM_LENGTH = 4  # so that "writer" matches "writing"


def section_path(file: YamlFile, kind: str) -> KeyPath:
    """Some projects put all the entries under one key, `agents` or `tasks`."""
    return (f"{kind}s",) if isinstance(file.data, dict) and f"{kind}s" in file.data else ()


def ignored_key(kind: str, key: str, known: Collection[str]) -> str:
    hint = " Put it under `llm`." if kind == "agent" and key in ("model", "temperature") else suggest(key, known)
    return f"CrewAI has no {kind} key `{key}`, and ignores it.{hint}"


def complete(agents: list[CrewPart], tasks: list[CrewPart], known: Mapping[str, Collection[str]]) -> list[CrewPart]:
    """Change the entries so that they run. Returns the tasks in their running order."""
    for entry in [*agents, *tasks]:
        _leave_out_unusable(entry, known[entry.kind])
        for key in REQUIRED_KEYS[entry.kind]:
            if entry.fields.get(key) is None and key != "description":
                entry.fields[key] = entry.name if key == "role" else ""
                entry.report(key, f"`{key}` is missing, so it is {entry.fields[key]!r}.", warning=True)
    for index, task in enumerate(tasks):
        if agents and task.fields.get("agent") is None:
            task.fields["agent"] = name = _likeliest_agent(index, tasks, agents).name
            task.report("agent", f"`agent` is missing, so it is given to {name!r}.", warning=True)
    return _context_first(tasks)


def _leave_out_unusable(entry: CrewPart, known: Collection[str]) -> None:
    for key, value in list(entry.fields.items()):
        items = value if isinstance(value, list) else [value]
        if key in METHOD_KEYS and any(isinstance(item, str) for item in items):
            cause = f"`{key}` is left out, since it names Python code that isn't here."
        elif key in known or key in ("name", "type", "condition"):
            continue
        elif key in LACKING[entry.kind]:
            cause = f"`{key}` is left out, since it needs --engine crewai."
        else:
            cause = ignored_key(entry.kind, key, known)
        del entry.fields[key]
        if not is_switched_off(entry.kind, key, value):
            entry.report(key, cause, warning=True)


def _likeliest_agent(index: int, tasks: list[CrewPart], agents: list[CrewPart]) -> CrewPart:
    """Match tasks to agents by the words in their names, and then by order.

    If there are enough agents, each gets one task.
    """
    busy = {task.fields.get("agent") for task in tasks} if len(agents) >= len(tasks) else set()

    def fitness(position: int) -> tuple[bool, int, int]:
        agent = agents[position]
        return agent.name not in busy, len(_stems(agent) & _stems(tasks[index])), -abs(position - index)

    return agents[max(range(len(agents)), key=fitness)]


def _stems(entry: CrewPart) -> set[str]:
    return {word[:_STEM_LENGTH] for word in re.findall(r"[^\W_]{3,}", (entry.name or "").lower())}


def _context_first(tasks: list[CrewPart]) -> list[CrewPart]:
    """The Python code sets the order, so the file may list a task before one in its `context`."""
    ordered: list[CrewPart] = []
    waiting = list(tasks)
    while waiting:
        later = {task.name for task in waiting}
        ready = (task for task in waiting if later.isdisjoint(task.fields.get("context") or ()))
        ordered.append(next(ready, waiting[0]))  # a circle is reported later, with the other rules
        waiting.remove(ordered[-1])
    return ordered
