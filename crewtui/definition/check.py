"""What can be found wrong with a crew file by reading it. None of the user's code is imported."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..wire.names import one_line
from .crew_source import CrewSource
from .crewai_keys import LACKING
from .models import ENGINE_KEYS
from .problems import CrewError, Problem

CREWAI_KEYS = {
    "agent": [*ENGINE_KEYS["agent"], *LACKING["agent"], "cache_handler", "tools_handler", "knowledge", "crew"],
    "task": [*ENGINE_KEYS["task"], *LACKING["task"], "condition", "callbacks"],
}


def crew_file_warnings(path: Path, on_crewai: bool) -> list[Problem]:
    """The warnings about a crew file. Its errors come from loading it, as they do in a run."""
    try:
        source = CrewSource(path, CREWAI_KEYS if on_crewai else ENGINE_KEYS)
    except CrewError:
        return []
    respellings = [respelling for entry in source.entries for respelling in entry.respellings]
    for repair in (repair for file in source.files for repair in file.repairs):
        message = f"crewtui reads this, but CrewAI itself would not: {repair.message}"
        respellings.append(replace(repair, message=message, warning=True))
    return [*source.warnings, *respellings, *_without_effect(source), *_repeated_roles(source)]


def _without_effect(source: CrewSource) -> Iterator[Problem]:
    crew = source.crew
    for key in ("manager_llm", "manager_agent"):
        if crew.fields.get(key) and crew.fields.get("process") in (None, "sequential"):
            yield crew.problem((key,), f"`{key}` has no effect without `process: hierarchical`.", warning=True)
    has_knowledge = any(entry.fields.get("knowledge_sources") for entry in source.entries)
    if crew.fields.get("embedder") and not (crew.fields.get("memory") or has_knowledge):
        yield crew.problem(("embedder",), "`embedder` has no effect without `memory: true`.", warning=True)


def _repeated_roles(source: CrewSource) -> Iterator[Problem]:
    seen: set[str] = set()
    for agent in source.agents:
        role = one_line(agent.fields.get("role") or "")
        if role and role.lower() in seen and agent.name != source.crew.fields.get("manager_agent"):
            message = f"two agents have the role {role!r}, so a delegation reaches only the first."
            yield agent.problem((), message, warning=True)
        seen.add(role.lower())
